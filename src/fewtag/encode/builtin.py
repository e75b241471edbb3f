"""What the built-in neural encoders share on the CPU."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from PIL.Image import Image

from fewtag.core.progress import Progress
from fewtag.encode.hub import Published
from fewtag.encode.runtime.compiled import RECIPE, CompiledTower
from fewtag.encode.runtime.tower import NumberType, Tower
from fewtag.encode.weights import Weights

if TYPE_CHECKING:
    from fewtag.encode.runtime.session import Session

SIDE = 224


class BuiltInEncoder:
    """A published model on ONNX Runtime. A subclass says which, and how to build its graph."""

    name: ClassVar[str]
    published: ClassVar[Published]
    tower: ClassVar[Tower]
    side = SIDE
    gives_counts = False

    def __init__(self, *, quantise: bool, folder: Path | None, progress: Progress) -> None:
        self.folder = folder
        self._weights = Weights(self.published, folder, progress)
        self.number_type: NumberType = "float32"
        if quantise:
            self.number_type = CompiledTower(self.tower, self._weights).fastest_faithful(progress)
        self.key = f"{self.name}-{self._weights.identity}-{RECIPE}-{self.number_type}"

    def __getstate__(self) -> dict[str, Any]:
        """A worker finds the weights for itself, but keeps the number type chosen here."""
        return {"folder": self.folder, "number_type": self.number_type, "key": self.key}

    @staticmethod
    def tokens(image: Image) -> np.ndarray:
        """The graph's input for one image."""
        raise NotImplementedError

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        return np.stack([self._session.vector(self.tokens(image)) for image in images])

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self.published, self.folder, Progress())

    @cached_property
    def _session(self) -> Session:
        return CompiledTower(self.tower, self._weights).load(self.number_type)
