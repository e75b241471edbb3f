"""One picture of any file: a photo, a frame of a clip, or a page of a stack."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from fewtag.core.records import Box
from fewtag.images import kinds
from fewtag.images.decode import Picture, decode, read_file, side_needed
from fewtag.images.rendering import AS_EACH_FILE_IS, ORDINARY_TIFF, Rendering
from fewtag.images.stacks.describing import measure
from fewtag.images.stacks.drawing import as_colours, cover_page, draw_page
from fewtag.images.stacks.opening import Source, in_memory, open_stack
from fewtag.images.video import frame_at


def read_picture(
    source: Source,
    side: int,
    boxes: Sequence[Box] = (),
    time: float = 0,
    rendering: Rendering = AS_EACH_FILE_IS,
    name: str = "",
) -> Picture:
    """As the encoder sees it. `time` is the second of a clip, or the page of a stack.

    Only an ordinary picture comes with its identity. `name` is that of a source that is no path.
    """
    name = source.name if isinstance(source, Path) else name
    if isinstance(source, Path) and kinds.is_clip(name):
        return Picture(*frame_at(source, time, frame_side(side, boxes)), b"")
    with open_stack(source := in_memory(source), name) as stack:
        if stack is None:
            return read_ordinary(source, name, side, boxes, rendering)[0]
        description, side = measure(stack, name), side_needed(stack.size, side, boxes)
        page = min(int(time), stack.pages) or cover_page(description.kind, stack.pages)
        image = draw_page(stack, name, description, rendering, page, side)
        return Picture(image, stack.size, b"")


def read_ordinary(
    source: Source, name: str, side: int, boxes: Sequence[Box], rendering: Rendering
) -> tuple[Picture, str]:
    """The picture of a file that is no stack, and its kind. Chosen bands apply only to a TIFF."""
    data = read_file(source) if isinstance(source, Path) else source
    assert isinstance(data, bytes | Image.Image)
    picture = decode(data, name, side, boxes)
    is_tiff = isinstance(data, bytes) and data.startswith(kinds.TIFF_SIGNATURES)
    if not is_tiff or kinds.extension(name) in kinds.RAW:
        return picture, ""
    if (bands := rendering.bands_of(ORDINARY_TIFF)) != (1, 2, 3):
        image = as_colours([picture.image.getchannel(band - 1) for band in bands])
        picture = replace(picture, image=image.convert("RGB"))
    return picture, str(ORDINARY_TIFF)


def upright_size(path: Path) -> tuple[int, int]:
    """The `size` of its picture. Of a JPEG or a stack, only the header is read."""
    with suppress(Exception), JpegImageFile(path) as image:
        is_turned = 5 <= image.getexif().get(ExifTags.Base.Orientation, 1) <= 8
        return image.size[::-1] if is_turned else image.size
    with open_stack(path, path.name) as stack:
        return stack.size if stack else read_picture(path, 1).size


def frame_side(side: int, boxes: Sequence[Box]) -> int:
    """As for photos, the last halving is left to the encoder's filter. Boxes need every pixel."""
    return sys.maxsize if boxes else 2 * side
