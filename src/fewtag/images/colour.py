"""From Pillow's 8-bit modes and any colour profile to 8-bit sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

_NEARLY_WHITE = 235
_GREY = (128, 128, 128)


def flatten(image: Image.Image) -> Image.Image:
    """No transparency, in mode L, RGB or CMYK."""
    if image.has_transparency_data:
        return _laid_on(image, (255, 255, 255))
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def reveal(image: Image.Image) -> Image.Image | None:
    """A flat image that shows what `flatten` would leave blank; else None."""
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
