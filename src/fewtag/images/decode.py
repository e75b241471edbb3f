"""From an ordinary picture's file to upright sRGB, no larger than is needed, and its identity."""

import hashlib
import math
import os
import re
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import Box
from fewtag.images import limits
from fewtag.images.colour import flatten, reveal, to_srgb
from fewtag.images.limits import MAX_FILE_BYTES, TOO_MANY_PIXELS
from fewtag.images.load import Stored, load

_IDENTITY_SIDE = 224
"""Part of the definition of `Picture.pixels`, which catalogues hold: it can never change."""
_HASHED_AT_ONCE = 1 << 20
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True, slots=True)
class Picture:
    """A decoded file."""

    image: Image.Image
    """Upright, sRGB and reduced."""
    size: tuple[int, int]
    """The upright width and height at full size."""
    pixels: bytes
    """The photo's identity: the first 16 bytes of a SHA-256.

    Hashed are `size`, as two big-endian 32-bit numbers, and the rows of the upright image as
    8-bit RGB, laid on white, before any colour profile. That image is the whole one, except where
    a smaller one with a shorter side of at least 224 comes cheaply: then it is a JPEG's smallest
    such reduction by 2, 4 or 8, a HEIC's smallest such thumbnail, or a RAW's reduced preview.

    Where that image is blank and `reveal` gives a better one, 8 bytes of the same
    digest of that one follow.
    """

    def crop(self, box: Box) -> Image.Image | None:
        """The part of `image` under a box in full-size pixels; None if the box lies outside."""
        inside = box.clipped(*self.size)
        if inside is None:
            return None
        (width, height), (full_width, full_height) = self.image.size, self.size
        return self.image.crop(
            (
                inside.xmin * width // full_width,
                inside.ymin * height // full_height,
                math.ceil(inside.xmax * width / full_width),
                math.ceil(inside.ymax * height / full_height),
            )
        )


def read_file(path: Path) -> bytes:
    """The bytes of an image file that is within the size limit."""
    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise UnreadableImageError(f"too large: more than {MAX_FILE_BYTES // 10**9} GB")
            return file.readall()
    except OSError as error:
        raise UnreadableImageError(f"cannot be read: {error.strerror}") from None


def decode(data: bytes | Image.Image, name: str, side: int, boxes: Sequence[Box] = ()) -> Picture:
    """Decode a file's bytes, or finish an open image. `name` only tells a RAW from a TIFF.

    Where the file has the pixels, the image's shorter side is at least `side`, and so is that of
    each box's crop. Every failure is an `UnreadableImageError`.
    """
    if not data:
        raise UnreadableImageError("the file is empty")
    with decoding(name):
        return _decode(data, name, side, boxes)


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Surrounds one step of a decoder: it is timed, and any failure becomes our own error."""
    try:
        with limits.watch(name), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL|tifffile|pydicom|fewtag.images")
            yield
    except UnreadableImageError:
        raise
    except Exception as error:  # Decoders fail on damaged files with errors of every type.
        raise UnreadableImageError(_reason(error)) from error


def _decode(data: bytes | Image.Image, name: str, side: int, boxes: Sequence[Box]) -> Picture:
    stored = load(data, name, _IDENTITY_SIDE)
    size = stored.size[::-1] if 5 <= stored.orientation <= 8 else stored.size
    image = _upright(flatten(stored.image), stored)
    pixels = _digest(image, size)
    if revealed := reveal(stored.image):
        image = _upright(revealed, stored)
        pixels += _digest(image, size)[:8]
    needed = side_needed(size, side, boxes)
    if needed > min(image.size) and stored.image.size != stored.size:
        stored = load(data, name, needed)
        image = _upright(reveal(stored.image) or flatten(stored.image), stored)
    # Averaging blocks is quick but coarse, so the last halving is left to the encoder's filter.
    if (factor := min(image.size) // (2 * needed)) > 1:
        image = image.reduce(factor)
    image = to_srgb(image, stored.image.info.get("icc_profile"))
    image.info = {}  # Else saving it would carry over a profile that no longer applies.
    return Picture(image, size, pixels)


def former_identity(data: bytes, name: str) -> tuple[bytes, bool]:
    """How the identity that versions 0.1 and 0.2 stored began, and whether they saw a blank.

    They saw only the first page, and only the highest 8 bits of deep samples.
    """
    with decoding(name):
        stored = load(data, name, _IDENTITY_SIDE)
        if (image := stored.image).mode[0] in "IF":
            values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0).clip(0)
            if image.mode == "F":
                grey = np.rint(values * (255 / max(values.max(), 1)))
            else:
                grey = values >> max(int(values.max()).bit_length(), 16) - 8
            grey[values == image.info.get("transparency")] = 255
            image = Image.fromarray(grey.astype(np.uint8))
        image = _upright(flatten(image), stored)
        return _digest(image, image.size), bool(np.ptp(np.asarray(image.convert("L"))) < 4)


def _upright(image: Image.Image, stored: Stored) -> Image.Image:
    return image.transpose(_TURNS[stored.orientation]) if stored.orientation in _TURNS else image


def side_needed(size: tuple[int, int], side: int, boxes: Sequence[Box]) -> int:
    """The shorter side at which the image, and each box in it, has a shorter side of `side`."""
    inside = filter(None, (box.clipped(*size) for box in boxes))
    shortest = min((min(b.xmax - b.xmin, b.ymax - b.ymin) for b in inside), default=min(size))
    return min(math.ceil(side * min(size) / shortest), min(size))


def _digest(image: Image.Image, size: tuple[int, int]) -> bytes:
    digest = hashlib.sha256(struct.pack(">II", *size))
    width, height = image.size
    rows = max(_HASHED_AT_ONCE // width, 1)
    for top in range(0, height, rows):
        strip = image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        digest.update(to_srgb(strip, None).tobytes())
    return digest.digest()[:16]


def _reason(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return TOO_MANY_PIXELS
    if isinstance(error, MemoryError):
        return "not enough memory to decode it"
    detail = error.args[0] if error.args else type(error).__name__
    detail = " ".join((detail.decode() if isinstance(detail, bytes) else str(error)).split())
    if re.search("truncated|end of file", detail, re.IGNORECASE):
        return "the file is cut short"
    if bits := re.fullmatch(r"cannot handle (\d+)-bit layers", detail):
        return f"fewtag does not read JPEGs with {bits[1]} bits"
    return f"damaged: {detail or type(error).__name__}"
