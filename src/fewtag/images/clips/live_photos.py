"""Pairing a Live Photo with its clip. It needs no decoder, and reads only a few headers."""

import math
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fewtag.images import kinds
from fewtag.images.find import raw_companions

_LONGEST_SECONDS = 4.5
"""A Live Photo's clip lasts about 3 seconds. A camera trap's clip of a photo's name is longer."""
_MOST_ATOMS = 64


def companions(folder: Path, paths: Iterable[str]) -> dict[str, str]:
    """For each RAW file and each Live Photo's clip, the JPEG or HEIC that it is one item with."""
    paths = list(paths)
    pairs = raw_companions(paths)
    if clips := [path for path in paths if kinds.extension(path) in ("mov", "mp4")]:
        stills = {
            _stem(path): path
            for kind in (kinds.HEIF, kinds.JPEG)
            for path in sorted(paths, reverse=True)
            if kinds.extension(path) in kind
        }
        for clip in clips:
            if _stem(clip) in stills and _stated_seconds(folder / clip) <= _LONGEST_SECONDS:
                pairs[clip] = stills[_stem(clip)]
    return pairs


def _stem(path: str) -> tuple[str, str]:
    parent, _, name = path.rpartition("/")
    return parent, kinds.without_extension(name).casefold()


def _stated_seconds(path: Path) -> float:
    """From QuickTime's movie header. Opening it with FFmpeg would slow every scan."""
    with suppress(OSError, ValueError, struct.error, ZeroDivisionError), path.open("rb") as file:
        for _ in range(_MOST_ATOMS):
            start = file.tell()
            size, kind = struct.unpack(">I4s", file.read(8))
            if size == 1:
                (size,) = struct.unpack(">Q", file.read(8))
            if kind == b"mvhd":
                header = file.read(32)
                layout = ">20xIQ" if header.startswith(b"\1") else ">12xII"
                scale, duration = struct.unpack_from(layout, header)
                return duration / scale or math.inf
            if kind != b"moov":
                file.seek(start + size)
    return math.inf
