"""What the reader of each format gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from fewtag.images.choices import Window
from fewtag.images.colour import flatten, reveal, to_srgb
from fewtag.images.rendering import BYTES, Kind


@dataclass(frozen=True)
class Page:
    """One page, upright, with its samples as the file has them."""

    kind: Kind
    band: Callable[[int], np.ndarray]
    """Gives a band by its number from 1, which may decode it."""
    is_colour: bool = False
    """Whether the file calls its first bands red, green and blue."""
    alpha: np.ndarray | None = None
    no_data: float | None = None
    is_inverted: bool = False
    """Whether the lowest value is white."""
    window: Window | None = None
    """The one that the file asks for."""
    curve: np.ndarray | None = None
    """The levels, from 0 to 1, at even steps across `window`, unless they rise evenly."""
    profile: bytes | None = None

    @classmethod
    def of_array(cls, values: np.ndarray, samples: str = "", **details: object) -> Self:
        """From (height, width) or (height, width, bands)."""
        bands = np.atleast_3d(values)
        kind = Kind(samples or sample_type(values.dtype), bands.shape[2])
        return cls(kind, lambda number: bands[..., number - 1], **details)  # type: ignore[arg-type]

    @classmethod
    def of_image(cls, image: Image.Image) -> Self:
        """From an ordinary picture in any of Pillow's modes."""
        flat = to_srgb(reveal(image) or flatten(image), image.info.get("icc_profile"))
        return cls.of_array(np.asarray(flat), is_colour=True)


class Stack(ABC):
    """An open file, of which only the header has been read."""

    size: tuple[int, int]
    """The upright width and height of its first page, at full size."""
    pages: int
    has_bands = True
    """False for documents and animations, whose colours are no choice."""

    @abstractmethod
    def page(self, number: int, side: int) -> Page:
        """Counted from 1. A file with several resolutions gives one with this shorter side."""

    def unseen_content(self) -> Iterable[bytes]:
        """What tells it from other files, besides its pages at a low resolution."""
        return ()


def opaque_level(alpha: np.ndarray) -> int:
    """GIS programs write 255, whatever the type of the samples."""
    if alpha.max() == 255:
        return 255
    return 1 if alpha.dtype.kind == "f" else int(np.iinfo(alpha.dtype).max)


def sample_type(dtype: np.dtype) -> str:
    """In words. Complex samples are shown by their magnitude."""
    if dtype.kind in "fc":
        return "float"
    bits = f"{8 * dtype.itemsize}-bit"
    return f"signed {bits}" if dtype.kind == "i" else BYTES if dtype.kind == "b" else bits
