"""Deep pictures and animations that Pillow opens, and arrays that a program holds."""

import io
import re
from contextlib import suppress
from typing import IO

import numpy as np
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.images import limits
from fewtag.images.load import with_exif
from fewtag.images.stacks.base import Page, Stack

_FORMATS = ("PNG", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000")
_DEEP_COLOUR = re.compile(r"(RGBA?|LA);16B")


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
        return _DeepPicture(source) if source.mode[0] in "IF" else None
    try:
        image = Image.open(source, formats=_FORMATS)
    except Image.UnidentifiedImageError:
        return None
    if getattr(image, "is_animated", False) and getattr(image, "n_frames", 1) > 1:
        return _Animation(image)
    if image.mode[0] in "IF":
        return _DeepPicture(image)
    return _DeepPicture(image, source) if _is_deep_colour(image) else None


class _DeepPicture(Stack):
    pages = 1

    def __init__(self, image: Image.Image, file: IO[bytes] | None = None) -> None:
        """Pillow keeps only 8 bits of a colour, so with `file` OpenCV decodes that."""
        limits.check_pixels(image.size)
        if file:
            limits.check_page(8 * image.width * image.height)
            values = decode_with_opencv(file)
        else:
            values = np.atleast_3d(np.asarray(image))
        if values is None:
            image.load()  # For its reason.
            raise UnreadableImageError("damaged: its samples cannot be decoded")
        stored, alpha = with_exif(image, image.size), None
        values = upright(values, stored.orientation)
        if values.shape[2] == 4:
            values, alpha = values[..., :3], values[..., 3]
        elif "transparency" in image.info:
            alpha = (values != image.info["transparency"]).any(2) * np.uint8(255)
        if image.mode == "I" and image.format == "PPM":
            values = values.astype(np.uint16)
        self.size = values.shape[1], values.shape[0]
        self._page = Page.of_array(
            values,
            is_colour=values.shape[2] == 3,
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


def _is_deep_colour(image: Image.Image) -> bool:
    arguments = image.tile[0].args if getattr(image, "tile", None) else None  # type: ignore[attr-defined]
    if image.format == "PPM":
        return isinstance(arguments, tuple) and arguments[0] == "RGB" and arguments[-1] > 255
    return image.format == "PNG" and bool(_DEEP_COLOUR.fullmatch(str(arguments)))
