"""A user's file as bytes and as text, within a stated size."""

import re
from pathlib import Path

import charset_normalizer

from fewtag.core.errors import InputError

MAX_FILE_BYTES = 2**30


def read_bytes(path: Path) -> bytes:
    """The whole file. Raises InputError if it is missing, unreadable or too large."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_large_error()
        with path.open("rb") as file:
            # A pipe or a device has no size, and may never end.
            data = file.read(None if path.is_file() else MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        raise too_large_error()
    return data


def too_large_error() -> InputError:
    return InputError(f"its content is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Text from UTF-8, UTF-16 or cp1252, or from the encoding named."""
    # The library takes a byte-order mark off by itself, and has no name for that.
    encodings = (
        [re.sub("(?i)[-_]sig$", "", encoding)] if encoding else ["utf_8", "utf_16", "cp1252"]
    )
    # The library's plausibility threshold is off, since it rejects paths, ids and symbols.
    # The shortest decoding wins, which prefers a valid multi-byte encoding.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False
    )
    if not matches:
        expected = encoding or "UTF-8, UTF-16 or cp1252"
        raise InputError(f"this is not text in {expected}; name its encoding with --encoding")
    text = min(map(str, matches), key=len)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} holds a NUL byte: this is not text, or it needs --encoding")
    return text
