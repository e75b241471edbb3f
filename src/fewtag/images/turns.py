"""Telling that a file was turned or mirrored, from a sketch of the picture that it held before."""

import numpy as np
from PIL import Image

from fewtag.core.records import Area

_CELLS = 8
_TOLERANCE = 3
"""The most that saving a turned picture again changes a cell."""


def turns_of(image: np.ndarray) -> list[np.ndarray]:
    """All eight ways to turn and mirror it. The first is none, and the last four lie sideways."""
    return [x[::down, ::across] for x in (image, image.T) for down in (1, -1) for across in (1, -1)]


def sketch_of(image: Image.Image) -> bytes:
    """The mean brightness of each cell in a coarse grid."""
    # Four pixels to a cell, interpolated, so that the cells' edges need not fall between pixels.
    fine = image.convert("L").resize((4 * _CELLS,) * 2, Image.Resampling.BILINEAR)
    return fine.reduce(4).tobytes()


def find_turn(before: bytes, after: bytes) -> int | None:
    """Which of the `turns_of` one sketch the other is, if it clearly is one.

    A sketch that has not turned proves nothing, since a fixed camera's frames are all alike.
    """
    old, new = (np.frombuffer(x, np.uint8).reshape(_CELLS, -1).astype(int) for x in (before, after))
    errors = np.array([np.abs(turned - new).max() for turned in turns_of(old)])
    best = int(errors.argmin())
    return best if errors[best] <= _TOLERANCE < errors[0] / 4 else None


def turned_area(area: Area, turn: int) -> Area:
    """An area, in shares of its picture, after one of the `turns_of` that picture."""
    left, top, right, bottom = area
    if turn & 4:
        left, top, right, bottom = top, left, bottom, right
    if turn & 2:
        top, bottom = 1 - bottom, 1 - top
    if turn & 1:
        left, right = 1 - right, 1 - left
    return left, top, right, bottom
