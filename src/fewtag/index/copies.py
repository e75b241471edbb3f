"""Telling a re-saved or resized copy from a look-alike, by its pixels."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.images.decode import decode, read_file
from fewtag.images.kinds import is_clip
from fewtag.index.items import ItemTable

_CELLS = 24
_DECODED_SIDE = 192
_TOLERANCE = 8
"""The most that resizing and compression change a cell, in grey levels. New content does more."""


def copy_check(folder: Path, table: ItemTable) -> Callable[[int, int], bool]:
    """A test of whether two rows show the same picture, which reads each file at most once."""

    @cache
    def cells(row: int) -> np.ndarray | None:
        path, box = table.files[row].path, table.items[row].box
        if is_clip(path):
            return None  # Two clips of one camera can differ in a single frame.
        try:
            picture = decode(read_file(folder / path), path, _DECODED_SIDE, [box] if box else [])
        except UnreadableImageError:
            return None
        image = picture.crop(box) if box else picture.image
        if image is None:
            return None
        small = image.convert("L").resize((_CELLS, _CELLS), Image.Resampling.BILINEAR)
        return np.asarray(small, np.int16)

    def are_copies(a: int, b: int) -> bool:
        first, second = cells(a), cells(b)
        if first is None or second is None:
            return False
        return bool(np.abs(first - second).max() <= _TOLERANCE)

    return are_copies
