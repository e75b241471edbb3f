"""From the images that a program holds, in any form, to tasks for the code that reads files."""

import io
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from fewtag.core.errors import InputError
from fewtag.images.kinds import is_clip
from fewtag.images.limits import check_pixels
from fewtag.images.rendering import AS_EACH_FILE_IS, Rendering
from fewtag.images.stacks.base import Page
from fewtag.index.reading import FileTask

_CHANNELS = (1, 3, 4)
# MP4 and QuickTime, AVI, Matroska, ASF, and transport streams.
_CLIP_START = re.compile(
    rb"....ftyp(?:iso|mp4|qt|M4V|3g|avc1|dash|XAVC)|RIFF....AVI |\x1aE\xdf\xa3|0&\xb2u"
    rb"|(?:G.{187}){4}|(?:....G.{187}){4}",
    re.DOTALL,
)
_loading = threading.Lock()
"""Pillow decodes on first use, which two threads must not do to one image at once."""


def as_many(images: Any) -> tuple[Iterable[Any], bool]:
    """The images, still unread, and whether one was given alone."""
    if nw.dependencies.is_into_dataframe(images):
        frame = nw.from_native(images, eager_only=True)
        if len(frame.columns) != 1:
            raise InputError(f"the table has {len(frame.columns)} columns: give that of the images")
        return next(frame.iter_columns()).to_list(), False
    if getattr(images, "ndim", 1) > 1:
        array = np.asarray(images)
        if array.dtype.kind in "OU":
            if array.size != len(array):
                raise InputError(f"an array of shape {array.shape} is no column of images")
            return array.ravel(), False
        # A first axis of 3 or 4 could be channels, or as many grey images. `_pixels` refuses it.
        alone = array.ndim == 2 or (
            array.ndim == 3 and (array.shape[2] in _CHANNELS or len(array) in _CHANNELS[1:])
        )
        return [array] if alone else array, alone
    alone = not isinstance(images, Iterable) or hasattr(images, "read")
    alone |= isinstance(images, str | bytes | bytearray | memoryview | Mapping)
    return [images] if alone else images, alone


def as_tasks(images: Iterable[Any], rendering: Rendering = AS_EACH_FILE_IS) -> Iterator[FileTask]:
    """A task for each image. One that has no path is named by its place, as `images[3]`."""
    for number, image in enumerate(images):
        name = f"images[{number}]"
        if isinstance(image, Mapping) and {"bytes", "path"} & image.keys():
            # As Hugging Face's datasets hold an image that they have not decoded.
            name = image.get("path") or name
            image = image.get("bytes") or image.get("path")
        if isinstance(image, str | os.PathLike):
            yield FileTask(os.fsdecode(image), (None,))
            continue
        if (file := getattr(image, "filename", getattr(image, "name", ""))) and isinstance(
            file, str
        ):
            name = file
        yield FileTask(name, (None,), content=_content(image, name, rendering))


@contextmanager
def clip_on_disk(task: FileTask) -> Iterator[FileTask]:
    """The task, with a clip's bytes in a temporary file, as a clip is read in several passes."""
    data = task.content
    if not (isinstance(data, bytes) and (is_clip(task.path) or _CLIP_START.match(data))):
        yield task
        return
    with TemporaryDirectory() as folder:
        (path := Path(folder, "clip.mp4")).write_bytes(data)
        yield FileTask(str(path), task.boxes)


def _content(image: Any, name: str, rendering: Rendering) -> bytes | Image.Image | np.ndarray:
    if isinstance(image, Image.Image):
        return _opened(image, name)
    if isinstance(image, io.BytesIO):
        return image.getvalue()
    if hasattr(image, "read") and not isinstance(image, io.TextIOBase):
        image = image.read()
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if hasattr(image, "__array__") and np.ndim(image):
        array = np.asarray(image)
        return array if _is_samples(array, rendering) else _pixels(array, name)
    raise InputError(
        f"{name}: {type(image).__name__} is no image; give a path, bytes, a PIL image or an array"
    )


def _opened(image: Image.Image, name: str) -> bytes | Image.Image:
    try:
        with _loading:
            # A JPEG that is still undecoded is read as its file would be, at a reduced size.
            if isinstance(image, JpegImageFile) and image.tile and image.fp and not image.tell():
                image.fp.seek(0)
                return image.fp.read()
            check_pixels(image.size)
            image.load()
    except Exception as error:  # Decoders fail on damaged files with errors of every type.
        raise InputError(f"{name}: cannot be read: {str(error) or 'its file is closed'}") from error
    return image


def _is_samples(array: np.ndarray, rendering: Rendering) -> bool:
    """Whether it is to be shown as a TIFF of it would be, rather than as an 8-bit picture."""
    if not (array.ndim in (2, 3) and array.size and array.dtype.kind in "uif"):
        return False
    kind = Page.of_array(array).kind
    if str(kind) in rendering.windows or 0 < max(rendering.bands, default=0) <= kind.bands > 3:
        return True
    is_deep = array.dtype == np.uint16 or (kind.is_deep and rendering.window is not None)
    return is_deep and kind.bands <= max(_CHANNELS)


def _pixels(array: np.ndarray, name: str) -> Image.Image:
    """Floats run to 1 or to 255, and integers to 255."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    is_shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in _CHANNELS)
    if not (is_shaped and array.size and array.dtype.kind in "buif"):
        raise InputError(
            f"{name}: an image is numbers of shape (height, width) or (height, width, 3 or 4), "
            f"with the channels last, and this is {array.dtype} of shape {array.shape}"
        )
    if array.dtype != np.uint8:
        low, high = array.min(), array.max()
        if not 0 <= low <= high <= 255:
            raise InputError(
                f"{name}: pixels run from 0 to 1 or to 255, and these from {low:g} to {high:g}; "
                "other values need a window"
            )
        array = np.rint(array * 255.0 if array.dtype.kind in "bf" and high <= 1 else array)
    return Image.fromarray(np.ascontiguousarray(array, np.uint8))
