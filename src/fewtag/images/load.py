"""From a file's bytes to its pixels as stored, with the library that suits what the bytes are."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from PIL import ExifTags, Image

from fewtag.core.errors import UnreadableImageError, needs_extra
from fewtag.images import jpeg, kinds
from fewtag.images.limits import check_pixels

# Not every format that Pillow knows: some of those run other programs.
_PILLOW_FORMATS = ("PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_HEIF_TURN = re.compile(rb"\x00\x00\x00\x09(?:irot[\x01-\x03]|imir)")
_ORIENTATION_OF_RAW_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_SMALLEST_USEFUL_PREVIEW = 224


@dataclass(frozen=True, slots=True)
class Stored:
    """An image before it is turned upright, in the file's own colours."""

    image: Image.Image
    size: tuple[int, int]
    """The full width and height; `image` may be smaller."""
    orientation: int
    """The EXIF orientation that is still to be applied."""


def load(data: bytes | Image.Image, name: str, side: int) -> Stored:
    """Decode, at a reduced size where the format allows one with a shorter side of `side`."""
    if isinstance(data, Image.Image):
        check_pixels(data.size)
        image = data.copy()  # It is the caller's, and later steps change its metadata.
        return with_exif(image, image.size)
    if data.startswith(jpeg.SIGNATURE):
        image, size = jpeg.load_jpeg(data, side)
        has_metadata = "exif" in image.info or "xmp" in image.info
        return with_exif(image, size) if has_metadata else Stored(image, size, 1)
    if kinds.extension(name) in kinds.RAW:
        return _load_raw(data, side)
    if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS and b"avif" not in data[12:40]:
        return _load_heif(data, side)
    try:
        image = Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)
    except Image.UnidentifiedImageError:
        reason = kinds.why_unread(name) or "not an image, or damaged at its start"
        raise UnreadableImageError(reason) from None
    if image.format == "TIFF" and ExifTags.Base.DNGVersion in image.getexif():
        return _load_raw(data, side)
    check_pixels(image.size)
    image.load()
    return with_exif(image, image.size)


def _load_heif(data: bytes, side: int) -> Stored:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise UnreadableImageError(needs_extra("Reading HEIC", "heif")) from None
    image = HeifImageFile(io.BytesIO(data))
    size = image.size
    # libheif applies the file's rotation box. EXIF repeats that turn, or else stands in for it.
    orientation = 1 if _HEIF_TURN.search(data) else image.info.get("original_orientation") or 1
    image.draft(None, (side, side))
    check_pixels(image.size)
    image.load()
    return replace(with_exif(image, size), orientation=orientation)


def _load_raw(data: bytes, side: int) -> Stored:
    try:
        import rawpy
    except ImportError:
        raise UnreadableImageError(needs_extra("Reading RAW", "raw")) from None
    with rawpy.imread(io.BytesIO(data)) as raw:
        sizes = raw.sizes
        try:
            thumbnail = raw.extract_thumb().data
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            image = None
        else:
            image = (
                jpeg.load_jpeg(thumbnail, side)[0]
                if isinstance(thumbnail, bytes)
                else Image.fromarray(thumbnail)
            )
        if image is None or min(image.size) < _SMALLEST_USEFUL_PREVIEW:
            check_pixels((sizes.raw_width, sizes.raw_height))
            image = Image.fromarray(
                raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
            )
    return Stored(image, (sizes.width, sizes.height), _ORIENTATION_OF_RAW_FLIP[sizes.flip & 7])


def with_exif(image: Image.Image, size: tuple[int, int]) -> Stored:
    orientation = 1
    # Damaged EXIF fails in many ways, and the pixels are good all the same.
    with suppress(Exception):
        orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return Stored(image, size, orientation)
