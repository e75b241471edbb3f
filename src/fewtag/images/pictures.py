"""One picture of any file: a photo, or a frame of a clip."""

import sys
from collections.abc import Sequence
from pathlib import Path

from fewtag.core.records import Box
from fewtag.images import kinds
from fewtag.images.decode import Picture, decode, read_file
from fewtag.images.video import frame_at


def read_picture(path: Path, side: int, boxes: Sequence[Box] = (), time: float = 0) -> Picture:
    """As `decode` gives it. A clip gives its frame at `time`, which has no identity or date."""
    if not kinds.is_clip(path.name):
        return decode(read_file(path), path.name, side, boxes)
    return Picture(*frame_at(path, time, frame_side(side, boxes)), None, b"")


def frame_side(side: int, boxes: Sequence[Box]) -> int:
    """As for photos, the last halving is left to the encoder's filter. Boxes need every pixel."""
    return sys.maxsize if boxes else 2 * side
