"""How large an image may be, and how long it may take to decode."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from PIL import Image

from fewtag.core.errors import UnreadableImageError

MAX_FILE_BYTES = 2_000_000_000
"""Of an ordinary picture, which is read whole. A stack is read a page at a time."""
MAX_PIXELS = 250_000_000
"""Pixels held in memory at once, about 1 GB. A JPEG decoded at an eighth counts a 64th."""

MAX_PAGE_BYTES = 1_000_000_000
"""The samples of one image of a stack, with all the bands that are stored in it."""
MAX_STACK_BYTES = 20_000_000_000
MAX_PAGES = 10_000
MAX_BANDS = 1_000
MAX_PLANES = 100_000
"""The images in a TIFF, where each channel of each page can be one."""

MAX_SCANS = 500
"""Of a progressive JPEG. Encoders write about ten, and each costs a pass over the whole image."""
MAX_DECODING_SECONDS = 60
"""For a picture, a page or a frame."""

watch: Callable[[str], AbstractContextManager[object]] = nullcontext
"""Surrounds the decoding of a named file. A process that can be stopped puts its timer here."""

# Pillow's own guard is process-wide and would refuse a 200-megapixel TIFF before ours is asked.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

TOO_MANY_PIXELS = f"too large: more than {MAX_PIXELS // 10**6} megapixels to decode"


def check_pixels(size: tuple[int, int]) -> None:
    """Refuse, before any memory is taken, to decode an image of that width and height."""
    if size[0] * size[1] > MAX_PIXELS:
        raise UnreadableImageError(f"{TOO_MANY_PIXELS} ({size[0]} x {size[1]})")


def check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise UnreadableImageError(f"too large: more than {most:,} {things} ({count:,})")


def check_page(size: int) -> None:
    _check_bytes(size, MAX_PAGE_BYTES, "one page")


def check_stack(size: int) -> None:
    _check_bytes(size, MAX_STACK_BYTES, "all pages")


def _check_bytes(size: int, most: int, where: str) -> None:
    if size > most:
        raise UnreadableImageError(
            f"too large: more than {most / 1e9:g} GB of samples in {where} ({size / 1e9:.1f} GB)"
        )
