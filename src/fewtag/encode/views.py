"""The views of a picture that each level of detail encodes."""

import math
from collections.abc import Mapping

from PIL.Image import Image

from fewtag.core.features import WHOLE, View
from fewtag.core.records import Area

_OVERLAP = 1.12
"""Each of two tiles covers 56% of a side, so that a thing on the seam is whole in one of them."""
_LONGEST_ASPECT = 1.8
_MOST_TILES = 16

Frames = Mapping[float | None, Image]
"""An item's pictures by their time: a clip's frames, or a photo at None."""


def side_for_tiles(side: int) -> int:
    """The shorter side that a picture needs, for each of its tiles to have `side`."""
    return math.ceil(side * 2 / _OVERLAP)


def views_of(frames: Frames, *, tiled: bool) -> dict[View, Image]:
    """For each frame in turn, the whole picture and then any tiles."""
    views = {}
    for time, image in frames.items():
        views[View(WHOLE, time)] = image
        for area in tile_areas(*image.size) if tiled else ():
            left, top, right, bottom = (x * n for x, n in zip(area, image.size * 2, strict=True))
            box = int(left), int(top), math.ceil(right), math.ceil(bottom)
            views[View(area, time)] = image.crop(box)
    return views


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
