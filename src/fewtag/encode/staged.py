"""Encoders whose work can be split between the CPU's cores and one GPU."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from PIL.Image import Image


@runtime_checkable
class StagedEncoder(Protocol):
    """`encode` in two steps, so that many processes can prepare images for one model."""

    device: str

    def prepare(self, image: Image) -> Any:
        """What the model takes for one image, as arrays. Loads no weights."""

    def encode_prepared(self, prepared: Sequence[Any]) -> np.ndarray:
        """Shape (images, dimensions), float32."""
