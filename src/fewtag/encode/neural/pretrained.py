"""`hf:MODEL`: any image or image-text model that transformers knows, on PyTorch."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from fewtag.core.errors import FewtagError, InputError
from fewtag.core.features import Features
from fewtag.core.files import cache_folder, replacing
from fewtag.core.progress import Progress
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.neural.devices import (
    GPU_BATCH,
    load_model,
    quiet_transformers,
    require_torch,
    running_on,
    to_array,
)
from fewtag.encode.neural.runtime.samples import sample_pictures
from fewtag.encode.weights.hub import remembered_digest
from fewtag.encode.weights.snapshots import find_model, model_files

# Raise it with any change to how a vector is taken from a model.
RECIPE = 1
CPU_BATCH = 8
TEXT_BATCH = 64
LONGEST_TEXT = 77

Prepared = dict[str, np.ndarray]


class PretrainedEncoder(Encoder):
    """The model's own preprocessing and pooled output. No code from the model's files is run."""

    device: str

    def __init__(self, source: str, identity: str, side: int, device: str, half: bool) -> None:
        self.source, self.side, self.device, self.half = source, side, device, half
        self.identity = identity

    @property
    def key(self) -> str:
        return f"hf-{self.identity}-{RECIPE}-{'float16' if self.half else 'float32'}"

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        return self.features([self.prepare(image) for image in images], ()).vectors

    def prepare(self, image: Image) -> Prepared:
        arrays = self._processor(images=[image], return_tensors="pt")
        prepared = {name: tensor.numpy() for name, tensor in arrays.items()}
        if self.half:
            prepared["pixel_values"] = prepared["pixel_values"].astype(np.float16)
        return prepared

    def features(self, prepared: Sequence[Prepared], blocks: Collection[str]) -> Features:
        import torch

        size, vectors = CPU_BATCH if self.device == "cpu" else GPU_BATCH, []
        with running_on(self.device):
            # Some processors keep an image's proportions, and only equal shapes can be stacked.
            for _, group in groupby(prepared, lambda arrays: arrays["pixel_values"].shape):
                alike = list(group)
                for start in range(0, len(alike), size):
                    batch = alike[start : start + size]
                    inputs = {name: np.concatenate([x[name] for x in batch]) for name in batch[0]}
                    tensors = {k: torch.from_numpy(v).to(self.device) for k, v in inputs.items()}
                    vectors.append(self._image_vectors(tensors).float())
            return Features.of_vectors(to_array(torch.nn.functional.normalize(torch.cat(vectors))))

    def _image_vectors(self, inputs: dict[str, Any]) -> Any:
        import torch

        model, missing = self._loaded
        if _reads_text(model):
            return model.get_image_features(**inputs).pooler_output
        output = model(**inputs)
        # A classifier's files often lack the pooler, which would then have random weights.
        if output.get("pooler_output") is not None and not missing:
            return output.pooler_output.flatten(1)
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean(dim=(2, 3))
        first_and_mean = torch.stack([hidden[:, 0], hidden[:, 1:].mean(dim=1)], dim=1)
        return torch.nn.functional.normalize(first_and_mean.float(), dim=2).flatten(1)

    @cached_property
    def _folder(self) -> Path:
        return find_model(self.source, Progress())

    @cached_property
    def _processor(self) -> Any:
        with quiet_transformers():
            from transformers.models.auto.image_processing_auto import AutoImageProcessor

            return AutoImageProcessor.from_pretrained(
                self._folder, local_files_only=True, trust_remote_code=False, backend="pil"
            )

    @cached_property
    def _loaded(self) -> tuple[Any, set[str]]:
        model, missing = load_model("AutoModel", self._folder, self.device, self.half)
        if lacking := sorted(name for name in missing if "pooler" not in name):
            raise InputError(f"the weights of {self.source} lack {lacking[0]}")
        if hasattr(model.config, "mask_ratio"):
            model.config.mask_ratio = 0.0  # A masked autoencoder would hide patches at random.
        return model, missing


class PretrainedImageTextEncoder(PretrainedEncoder):
    """A model like CLIP. Texts are few, so they stay on the CPU, which every client has."""

    reads_text = True

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        model, tokenizer = self._text_model
        length = min(model.config.text_config.max_position_embeddings, LONGEST_TEXT)
        # SigLIP was trained on lower case, padded to its full length; the others ignore padding.
        siglip = model.config.model_type.startswith("siglip")
        options = {"padding": "max_length" if siglip else "longest", "max_length": length}
        vectors = []
        with running_on("cpu"):
            for start in range(0, len(texts), TEXT_BATCH):
                batch = [t.lower() if siglip else t for t in texts[start : start + TEXT_BATCH]]
                inputs = tokenizer(batch, truncation=True, return_tensors="pt", **options)
                vectors.append(to_array(model.get_text_features(**inputs).pooler_output))
        return np.concatenate(vectors)

    @cached_property
    def _text_model(self) -> tuple[Any, Any]:
        from transformers import AutoTokenizer

        with quiet_transformers():
            tokenizer = AutoTokenizer.from_pretrained(
                self._folder, local_files_only=True, trust_remote_code=False
            )
        if self.device == "cpu":
            return self._loaded[0], tokenizer
        return load_model("AutoModel", self._folder, "cpu", half=False)[0], tokenizer


def open_pretrained(source: str, device: str, exact: bool, progress: Progress) -> PretrainedEncoder:
    """`source` is a folder, or a model's name on the hub. Only its first use imports PyTorch."""
    require_torch("An hf: encoder")
    folder = find_model(source, progress)
    if Path(source).is_dir():
        source = str(folder)
    digests = "".join(remembered_digest(file) for file in model_files(folder))
    identity = hashlib.sha256(digests.encode()).hexdigest()[:16]
    note = cache_folder() / "encoders" / f"hf-{identity}-{RECIPE}.json"
    try:
        side, reads_text = json.loads(note.read_bytes())
    except (FileNotFoundError, ValueError):
        with _explaining_failure(source):
            side, reads_text = _try_out(source, folder)
        with replacing(note) as draft:
            draft.write_text(json.dumps([side, reads_text]), encoding="utf-8")
    kind = PretrainedImageTextEncoder if reads_text else PretrainedEncoder
    return kind(source, identity, side, device, half=device != "cpu" and not exact)


def _try_out(source: str, folder: Path) -> tuple[int, bool]:
    """Encode a picture and a text, so that an unsuitable model fails before any real work."""
    encoder = PretrainedImageTextEncoder(source, "", 0, "cpu", half=False)
    prepared = encoder.prepare(sample_pictures()[0])
    vector = encoder.features([prepared], ()).vectors
    has_tokenizer = any(file.name.startswith("tokenizer") for file in model_files(folder))
    reads_text = has_tokenizer and _reads_text(encoder._loaded[0])
    if reads_text and encoder.encode_texts(["a photo"]).shape != vector.shape:
        raise ValueError("its image and text vectors differ in length")
    # The size that the processor resizes to before any crop; failing that, what it hands over.
    size = dict(getattr(encoder._processor, "size", None) or {})
    sides = [size.get(name) or 0 for name in ("shortest_edge", "height", "width")]
    return max(*sides, *prepared["pixel_values"].shape[-2:]), reads_text


def _reads_text(model: Any) -> bool:
    return hasattr(model, "get_image_features") and hasattr(model, "get_text_features")


@contextmanager
def _explaining_failure(source: str) -> Iterator[None]:
    try:
        yield
    except FewtagError:
        raise
    # A model of the wrong kind fails somewhere inside transformers, with an error of any type.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            reason = "it needs code from its own files, which fewtag never runs"
        raise InputError(f"cannot use {source} as an image encoder: {reason}") from error
