"""Where the cache lives, and how a file is replaced without ever being half-written."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from fewtag.core.file_attributes import replace_keeping_attributes


def cache_folder() -> Path:
    """`FEWTAG_CACHE`, or the platform's cache folder; created if need be."""
    folder = Path(os.environ.get("FEWTAG_CACHE") or platformdirs.user_cache_dir("fewtag"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to; it becomes `path` if the block succeeds."""
    draft = path.with_name(f".fewtag-{secrets.token_hex(6)}.part")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            replace_keeping_attributes(draft, path)
        else:
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
