"""Times that are kept beside an image: in an XMP sidecar, or in the JSON of Google Takeout."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.records import FoundFile
from fewtag.formats.xmp.names import FolderListing, by_folder
from fewtag.formats.xmp.packet import Packet
from fewtag.images import kinds
from fewtag.images.blocks import MAX_BLOCK_BYTES
from fewtag.index.times.headers import xmp_time

_LARGEST_JSON = 100_000
_TAKEOUT_NAME = re.compile(r"(.*?)(?:-[^\d.(-]+)?(\(\d+\))?(\.[^.]*)", re.DOTALL)
"""An edited copy has `-edited` in its name, in the account's language."""
_TAKEOUT_CUT = 46
"""Takeout cuts the name of a JSON file to this many characters, before its number and ending."""


def find_side_files(
    folder: Path, paths: Sequence[str], timeless: set[str]
) -> dict[str, list[FoundFile]]:
    """Each image's sidecars, the newest first, and then Takeout's file if it is `timeless`."""
    found: dict[str, list[FoundFile]] = {}
    for prefix, images in by_folder(paths).items():
        with suppress(OSError):
            names = os.listdir(folder / prefix)  # noqa: PTH208 (far quicker)
            if any(name[-4:].lower() == ".xmp" for name in names):
                listing = FolderListing(folder / prefix, images)
                for image in images:
                    if sidecars := _as_found(folder, prefix, listing.sidecars(image)):
                        found[prefix + image] = sorted(sidecars, key=lambda x: -x.mtime_ns)
            if jsons := {name for name in names if name.endswith(".json")}:
                for image in (image for image in images if prefix + image in timeless):
                    fitting = [name for name in _takeout_names(image) if name in jsons][:1]
                    if takeout := _as_found(folder, prefix, fitting):
                        found.setdefault(prefix + image, []).extend(takeout)
    return found


def is_takeout(file: FoundFile) -> bool:
    return file.path.endswith(".json")


def read_side_time(folder: Path, file: FoundFile) -> datetime | None:
    """A file of another kind has none. Raises OSError, or InputError if it is damaged."""
    if file.size > (_LARGEST_JSON if is_takeout(file) else MAX_BLOCK_BYTES):
        return None
    data = (folder / file.path).read_bytes()
    if not is_takeout(file):
        if not (time := xmp_time(data)) and (b"Date" in data or b"</rdf:RDF>" not in data):
            Packet(data)  # Only to raise. It is slow, and so spared a whole file without a date.
        return time
    try:
        record = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError("it is no valid JSON") from error
    with suppress(ValueError, LookupError, TypeError, OverflowError, OSError):
        return datetime.fromtimestamp(int(record["photoTakenTime"]["timestamp"]), UTC)
    return None


def _as_found(folder: Path, prefix: str, names: Sequence[str]) -> list[FoundFile]:
    files = []
    for name in names:
        with suppress(OSError):
            status = os.stat(f"{folder}/{prefix}{name}")  # noqa: PTH116 (far quicker)
            # A pipe has no size, and reading it would never end.
            if status.st_size:
                files.append(FoundFile(prefix + name, status.st_size, status.st_mtime_ns))
    return files


def _takeout_names(image: str) -> Iterator[str]:
    """`a(1).jpg` and `a-edited(1).jpg` have `a.jpg.supplemental-metadata(1).json`, or less."""
    readings = [(image, "")]
    if parts := _TAKEOUT_NAME.fullmatch(image):
        readings.append((parts[1] + parts[3], parts[2] or ""))
    for name, number in dict.fromkeys(readings):
        whole = f"{name}.supplemental-metadata"
        for length in range(len(whole), min(len(name), _TAKEOUT_CUT) - 1, -1):
            yield f"{whole[:length]}{number}.json"
    yield f"{kinds.without_extension(image)}.json"
