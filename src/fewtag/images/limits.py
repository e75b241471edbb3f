"""How large an image may be, and how long it may take to decode."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from PIL import Image

from fewtag.core.errors import UnreadableImageError

MAX_FILE_BYTES = 2_000_000_000
MAX_PIXELS = 250_000_000
"""Pixels held in memory at once, about 1 GB. A JPEG decoded at an eighth counts a 64th."""

MAX_SCANS = 500
"""Of a progressive JPEG. Encoders write about ten, and each costs a pass over the whole image."""
MAX_DECODING_SECONDS = 60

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
