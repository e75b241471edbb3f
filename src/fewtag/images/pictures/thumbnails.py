"""Small pictures to show to people."""

import io

from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import Box
from fewtag.images.pictures import read_picture
from fewtag.images.rendering import AS_EACH_FILE_IS, Rendering
from fewtag.images.stacks.opening import Source

_QUALITY = 84


def thumbnail(
    source: Source,
    side: int,
    box: Box | None = None,
    time: float = 0,
    rendering: Rendering = AS_EACH_FILE_IS,
    name: str = "",
) -> bytes:
    """An upright sRGB JPEG of the image, or of a box in it, at most `side` wide and high.

    The other arguments are those of `read_picture`.
    """
    # The decoder is told the shorter side, which in a photograph is about two thirds of the longer.
    picture = read_picture(source, side * 2 // 3, [box] if box else [], time, rendering, name)
    image = picture.crop(box) if box else picture.image
    if image is None:
        raise UnreadableImageError("the box lies outside the image")
    image.thumbnail((side, side), Image.Resampling.BICUBIC)
    output = io.BytesIO()
    image.save(output, "JPEG", quality=_QUALITY)
    return output.getvalue()
