"""From any of Pillow's modes and any colour profile to 8-bit sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_NEARLY_WHITE = 235
_GREY = (128, 128, 128)


def flatten(image: Image.Image) -> Image.Image:
    """8 bits a channel and no transparency, in mode L, RGB or CMYK."""
    if image.mode[0] in "IF":
        return _scale_deep_grey(image)
    if image.has_transparency_data:
        return _laid_on(image, (255, 255, 255))
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def reveal(image: Image.Image, deep: np.ndarray | None = None) -> Image.Image | None:
    """A flat image that shows what `flatten` would leave nearly black or blank; else None.

    `deep` holds the 16-bit values of a colour image, of which Pillow keeps only 8.
    """
    if deep is not None or image.mode[0] == "I":
        values = np.asarray(image).clip(0) if deep is None else deep
        used = int(values.max()).bit_length()
        depth = next((depth for depth in _SENSOR_DEPTHS if depth >= used), 16)
        if not used or depth == 16:
            return None
        shown = (values >> (depth - 8)).astype(np.uint8)
        if deep is None and "transparency" in image.info:
            shown[values == image.info["transparency"]] = 255
        return Image.fromarray(shown)
    if image.has_transparency_data and _is_white_artwork(image):
        return _laid_on(image, _GREY)
    return None


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """A flattened image in sRGB. With no usable profile, its numbers are taken as they are."""
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _laid_on(image: Image.Image, colour: tuple[int, int, int]) -> Image.Image:
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    ground = Image.new("RGB", image.size, colour)
    ground.paste(layer, mask=layer)
    return ground


def _is_white_artwork(image: Image.Image) -> bool:
    """Whether a fiftieth of it is transparent, and a quarter of what shows is nearly white."""
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    alpha = layer.getchannel("A")
    opacity = np.dot(alpha.histogram(), np.arange(256))
    if not 0 < opacity < 0.98 * 255 * image.width * image.height:
        return False
    is_white = layer.convert("L").point(lambda level: 255 * (level >= _NEARLY_WHITE))
    return 4 * np.dot(alpha.histogram(is_white), np.arange(256)) >= opacity


def _scale_deep_grey(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    if image.mode == "F":
        # Floats have no fixed white: 1 by custom, or else the brightest value.
        values = np.nan_to_num(values, posinf=0, neginf=0).clip(0)
        grey = np.rint(values * (255 / max(values.max(), 1))).astype(np.uint8)
    else:
        spare_bits = max(int(values.max()).bit_length(), 16) - 8
        grey = (values.clip(0) >> spare_bits).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where there is nothing to convert, or the profile is damaged or for another mode."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
