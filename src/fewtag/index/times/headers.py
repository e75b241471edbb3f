"""The time that a file states in itself, for those that the encoding pass left open."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from fewtag.core.errors import InputError, UnreadableImageError
from fewtag.core.progress import Progress
from fewtag.formats.xmp.embed.exiftool import find_exiftool, run_exiftool
from fewtag.formats.xmp.packet import Packet
from fewtag.images import kinds
from fewtag.images.metadata import read_times
from fewtag.images.video import open_clip
from fewtag.images.zones import parse_time

XMP_TIMES = ("exif:DateTimeOriginal", "photoshop:DateCreated")
"""Where photo managers put a capture time."""
_FILES_PER_CALL = 500

Stated = tuple[str, datetime | None]


def has_exiftool() -> bool:
    with suppress(InputError):
        return bool(find_exiftool())
    return False


def xmp_time(data: bytes, names: Sequence[str] = XMP_TIMES) -> datetime | None:
    if b"Date" in data or b"D\0a\0t\0e" in data:  # Most have none, and parsing is slow.
        with suppress(InputError):
            packet = Packet(data)
            texts = (text for name in names for text in packet.values(name))
            return next(filter(None, map(parse_time, texts)), None)
    return None


def read_header_times(folder: Path, paths: Sequence[str], progress: Progress) -> Iterator[Stated]:
    """Each file's time, or None if it has none. One that cannot be asked now is left out."""
    for_exiftool, can_ask = [], has_exiftool()
    if shows_progress := len(paths) > _FILES_PER_CALL:
        progress.start("Reading capture times", len(paths))
    for path in paths:
        if shows_progress:
            progress.advance(1)
        with suppress(UnreadableImageError, OSError):
            if kinds.is_clip(path):
                with open_clip(folder / path) as clip:
                    moment = clip.stated_time
                if not moment and can_ask:  # AVCHD and some AVIs have the time in a maker note.
                    for_exiftool.append(path)
                    continue
            else:
                embedded = read_times(folder / path)
                in_xmp = (xmp_time(x, (*XMP_TIMES, "xmp:CreateDate")) for x in embedded.packets)
                # EXIF's other two fields may hold the day of a scan or an edit, so they come last.
                moment = next(filter(None, [embedded.taken, *in_xmp, embedded.other_time]), None)
                if not moment and (embedded.has_maker_note or kinds.extension(path) in kinds.RAW):
                    for_exiftool.append(path)
                    continue
            yield path, moment
    if for_exiftool and can_ask:
        progress.start("Reading maker notes", len(for_exiftool))
        for start in range(0, len(for_exiftool), _FILES_PER_CALL):
            batch = for_exiftool[start : start + _FILES_PER_CALL]
            yield from _ask_exiftool(folder, batch)
            progress.advance(len(batch))


def _ask_exiftool(folder: Path, paths: Sequence[str]) -> Iterator[Stated]:
    """Reconyx and other trail cameras keep the time in a maker note of their own layout."""
    options = ["-json", "-G", "-DateTimeOriginal", "-OffsetTimeOriginal"]
    output, _ = run_exiftool([*options, *(f"./{path}" for path in paths)], folder)
    for tags in json.loads(output.decode(errors="replace") or "[]", strict=False):
        zone = tags.get("EXIF:OffsetTimeOriginal", "")
        texts = (f"{x}{zone}" for name, x in tags.items() if name.endswith(":DateTimeOriginal"))
        moment = next(filter(None, map(parse_time, texts)), None)
        yield tags["SourceFile"].removeprefix("./"), moment
