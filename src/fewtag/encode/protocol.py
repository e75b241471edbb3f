"""What some encoders offer."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import numpy as np
from PIL.Image import Image


@runtime_checkable
class CodebookEncoder(Protocol):
    codebook: dict[str, np.ndarray] | None

    def learn_codebook(self, images: Iterable[Image], seed: int) -> dict[str, np.ndarray]: ...
