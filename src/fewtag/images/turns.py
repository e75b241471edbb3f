"""Telling that a file was turned or mirrored, from a sketch of the picture that it held before."""

import numpy as np
from PIL import Image

from fewtag.core.records import Area

_CELLS = 12
_SAMPLED = 64
_TOLERANCE = 8
"""The most that saving a turned picture again changes a cell."""
_LEAST_GAIN = 150
"""How many times smaller a turn must make the squared error. Two specks can be nearly alike."""


def turns_of(image: np.ndarray) -> list[np.ndarray]:
    """All eight ways to turn and mirror it. The first is none, and the last four lie sideways."""
    return [x[::down, ::across] for x in (image, image.T) for down in (1, -1) for across in (1, -1)]


def sketch_of(image: Image.Image, full_size: tuple[int, int]) -> bytes:
    """The mean brightness of each cell in a coarse grid."""
    width, height = image.size
    if min(image.size) > _SAMPLED and not (full_size[0] % width or full_size[1] % height):
        # A turn keeps these pixels as they are, so a grid of them will do, which is far quicker.
        # Across an odd span, the grid is the same from either side.
        x, y = (1 - width % 2) / 2, (1 - height % 2) / 2
        image = image.resize(
            (_SAMPLED,) * 2, Image.Resampling.NEAREST, (x, y, width - x, height - y)
        )
    # Four pixels to a cell, interpolated, so that the cells' edges need not fall between pixels.
    fine = image.convert("L").resize((4 * _CELLS,) * 2, Image.Resampling.BILINEAR)
    return fine.reduce(4).tobytes()


def find_turn(before: bytes, after: bytes) -> int | None:
    """Which of the `turns_of` one sketch the other is, if it clearly is one.

    A sketch that has not turned proves nothing, since a fixed camera's frames are all alike.
    """
    if len(before) != len(after):
        return None
    old, new = (np.frombuffer(x, np.uint8).reshape(_CELLS, -1).astype(int) for x in (before, after))
    gaps = np.abs(np.array(turns_of(old)) - new)
    errors = (gaps**2).sum((1, 2))
    best = int(errors.argmin())
    is_close = gaps[best].max() <= _TOLERANCE < gaps[0].max() / 2
    return best if is_close and _LEAST_GAIN * errors[best] < errors[0] else None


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
