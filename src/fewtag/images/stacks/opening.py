"""Telling a stack from an ordinary picture, and opening it with the reader that suits its bytes."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.images import jpeg, kinds
from fewtag.images.decode import decoding, read_file
from fewtag.images.stacks import arrays, pdf
from fewtag.images.stacks.base import Stack
from fewtag.images.stacks.dicom import DicomStack

Source: TypeAlias = Path | bytes | Image.Image | np.ndarray

_READ_AT_ONCE = 16_000_000
_HEAD = 1024
_NEVER_STACKS = kinds.JPEG | kinds.RAW | kinds.HEIF | kinds.CLIPS


def in_memory(source: Source) -> Source:
    """A small file's bytes, so that it is read only once. A large one may be a stack, and stays."""
    if not isinstance(source, Path):
        return source
    if may_be_stack(source.name):
        with suppress(OSError):
            if source.stat().st_size > _READ_AT_ONCE:
                return source
    return read_file(source)


@contextmanager
def open_stack(source: Source, name: str) -> Iterator[Stack | None]:
    """None for an ordinary picture, which `decode` reads. Its pages are read under `decoding`."""
    if isinstance(source, bytes) and (not source or source.startswith(jpeg.SIGNATURE)):
        yield None
        return
    with ExitStack() as opened:
        with decoding(name):
            if isinstance(source, np.ndarray):
                stack: Stack | None = arrays.ArrayStack(source)
            elif isinstance(source, Image.Image):
                stack = arrays.open_stack(source)
            else:
                stack = _open_file(opened.enter_context(_as_file(source)), name, opened)
        yield stack


def may_be_stack(name: str) -> bool:
    return kinds.extension(name) not in _NEVER_STACKS


def _as_file(source: Path | bytes) -> IO[bytes]:
    try:
        return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    except OSError as error:
        raise UnreadableImageError(f"cannot be read: {error.strerror}") from None


def _open_file(file: IO[bytes], name: str, opened: ExitStack) -> Stack | None:
    head, extension = file.read(_HEAD), kinds.extension(name)
    file.seek(0)
    if extension in kinds.RAW or head.startswith(jpeg.SIGNATURE):
        return None
    # A DICOM file may begin as a TIFF does. Old ones lack the mark, and begin with group 2 or 8.
    if kinds.has_dicom_mark(head) or (extension in kinds.DICOM and {*head[:2]} in ({0, 2}, {0, 8})):
        return DicomStack(file)
    if head.startswith(kinds.TIFF_SIGNATURES):
        from fewtag.images.stacks import tiff  # tifffile would slow every worker's start.

        return tiff.open_stack(file)
    if head.startswith(b"%PDF-") or (extension == "pdf" and b"%PDF-" in head):
        return opened.enter_context(pdf.open_stack(file))
    return arrays.open_stack(file)
