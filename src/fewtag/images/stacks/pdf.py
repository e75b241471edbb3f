"""A PDF's pages, drawn by PDFium."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import numpy as np

from fewtag.core.errors import UnreadableImageError, needs_extra
from fewtag.images import limits
from fewtag.images.stacks.base import Page, Stack

_PIXELS_PER_POINT = 150 / 72
"""A PDF has no pixels, so its size and its boxes are counted at 150 dots an inch."""
_LONGEST_SIDE = 4096
_pdfium = threading.RLock()
"""PDFium must not be called from two threads at once, even for different files."""


@contextmanager
def open_stack(file: IO[bytes]) -> Iterator[Stack]:
    try:
        import pypdfium2
    except ImportError:
        raise UnreadableImageError(needs_extra("Reading PDF", "pdf")) from None
    try:
        with _pdfium:
            document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        is_locked = "password" in str(error).lower()
        raise UnreadableImageError(
            "it is locked with a password" if is_locked else "not a PDF, damaged, or cut short"
        ) from None
    try:
        yield _PdfStack(document)
    finally:
        with _pdfium:
            document.close()


class _PdfStack(Stack):
    has_bands = False

    def __init__(self, document: Any) -> None:
        with _pdfium:
            self._document, self.pages = document, len(document)
            limits.check_count(self.pages, limits.MAX_PAGES, "pages")
            width, height = (
                max(round(x * _PIXELS_PER_POINT), 1) for x in document.get_page_size(0)
            )
        self.size = width, height

    def page(self, number: int, side: int) -> Page:
        with _pdfium, closing(self._document[number - 1]) as page:
            size = page.get_size()
            scale = min(side / min(size), _LONGEST_SIDE / max(size))
            with closing(page.render(scale, rev_byteorder=True)) as bitmap:
                return Page.of_array(np.array(bitmap.to_numpy()[..., :3]), is_colour=True)
