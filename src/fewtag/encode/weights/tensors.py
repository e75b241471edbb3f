"""Reads a built-in model's weights, one tensor at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.encode.weights.hub import Published, fetch, remembered_digest

WEIGHTS_FILE = "model.safetensors"


class Affine(NamedTuple):
    """A linear layer, with weight of shape (outputs, inputs), or a layer norm's gain and bias."""

    weight: np.ndarray
    bias: np.ndarray

    def then(self, shift: np.ndarray | float, scale: np.ndarray) -> "Affine":
        """The layer whose output is (this one's - shift) * scale."""
        return Affine((self.weight.T * scale).T, (self.bias - shift) * scale)

    def split(self, parts: int) -> list["Affine"]:
        return list(map(Affine, np.split(self.weight, parts), np.split(self.bias, parts)))


class Weights:
    """The published weights, or those in a user's folder that is laid out the same way."""

    def __init__(self, model: Published, folder: Path | None, progress: Progress) -> None:
        self.repository = model.repository
        self.folder = folder or fetch(model, progress)
        for name in model.files:
            if not (self.folder / name).is_file():
                raise InputError(
                    f"{folder} has no {name}: it should be a copy of {self.repository}"
                )
        self.path = self.folder / WEIGHTS_FILE
        # By content, so that a copy of the published model shares its vectors and saved models.
        self.identity = remembered_digest(self.path)[:16]

    def __getitem__(self, name: str) -> np.ndarray:
        with self._opened() as file:
            return file.get_tensor(name).astype(np.float32, copy=False)

    def layer(self, name: str) -> Affine:
        return Affine(self[f"{name}.weight"], self[f"{name}.bias"])

    def rows(self, name: str, numbers: np.ndarray) -> np.ndarray:
        """Some rows of a table that is too large to load."""
        with self._opened() as file:
            table = file.get_slice(name)
            return np.concatenate([table[n : n + 1] for n in numbers.tolist()], dtype=np.float32)

    def count_layers(self, prefix: str) -> int:
        """How many layers are named `prefix.0`, `prefix.1` and so on."""
        with self._opened() as file:
            names = [name for name in list(file.keys()) if name.startswith(f"{prefix}.")]
        return len({name.removeprefix(f"{prefix}.").partition(".")[0] for name in names})

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        """Opened anew for each tensor: what has been read of a mapped file counts as memory."""
        try:
            with safe_open(self.path, "numpy") as file:
                yield file
        except (SafetensorError, TypeError) as error:
            raise InputError(f"{self.path} is no copy of {self.repository}: {error}") from error
