"""The views of a picture that each level of detail encodes."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from PIL.Image import Image

from fewtag.core.patches import WHOLE, Area

_OVERLAP = 1.12
"""Two tiles then cover 56% of a side each, so that a thing on the seam is whole in one."""
_LONGEST_ASPECT = 1.8
_MOST_TILES = 16

Frames = Mapping[float | None, Image]
"""An item's pictures by their time: a clip's frames, or a photo at None."""


class ViewKey(NamedTuple):
    area: Area
    time: float | None


def decoded_side(side: int, detail: str) -> int:
    """The shorter side that a picture needs, for each of its views to have `side`."""
    return math.ceil(side * 2 / _OVERLAP) if detail == "tiles" else side


def views_of(image: Image, detail: str) -> dict[Area, Image]:
    """The whole picture first, and for "tiles" its overlapping crops."""
    views = {WHOLE: image}
    for area in tile_areas(*image.size) if detail == "tiles" else ():
        left, top, right, bottom = (x * side for x, side in zip(area, image.size * 2, strict=True))
        views[area] = image.crop((int(left), int(top), math.ceil(right), math.ceil(bottom)))
    return views


def views_of_frames(frames: Frames, detail: str) -> dict[ViewKey, Image]:
    """The views of each frame in turn."""
    return {
        ViewKey(area, time): view
        for time, image in frames.items()
        for area, view in views_of(image, detail).items()
    }


def tile_areas(width: int, height: int) -> list[Area]:
    """Two by two, with more along a panorama, so that no tile is squeezed much."""
    aspect = max(width, height) / min(width, height)
    across = 2 if 2 * aspect / _LONGEST_ASPECT <= _MOST_TILES / 2 else 1
    along = min(math.ceil(across * aspect / _LONGEST_ASPECT), _MOST_TILES)
    columns, rows = (along, across) if width >= height else (across, along)
    return [(x0, y0, x1, y1) for y0, y1 in _spans(rows) for x0, x1 in _spans(columns)]


def _spans(count: int) -> list[tuple[float, float]]:
    length = min(_OVERLAP / count, 1)
    starts = (index * (1 - length) / max(count - 1, 1) for index in range(count))
    return [(start, min(start + length, 1)) for start in starts]
