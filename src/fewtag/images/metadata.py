"""The keywords, rating, captions, times and XMP inside an image file."""

import io
import math
import re
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from fewtag.core.text import NOT_WESTERN
from fewtag.images import jpeg, kinds
from fewtag.images.blocks import find_blocks, read_at
from fewtag.images.zones import parse_offset, parse_time

IPTC_KEYWORDS = 25
IPTC_KEYWORD_BYTES = 64
"""The length at which the IPTC standard lets writers truncate a keyword."""

_XMP, _RATING, _IPTC, _PHOTOSHOP, _XP_KEYWORDS, _RW2_PREVIEW = 700, 18246, 33723, 34377, 40094, 46
_EXIF_DIRECTORY, _GPS_DIRECTORY, _LATITUDE, _MAKER_NOTE = 34665, 34853, 2, 37500
_EXIF_TEXTS = {270: "ImageDescription", 315: "Artist", 33432: "Copyright", 37510: "UserComment"}
_TAKEN, _DIGITISED, _MODIFIED = 36867, 36868, 306
_ZONE_OF = {_TAKEN: 36881, _DIGITISED: 36882, _MODIFIED: 36880}
_TIME_TEXTS = {*_ZONE_OF, *_ZONE_OF.values()}
_TIFF_TAGS = {_XMP, _RATING, _IPTC, _PHOTOSHOP, _XP_KEYWORDS, _RW2_PREVIEW}
_TIFF_TAGS |= {*_EXIF_TEXTS, *_TIME_TEXTS}
_TIFF_TYPE_BYTES = {3: 2, 4: 4, 8: 2, 9: 4}
_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04(.)", re.DOTALL)
_HALF_CHARACTER = re.compile(rb"([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")
"""The start of a UTF-8 character, where a keyword was truncated inside it."""


@dataclass
class Embedded:
    """What an image file says about itself."""

    packets: list[bytes] = field(default_factory=list)
    """XMP, not yet parsed."""
    keywords: list[str] = field(default_factory=list)
    """From IPTC and from Windows' XPKeywords."""
    windows_keywords: list[str] = field(default_factory=list)
    """From XPKeywords alone."""
    iptc: dict[int, list[str]] = field(default_factory=dict)
    """The texts of IPTC's application record, by their number."""
    exif: dict[str, str] = field(default_factory=dict)
    """The texts that people write in EXIF, by their name."""
    rating: int | None = None
    """The stars in EXIF."""
    times: dict[int, str] = field(default_factory=dict)
    """EXIF's times and their offsets from UTC, by tag number."""
    has_position: bool = False
    """Whether EXIF has a latitude."""
    has_maker_note: bool = False
    encoding: str | None = "cp1252"
    """That of the IPTC and EXIF texts that are not UTF-8. With None, no text is read."""
    misread: set[str] = field(default_factory=set)
    """Those of the texts that were read as cp1252, and look like no Western language."""

    @property
    def has_capture_time(self) -> bool:
        return self.times.get(_TAKEN, "")[:4].strip("0 :") != ""

    @property
    def taken(self) -> datetime | None:
        return self._time(_TAKEN)

    @property
    def other_time(self) -> datetime | None:
        """When it was digitised, or else changed. Some cameras write only these."""
        return self._time(_DIGITISED) or self._time(_MODIFIED)

    def _time(self, tag: int) -> datetime | None:
        """Another field lends its zone, unless it is of another time, such as an edit's."""
        text = self.times.get(tag, "")
        if not (moment := parse_time(text)) or moment.tzinfo:
            return moment
        alike = (x for x in (tag, *_ZONE_OF) if self.times.get(x, text) == text)
        zones = (parse_offset(self.times.get(_ZONE_OF[x], "")) for x in alike)
        return moment.replace(tzinfo=next(filter(None, zones), None))


def read_embedded(path: Path, encoding: str | None = None) -> Embedded:
    """Reads headers only. Of a damaged file, gives what comes before the damage."""
    with path.open("rb") as file:
        return _read(file, Embedded(encoding=encoding or "cp1252"))


def read_times(path: Path) -> Embedded:
    """As `read_embedded`, without the texts, which are slow to decode."""
    with path.open("rb") as file:
        return _read(file, Embedded(encoding=None))


def plain_time(data: bytes, name: str) -> str | None:
    """EXIF's capture time in ISO 8601, or "" if the file has no time. None needs a closer look."""
    if jpeg.is_bare(data):
        return ""
    found = _read(io.BytesIO(data), Embedded(encoding=None))
    if taken := found.taken:
        return taken.isoformat()
    may_have_one = found.times or found.packets or found.has_maker_note
    return None if may_have_one or kinds.extension(name) in kinds.RAW else ""


def _read(file: BinaryIO, found: Embedded) -> Embedded:
    with suppress(struct.error, zlib.error, LookupError, ValueError, OverflowError):
        if file.read(2) in (b"II", b"MM"):
            _read_tiff(file, found)
        else:
            _read_blocks(file, found)
    return found


def _read_blocks(file: BinaryIO, found: Embedded) -> None:
    for kind, data in find_blocks(file):
        if kind == "xmp":
            found.packets.append(data)
        elif kind == "iptc":
            _read_iptc(data, found)
        else:
            with suppress(struct.error):
                _read_tiff(io.BytesIO(data.removeprefix(b"Exif\0\0")), found)


def _read_tiff(file: BinaryIO, found: Embedded, directory: int = 0) -> None:
    """The first directory of a TIFF, an EXIF block or a RAW, and the EXIF and GPS ones below it."""
    head = read_at(file, 0, 16)
    order = "<" if head.startswith(b"II") else ">"
    is_big = struct.unpack_from(order + "H", head, 2)[0] == 43
    pointer, counter = (order + "Q", order + "Q") if is_big else (order + "I", order + "H")
    entry = struct.Struct(order + ("HHQ8s" if is_big else "HHI4s"))
    offset = directory or struct.unpack_from(pointer, head, 8 if is_big else 4)[0]
    (count,) = struct.unpack_from(counter, read_at(file, offset, 8))
    entries = read_at(file, offset + struct.calcsize(counter), count * entry.size)
    for tag, kind, length, value in entry.iter_unpack(entries):
        found.has_position |= bool(directory) and tag == _LATITUDE
        found.has_maker_note |= tag == _MAKER_NOTE
        if tag in (_EXIF_DIRECTORY, _GPS_DIRECTORY) and not directory and any(value):
            with suppress(struct.error):
                _read_tiff(file, found, struct.unpack(pointer, value)[0])
        if tag not in _TIFF_TAGS:
            continue
        size = length * _TIFF_TYPE_BYTES.get(kind, 1)
        (place,) = struct.unpack(pointer, value)
        data = value[:size] if size <= len(value) else read_at(file, place, size)
        if tag == _XMP:
            found.packets.append(data)
        elif tag == _RATING:
            found.rating = int.from_bytes(data, "little" if order == "<" else "big", signed=True)
        elif tag == _XP_KEYWORDS:
            text = data.decode("utf-16-le", "ignore").partition("\0")[0]
            found.windows_keywords += text.split(";")
            found.keywords += text.split(";")
        elif tag in _EXIF_TEXTS:
            found.exif[_EXIF_TEXTS[tag]] = _exif_text(data, order, found)
        elif tag in _TIME_TEXTS:
            found.times[tag] = data.decode("ascii", "ignore").strip("\0 ")
        elif tag != _RW2_PREVIEW:
            _read_iptc(data, found)
        elif head.startswith(b"IIU") and not isinstance(file, io.BytesIO):
            _read_blocks(io.BytesIO(data), found)  # Panasonic's metadata is in its preview.


def _exif_text(data: bytes, order: str, found: Embedded) -> str:
    """A comment starts with eight bytes that name its encoding."""
    if data.startswith(b"UNICODE\0"):
        text = data[8:].decode("utf-16-le" if order == "<" else "utf-16-be", "replace")
    else:
        text = _text(data.removeprefix(b"ASCII\0"), found)
    return text.replace("\0", " ").strip()


def _read_iptc(data: bytes, found: Embedded) -> None:
    """From bare IPTC records, or from the Photoshop resources that hold them."""
    offset = 0
    if not data.startswith(b"\x1c") and (resource := _IPTC_RESOURCE.search(data)):
        offset = resource.end() + (resource[1][0] | 1) + 4  # Past its padded name and its length.
    while len(head := data[offset : offset + 5]) == 5 and head[0] == 0x1C:
        offset += 5
        length = int.from_bytes(head[3:])
        if length & 0x8000:  # The length of the length.
            start, offset = offset, offset + (length & 0x7FFF)
            length = int.from_bytes(data[start:offset])
        if head[1] == 2:
            value = data[offset : offset + length]
            value = _HALF_CHARACTER.sub(b"", value) if length == IPTC_KEYWORD_BYTES else value
            text = _text(value, found)
            found.iptc.setdefault(head[2], []).append(text)
            found.keywords += [text] if head[2] == IPTC_KEYWORDS else []
        offset += length


def _text(data: bytes, found: Embedded) -> str:
    """IPTC and EXIF seldom state their encoding. The shortest reading is the multi-byte one."""
    if not found.encoding:
        return ""
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", found.encoding], threshold=math.inf, preemptive_behaviour=False
    )
    text = min(map(str, readings), key=len, default="")
    if found.encoding == "cp1252" and len(text) == len(data) and NOT_WESTERN.search(text):
        found.misread.add(text)
    return text
