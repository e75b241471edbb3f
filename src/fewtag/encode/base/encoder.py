"""The base class of all encoders."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL.Image import Image

from fewtag.core.features import VECTOR, BlockKind, Features
from fewtag.encode.base.blocks import VectorKind


class Encoder(ABC):
    """Turns upright RGB images into features. One that gives only vectors needs only `encode`."""

    side: int
    """Images need no more pixels than this along their shorter side."""
    kinds: Mapping[str, BlockKind] = {VECTOR: VectorKind()}
    """The blocks that it can make, by name."""
    device: str | None = None
    """Where its model runs, if it has one."""
    is_quick = False
    """Whether it sees pictures at the reduced size of the detail "quick"."""
    quick_speedup = 1.0
    """About how many times as fast that is, on small pictures and a CPU."""
    gives_counts = False
    """Whether a vector is a histogram of visual words."""
    is_hand_made = False
    """Whether the numbers of a vector have unlike scales, which a model should even out."""
    reads_text = False
    """Whether it has `encode_texts`."""
    learns_codebook = False
    """Whether it needs `codebook`, from `learn_codebook`, before it has a key or encodes."""
    codebook: dict[str, np.ndarray] | None = None

    @property
    @abstractmethod
    def key(self) -> str:
        """Changes whenever the vectors would: revision, preprocessing, number type, codebook."""

    @abstractmethod
    def encode(self, images: Sequence[Image]) -> np.ndarray:
        """(images, dimensions) float32, within float16's range. No row depends on another."""

    def prepare(self, image: Image) -> Any:
        """The input to `features`. It loads no weights, so many processes can feed one GPU."""
        return image

    def features(self, prepared: Sequence[Any], blocks: Collection[str]) -> Features:
        """The vectors and at least these blocks, with a row for each prepared image."""
        return Features.of_vectors(self.encode(prepared))

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, dimensions) float32, in the space of the vectors. The texts are whole prompts."""
        raise NotImplementedError

    def learn_codebook(self, images: Iterable[Image], seed: int) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """Private attributes hold loaded weights, which each worker loads for itself."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
