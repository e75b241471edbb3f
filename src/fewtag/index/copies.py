"""Telling a re-saved or resized copy from a look-alike, by its pixels."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.images.kinds import is_clip
from fewtag.images.pictures import read_picture
from fewtag.index.items import ItemTable

_CELLS = 24
_DECODED_SIDE = 192
_TOLERANCE = 8
"""The most that resizing and compression change a cell, in each colour. New content does more."""


def copy_check(folder: Path, table: ItemTable) -> Callable[[int, int], bool]:
    """A test of whether two rows show the same picture, which reads each file at most once."""

    @cache
    def cells(row: int) -> tuple[np.ndarray, float] | None:
        """The colour of each cell, and by how much that of a copy may differ."""
        path, box = table.files[row].path, table.items[row].box
        if is_clip(path) or table.files[row].pages > 1:
            return None  # Two clips of one camera can differ in a single frame.
        try:
            boxes = [box] if box else []
            picture = read_picture(folder / path, _DECODED_SIDE, boxes, 0, table.rendering)
        except UnreadableImageError:
            return None
        image = picture.crop(box) if box else picture.image
        if image is None:
            return None
        small = image.convert("RGB").resize((_CELLS, _CELLS), Image.Resampling.BILINEAR)
        # In a tiny picture a single pixel shows in its cell, and is no new content either.
        is_tiny = max(image.size) < _DECODED_SIDE
        return np.asarray(small, np.int16), _TOLERANCE * (3 if is_tiny else 1)

    def are_copies(a: int, b: int) -> bool:
        first, second = cells(a), cells(b)
        if first is None or second is None:
            return False
        return bool(np.abs(first[0] - second[0]).max() <= max(first[1], second[1]))

    return are_copies
