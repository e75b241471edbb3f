"""Which device runs a neural encoder, and what running one on PyTorch takes."""

import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fewtag.core.errors import FewtagError, InputError, needs_extra
from fewtag.core.progress import Progress

DEVICES = ("auto", "cpu", "cuda", "mps")
# Images in one pass of a model. A ViT-B needs under 1 GB for them.
GPU_BATCH = 128
_CPU_BUILD = (
    "this PyTorch is built for the CPU only. To use the GPU, install a CUDA build with the command "
    "from PyTorch's Get Started page, and pass --device cuda"
)


def choose_device(device: str, progress: Progress) -> str:
    """`auto` is a GPU if PyTorch is installed and sees one, else the CPU.

    A named device is looked for only when a model is loaded, which may be on a Dask worker.
    """
    if device != "auto":
        if device != "cpu":
            require_torch(f"--device {device}")
        return device
    # Importing PyTorch takes seconds, so first look for a sign of a GPU.
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    likely = "mps" if apple else "cuda" if shutil.which("nvidia-smi") else None
    if not (likely and _has_torch()):
        return "cpu"
    if _available(likely):
        return likely
    if _lacks_cuda(likely):
        progress.note(f"This machine has an NVIDIA GPU, but {_CPU_BUILD}.")
    return "cpu"


def require_torch(what: str) -> None:
    if not _has_torch():
        raise InputError(needs_extra(what, "torch"))


def load_model(kind: str, folder: Path, device: str, half: bool) -> tuple[Any, set[str]]:
    """A transformers model by its class's name, and the weights that its files lack."""
    import torch
    import transformers

    if not _available(device):
        advice = _CPU_BUILD if _lacks_cuda(device) else "try --device cpu"
        raise InputError(f"PyTorch finds no {device} device on {platform.node()}: {advice}")
    with quiet_transformers():
        model, report = getattr(transformers, kind).from_pretrained(
            folder,
            dtype=torch.float16 if half else torch.float32,
            local_files_only=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    with running_on(device):
        return model.to(device).eval(), set(report["missing_keys"])


@contextmanager
def running_on(device: str) -> Iterator[None]:
    import torch

    try:
        with torch.no_grad():
            yield
    except torch.OutOfMemoryError:
        raise FewtagError(f"the {device} device is out of memory: try --device cpu") from None
    except RuntimeError as error:
        if device == "cpu":
            raise
        cause = str(error).partition("\n")[0]
        raise FewtagError(f"the {device} device failed ({cause}): try --device cpu") from error


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Without the library's progress bars and load reports."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def to_array(tensor: Any) -> np.ndarray:
    array = tensor.float().cpu().numpy()
    if not np.isfinite(array).all():
        raise FewtagError("the model's output is not finite: try --dtype float32")
    return array


def _has_torch() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def _lacks_cuda(device: str) -> bool:
    """Whether CUDA is wanted of a build without it, which is what pip installs on Windows."""
    import torch

    return device == "cuda" and not torch.backends.cuda.is_built()


def _available(device: str) -> bool:
    import torch

    return getattr(torch, device).is_available()
