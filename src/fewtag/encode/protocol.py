"""What every encoder offers."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from PIL.Image import Image

from fewtag.core.patches import Patches


class Encoder(Protocol):
    """Turns upright RGB images into vectors.

    An encoder is small when pickled: each worker process loads the weights on first use.
    """

    @property
    def key(self) -> str:
        """Changes whenever the vectors would: revision, preprocessing, number type, codebook."""

    @property
    def side(self) -> int:
        """Images need no more pixels than this along their shorter side."""

    @property
    def gives_counts(self) -> bool:
        """Whether a vector is a histogram of visual words."""

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        """Shape (images, dimensions), float32 within float16's range, each row on its own."""


@runtime_checkable
class TextEncoder(Protocol):
    """An encoder that also embeds texts, in the same space as the images."""

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Shape (texts, dimensions), float32. The texts are whole prompts."""


@runtime_checkable
class CodebookEncoder(Protocol):
    """An encoder that must see a sample of the collection before it has a key or encodes."""

    codebook: dict[str, np.ndarray] | None

    def learn_codebook(self, images: Iterable[Image], seed: int) -> dict[str, np.ndarray]:
        """The arrays to assign to `codebook`, and to save with the model."""


@runtime_checkable
class StagedEncoder(Protocol):
    """`encode` in two steps, so that many processes can prepare images for one model."""

    device: str

    def prepare(self, image: Image) -> Any:
        """What the model takes for one image, as arrays. Loads no weights."""

    def encode_prepared(self, prepared: Sequence[Any]) -> np.ndarray:
        """Shape (images, dimensions), float32."""


@runtime_checkable
class PatchEncoder(Protocol):
    """A `StagedEncoder` that can also describe the parts of an image."""

    gives_patches: bool

    def prepare(self, image: Image) -> Any: ...

    def encode_with_patches(self, prepared: Sequence[Any]) -> tuple[np.ndarray, list[Patches]]:
        """The vectors of `encode_prepared`, and from the same pass each image's patches."""
