"""Deep or four-band pictures and animations that Pillow opens, and arrays in memory."""

import io
import re
from contextlib import suppress
from typing import IO, Any

import numpy as np
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.images import limits
from fewtag.images.load import with_exif
from fewtag.images.stacks.base import Page, Stack, opaque_level

_FORMATS = ("PNG", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000")
_DEEP_COLOUR = re.compile(r"(RGBA?|LA);16B")
_JP2_HEADER = re.compile(rb".{4}jP  .*?ihdr.{8}(..)(.)", re.DOTALL)
"""Its groups are the number of bands, and their bits less one."""


class ArrayStack(Stack):
    """(height, width) or (height, width, bands)."""

    pages = 1

    def __init__(self, values: np.ndarray) -> None:
        self._values, self.size = values, (values.shape[1], values.shape[0])

    def page(self, number: int, side: int) -> Page:
        return Page.of_array(self._values, is_colour=self._values.shape[2:] == (3,))


def open_stack(source: IO[bytes] | Image.Image) -> Stack | None:
    """None for an ordinary picture, and for what Pillow cannot open."""
    if isinstance(source, Image.Image):
        return _Samples(source, np.asarray(source)) if source.mode[0] in "IF" else None
    jp2 = _JP2_HEADER.match(source.read(512))
    if jp2 and (bands := int.from_bytes(jp2[1])) > 4:
        raise UnreadableImageError(f"fewtag does not read JPEG 2000 with {bands} bands")
    try:
        image = Image.open(source, formats=_FORMATS)
    except Image.UnidentifiedImageError:
        return None
    if getattr(image, "is_animated", False) and getattr(image, "n_frames", 1) > 1:
        return _Animation(image)
    limits.check_pixels(image.size)
    if image.mode[0] in "IF":
        return _Samples(image, np.asarray(image))
    if _is_deep_colour(image) or (jp2 and jp2[2][0] & 0x7F >= 8):
        limits.check_page(8 * image.width * image.height)
        deep = decode_with_opencv(source)  # Pillow keeps only 8 bits of a colour.
        return None if deep is None else _Samples(image, deep)
    if _may_have_four_bands(image, source) and _has_four_bands(values := np.asarray(image)):
        return _Samples(image, values)
    return None


class _Samples(Stack):
    pages = 1

    def __init__(self, image: Image.Image, values: np.ndarray) -> None:
        limits.check_pixels(image.size)
        values = upright(np.atleast_3d(values), with_exif(image, image.size).orientation)
        alpha = None
        if values.shape[2] == 4 and not _has_four_bands(values):
            values, alpha = values[..., :3], values[..., 3]
        elif "transparency" in image.info:
            alpha = (values != image.info["transparency"]).any(2) * np.uint8(255)
        if image.mode == "I" and image.format == "PPM":
            values = values.astype(np.uint16)
        self.size = values.shape[1], values.shape[0]
        self._page = Page.of_array(
            values,
            is_colour=values.shape[2] >= 3,
            alpha=alpha,
            profile=image.info.get("icc_profile"),
        )

    def page(self, number: int, side: int) -> Page:
        return self._page


class _Animation(Stack):
    has_bands = False

    def __init__(self, image: Image.Image) -> None:
        self._image, self.size, self.pages = image, image.size, getattr(image, "n_frames", 1)
        limits.check_pixels(self.size)
        limits.check_count(self.pages, limits.MAX_PAGES, "frames")
        limits.check_stack(3 * image.width * image.height * self.pages)

    def page(self, number: int, side: int) -> Page:
        self._image.seek(number - 1)
        limits.check_pixels(self._image.size)
        return Page.of_image(self._image)


def decode_with_opencv(file: IO[bytes], page: int | None = None) -> np.ndarray | None:
    """(height, width, samples) at full depth, or None if OpenCV cannot decode it."""
    import cv2

    if file.seek(0, io.SEEK_END) > limits.MAX_FILE_BYTES:
        return None
    file.seek(0)
    with suppress(cv2.error, IndexError):
        data, unchanged = np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED
        if page is None:
            values = cv2.imdecode(data, unchanged)
        else:
            values = cv2.imdecodemulti(data, unchanged, None, (page, page + 1))[1][0]
        if values is not None:
            values = np.atleast_3d(values)
            return values[..., [2, 1, 0, 3]] if values.shape[2] == 4 else values[..., ::-1]
    return None


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation to (height, width, ...), without a copy."""
    if 5 <= orientation <= 8:
        values = values.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return values[:, ::-1] if orientation in (2, 3, 6, 7) else values


def _may_have_four_bands(image: Image.Image, file: IO[bytes]) -> bool:
    """Of a PNG only the first row is decoded, which in most is opaque."""
    if image.mode != "RGBA" or image.format != "PNG":
        return image.mode == "RGBA" and image.format == "JPEG2000"
    top: Any = Image.open(file, formats=["PNG"])
    top.tile = [top.tile[0]._replace(extents=(0, 0, top.width, 1))]
    return "interlace" in top.info or np.asarray(top.crop(top.tile[0].extents))[..., 3].min() < 255


def _has_four_bands(values: np.ndarray) -> bool:
    """Whether what passes for alpha is a measurement, such as infrared, or would hide everything.

    A true alpha is even, or has much that is fully opaque or fully transparent.
    """
    colours, alpha = values[::4, ::4, :3], values[..., 3]
    if (colours == colours[0, 0]).all():
        return False
    opaque = opaque_level(alpha)
    extremes = np.count_nonzero((alpha == 0) | (alpha == opaque))
    return bool(alpha.max() < opaque / 4 or (np.ptp(alpha) and 10 * extremes < alpha.size))


def _is_deep_colour(image: Image.Image) -> bool:
    arguments = image.tile[0].args if getattr(image, "tile", None) else None  # type: ignore[attr-defined]
    if image.format == "PPM":
        return isinstance(arguments, tuple) and arguments[0] == "RGB" and arguments[-1] > 255
    return image.format == "PNG" and bool(_DEEP_COLOUR.fullmatch(str(arguments)))
