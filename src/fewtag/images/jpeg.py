"""Decoding a JPEG at a half, a quarter or an eighth of its size."""

import io
import math
import re

from PIL.JpegImagePlugin import JpegImageFile

from fewtag.core.errors import UnreadableImageError
from fewtag.images.limits import MAX_PIXELS, MAX_SCANS, check_pixels

SIGNATURE = b"\xff\xd8\xff"
_END_MARKER = b"\xff\xd9"
_FILLER = b"\xaa" * 16
_OTHER_SEGMENT = re.compile(rb"\xff[^\xda\xe1\xff]")
_SCAN_HEADER = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]([\x01-\x04])")


def load_jpeg(data: bytes, side: int) -> tuple[JpegImageFile, tuple[int, int]]:
    """The smallest reduction whose shorter side is at least `side`, and the full size."""
    try:
        return _load(data, side)
    except OSError as error:
        if "truncated" not in str(error).lower():
            raise
    # Some cameras and transfers drop only the end marker.
    if not JpegImageFile(io.BytesIO(data)).info.get("progressive"):
        # The decoder reads a few bytes past the last block. A truncated file still fails.
        return _load(data + _FILLER, side)
    if not _is_whole_progressive(data):
        raise UnreadableImageError("the file is cut short")
    return _load(data + _END_MARKER, side)


def is_bare(data: bytes) -> bool:
    """Whether it is a JPEG whose pixels come before any segment for EXIF or XMP."""
    offset = 2
    while _OTHER_SEGMENT.match(data, offset):
        offset += 2 + int.from_bytes(data[offset + 2 : offset + 4])
    return data.startswith(SIGNATURE) and data.startswith(b"\xff\xda", offset)


def _load(data: bytes, side: int) -> tuple[JpegImageFile, tuple[int, int]]:
    image = JpegImageFile(io.BytesIO(data))
    width, height = size = image.size
    if image.info.get("progressive"):
        check_pixels(size)  # A progressive JPEG's coefficients are all in memory, at any reduction.
        if len(_SCAN_HEADER.findall(data)) > MAX_SCANS:
            raise UnreadableImageError(f"too slow to decode: more than {MAX_SCANS} scans")
    if width * height > MAX_PIXELS:
        # Reductions go by halves, so the result can be twice as wide as asked.
        side = min(side, int(min(size) * math.sqrt(MAX_PIXELS / (width * height)) / 2))
    image.draft(None, (side, side))
    check_pixels(image.size)
    image.decodermaxblock = len(data)
    image.load()
    return image, size


def _is_whole_progressive(data: bytes) -> bool:
    """Whether every scan is there, and the last is complete: nothing put after it shows."""
    header = JpegImageFile(stream := io.BytesIO(data))
    finished = 0
    for scan in _SCAN_HEADER.finditer(data, data.rfind(b"\xff\xda", 0, stream.tell())):
        components = scan[1][0]
        first, last, precision = data[scan.end() + 2 * components :][:3].ljust(3, b"\xff")
        if not precision & 0x0F:
            finished += components * (last - first + 1)
    if finished < 64 * len(header.getbands()):
        return False
    plain, filled = (
        hash(_load(data + filler + _END_MARKER, min(header.size))[0].tobytes())
        for filler in (b"", _FILLER * 16)
    )
    return plain == filled
