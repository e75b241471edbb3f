"""Opens an encoder by name. Each one's libraries are imported only when it is asked for."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.neural.devices import DEVICES, choose_device
from fewtag.encode.neural.paired import PairedEncoder

NEURAL = {
    "siglip2": ("neural.siglip2", "Siglip2Encoder"),
    "siglip2-fast": ("neural.siglip2", "FastSiglip2Encoder"),
    "dinov2": ("neural.dinov2", "Dinov2Encoder"),
}
CLASSICAL: dict[str, tuple[str, str, dict[str, Any]]] = {
    "picsom": ("classical.picsom", "PicsomEncoder", {}),
    "attributes": ("classical.attributes", "AttributesEncoder", {}),
    "sift": ("classical.sift", "SiftEncoder", {}),
    "sift-keypoints": ("classical.sift", "SiftEncoder", {"keypoints": True}),
}
PAIRS = ("siglip2+dinov2",)
DTYPES = ("auto", "float32")
ANY_MODEL = "hf:"


def open_encoder(
    name: str,
    *,
    dtype: str = "auto",
    device: str = "auto",
    model_folder: Path | None = None,
    quick: bool = False,
    progress: Progress,
) -> Encoder:
    """The encoder called `name`, downloaded, compiled and checked if this is its first use.

    `model_folder` holds a copy of the published model, to be used in place of a download.
    The second encoder of a pair may have a folder of its name inside it.
    `quick` halves the side of the pictures that it sees, if it is a built-in neural encoder.
    """
    _check_choice("dtype", dtype, DTYPES)
    _check_choice("device", device, DEVICES)
    exact = dtype == "float32"
    if model_folder and not model_folder.is_dir():
        raise InputError(f"there is no model folder {model_folder}")
    if name.startswith(ANY_MODEL):
        source = str(model_folder or name.removeprefix(ANY_MODEL))
        if not source:
            raise InputError("hf: needs a model's name or folder, as in hf:facebook/dinov2-base")
        return _load("neural.pretrained", "open_pretrained")(
            source, choose_device(device, progress), exact, progress
        )
    _check_choice("encoder", name, (*NEURAL, *PAIRS, *CLASSICAL, f"{ANY_MODEL}MODEL"))
    if name in CLASSICAL:
        if model_folder:
            raise InputError(f"the {name} encoder has no weights, so it takes no model folder")
        module, kind, options = CLASSICAL[name]
        return _load(module, kind)(**options)
    if name in PAIRS:
        first, second = name.split("+")
        inner = model_folder / second if model_folder and (model_folder / second).is_dir() else None
        opened = partial(open_encoder, dtype=dtype, quick=quick, progress=progress)
        main = opened(first, device=device, model_folder=model_folder)
        return PairedEncoder(main, opened(second, device=main.device or device, model_folder=inner))
    neural = _load(*NEURAL[name])
    if not neural.runs_on_gpu:
        if device not in ("auto", "cpu"):
            raise InputError(f"{name} runs only on the CPU: on a GPU, use siglip2")
        device = "cpu"
    folder = model_folder and model_folder.resolve()
    return neural(folder, choose_device(device, progress), exact, quick, progress)


def _check_choice(what: str, given: str, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise InputError(f"there is no {what} called {given!r}: choose from {', '.join(choices)}")


def _load(module: str, kind: str) -> Any:
    return getattr(import_module(f"fewtag.encode.{module}"), kind)
