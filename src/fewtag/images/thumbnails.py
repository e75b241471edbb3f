"""Small pictures to show to people."""

import io
from pathlib import Path

from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import Box
from fewtag.images.decode import Picture
from fewtag.images.pictures import read_picture

_QUALITY = 84


def thumbnail(path: Path, side: int, box: Box | None = None, time: float = 0) -> bytes:
    """An upright sRGB JPEG of the image, or of a box in it, at most `side` wide and high.

    Of a clip, it shows the frame at `time`, in seconds.
    """
    # The decoder is told the shorter side, which in a photograph is about two thirds of the longer.
    picture = read_picture(path, side * 2 // 3, [box] if box else [], time)
    return thumbnail_of(picture, side, box)


def thumbnail_of(picture: Picture, side: int, box: Box | None = None) -> bytes:
    image = picture.crop(box) if box else picture.image
    if image is None:
        raise UnreadableImageError("the box lies outside the image")
    image.thumbnail((side, side), Image.Resampling.BICUBIC)
    output = io.BytesIO()
    image.save(output, "JPEG", quality=_QUALITY)
    return output.getvalue()
