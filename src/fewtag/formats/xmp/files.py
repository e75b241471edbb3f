"""Sidecars on disk, and which files may be replaced."""

import os
import stat
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.files import replacing
from fewtag.formats.xmp.keyword_file import KeywordFile
from fewtag.formats.xmp.packet import Packet
from fewtag.images.blocks import MAX_BLOCK_BYTES


def read_sidecar(path: Path) -> KeywordFile:
    """Raises `InputError` with the reason."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("not a regular file")
        if status.st_size > MAX_BLOCK_BYTES:
            raise InputError(f"too large: more than {MAX_BLOCK_BYTES // 10**6} MB")
        return KeywordFile(Packet(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def save_sidecar(path: Path, data: bytes | None, *, dry_run: bool) -> None:
    """Replace the file in one step, or with None delete it. Raises `InputError` with the reason."""
    try:
        check_writable(path)
        if dry_run:
            return
        if data is None:
            path.unlink()
        else:
            with replacing(path) as draft:
                draft.write_bytes(data)
    except OSError as error:
        raise InputError(error.strerror) from None


def check_writable(path: Path) -> None:
    """Raises `InputError` with the reason."""
    if path.is_symlink():
        raise InputError("it is a link")
    for place, what in ((path.parent, "its folder"), (path, "it")):
        if place.exists() and _is_read_only(place):
            raise InputError(f"{what} is read-only")


def _is_read_only(path: Path) -> bool:
    """Renaming over a file ignores its permissions, and so does the superuser."""
    is_marked = not path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    # Windows sets the mark on folders that merely have an icon of their own.
    return not os.access(path, os.W_OK) or (is_marked and os.name != "nt")
