"""The keywords, rating, captions and XMP inside an image file."""

import io
import re
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from fewtag.images.blocks import find_blocks, read_at

IPTC_KEYWORDS = 25
IPTC_KEYWORD_BYTES = 64
"""The length at which the IPTC standard lets writers truncate a keyword."""

_XMP, _RATING, _IPTC, _PHOTOSHOP, _XP_KEYWORDS, _RW2_PREVIEW = 700, 18246, 33723, 34377, 40094, 46
_EXIF_DIRECTORY = 34665
_EXIF_TEXTS = {270: "ImageDescription", 315: "Artist", 33432: "Copyright", 37510: "UserComment"}
_TIFF_TAGS = {_XMP, _RATING, _IPTC, _PHOTOSHOP, _XP_KEYWORDS, _RW2_PREVIEW, *_EXIF_TEXTS}
_TIFF_TYPE_BYTES = {3: 2, 4: 4, 8: 2, 9: 4}
_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04(.)", re.DOTALL)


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
            _read_iptc(data, found)
        else:
            with suppress(struct.error):
                _read_tiff(io.BytesIO(data.removeprefix(b"Exif\0\0")), found)


def _read_tiff(file: BinaryIO, found: Embedded, directory: int = 0) -> None:
    """The first directory of a TIFF, an EXIF block or a RAW, and the EXIF directory below it."""
    head = read_at(file, 0, 16)
    order = "<" if head.startswith(b"II") else ">"
    is_big = struct.unpack_from(order + "H", head, 2)[0] == 43
    pointer, counter = (order + "Q", order + "Q") if is_big else (order + "I", order + "H")
    entry = struct.Struct(order + ("HHQ8s" if is_big else "HHI4s"))
    offset = directory or struct.unpack_from(pointer, head, 8 if is_big else 4)[0]
    (count,) = struct.unpack_from(counter, read_at(file, offset, 8))
    entries = read_at(file, offset + struct.calcsize(counter), count * entry.size)
    for tag, kind, length, value in entry.iter_unpack(entries):
        if tag == _EXIF_DIRECTORY and not directory and any(value):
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
            found.exif[_EXIF_TEXTS[tag]] = _exif_text(data, order)
        elif tag != _RW2_PREVIEW:
            _read_iptc(data, found)
        elif head.startswith(b"IIU") and not isinstance(file, io.BytesIO):
            _read_blocks(io.BytesIO(data), found)  # Panasonic's metadata is in its preview.


def _exif_text(data: bytes, order: str) -> str:
    """A comment starts with eight bytes that name its encoding."""
    if data.startswith(b"UNICODE\0"):
        text = data[8:].decode("utf-16-le" if order == "<" else "utf-16-be", "replace")
    else:
        text = _iptc_text(data.removeprefix(b"ASCII\0"))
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
            text = _iptc_text(data[offset : offset + length])
            found.iptc.setdefault(head[2], []).append(text)
            found.keywords += [text] if head[2] == IPTC_KEYWORDS else []
        offset += length


def _iptc_text(data: bytes) -> str:
    """IPTC's encoding marker is mostly missing, so the encoding is guessed from the bytes."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        if error.end == len(data) == IPTC_KEYWORD_BYTES:  # Cut off inside a character.
            return data[: error.start].decode()
        return data.decode("cp1252", "replace")
