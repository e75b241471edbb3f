"""The keywords, rating and XMP inside an image file."""

import io
import re
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from fewtag.images.blocks import find_blocks, read_at

IPTC_KEYWORD_BYTES = 64
"""The length at which the IPTC standard lets writers truncate a keyword."""

_XMP, _RATING, _IPTC, _PHOTOSHOP, _XP_KEYWORDS, _RW2_PREVIEW = 700, 18246, 33723, 34377, 40094, 46
_TIFF_TAGS = {_XMP, _RATING, _IPTC, _PHOTOSHOP, _XP_KEYWORDS, _RW2_PREVIEW}
_TIFF_TYPE_BYTES = {3: 2, 4: 4, 8: 2, 9: 4}
_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04(.)", re.DOTALL)


@dataclass
class Embedded:
    """What an image file says about itself."""

    packets: list[bytes] = field(default_factory=list)
    """XMP, not yet parsed."""
    keywords: list[str] = field(default_factory=list)
    """From IPTC and from Windows' XPKeywords."""
    rating: int | None = None
    """The stars in EXIF."""


def read_embedded(path: Path) -> Embedded:
    """Reads headers only. Of a damaged file, gives what comes before the damage."""
    found = Embedded()
    with path.open("rb") as file, suppress(struct.error, zlib.error, LookupError, ValueError):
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
            found.keywords += _iptc_keywords(data)
        else:
            with suppress(struct.error):
                _read_tiff(io.BytesIO(data.removeprefix(b"Exif\0\0")), found)


def _read_tiff(file: BinaryIO, found: Embedded) -> None:
    """The first directory of a TIFF, an EXIF block, or a RAW that is laid out as a TIFF."""
    head = read_at(file, 0, 16)
    order = "<" if head.startswith(b"II") else ">"
    is_big = struct.unpack_from(order + "H", head, 2)[0] == 43
    pointer, counter = (order + "Q", order + "Q") if is_big else (order + "I", order + "H")
    entry = struct.Struct(order + ("HHQ8s" if is_big else "HHI4s"))
    (offset,) = struct.unpack_from(pointer, head, 8 if is_big else 4)
    (count,) = struct.unpack_from(counter, read_at(file, offset, 8))
    entries = read_at(file, offset + struct.calcsize(counter), count * entry.size)
    for tag, kind, length, value in entry.iter_unpack(entries):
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
            found.keywords += data.decode("utf-16-le", "ignore").partition("\0")[0].split(";")
        elif tag != _RW2_PREVIEW:
            found.keywords += _iptc_keywords(data)
        elif head.startswith(b"IIU") and not isinstance(file, io.BytesIO):
            _read_blocks(io.BytesIO(data), found)  # Panasonic's metadata is in its preview.


def _iptc_keywords(data: bytes) -> list[str]:
    """From bare IPTC records, or from the Photoshop resources that hold them."""
    offset = 0
    if not data.startswith(b"\x1c") and (resource := _IPTC_RESOURCE.search(data)):
        offset = resource.end() + (resource[1][0] | 1) + 4  # Past its padded name and its length.
    keywords = []
    while len(head := data[offset : offset + 5]) == 5 and head[0] == 0x1C:
        offset += 5
        length = int.from_bytes(head[3:])
        if length & 0x8000:  # The length of the length.
            start, offset = offset, offset + (length & 0x7FFF)
            length = int.from_bytes(data[start:offset])
        if head[1:3] == b"\x02\x19":
            keywords.append(_iptc_text(data[offset : offset + length]))
        offset += length
    return keywords


def _iptc_text(data: bytes) -> str:
    """IPTC's encoding marker is mostly missing, so the encoding is guessed from the bytes."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        if error.end == len(data) == IPTC_KEYWORD_BYTES:  # Cut off inside a character.
            return data[: error.start].decode()
        return data.decode("cp1252", "replace")
