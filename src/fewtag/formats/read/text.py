"""A user's file as bytes and as text, within a stated size."""

import re
from pathlib import Path

import charset_normalizer

from fewtag.core.errors import InputError
from fewtag.core.text import NOT_WESTERN
from fewtag.formats.read.refusals import quoted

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
    """Text from UTF-8, and else from the encoding named or, without one, UTF-16 or cp1252."""
    # The library takes a byte-order mark off by itself, and has no name for that.
    others = [re.sub("(?i)[-_]sig$", "", encoding)] if encoding else ["utf_16", "cp1252"]
    # The library's plausibility threshold is off, since it rejects paths, ids and symbols.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", *others], threshold=float("inf"), preemptive_behaviour=False
    )
    if not matches:
        expected = encoding or "UTF-8, UTF-16 or cp1252"
        raise InputError(f"this is not text in {expected}; name its encoding with --encoding")
    # The shortest decoding wins, which prefers a valid multi-byte encoding.
    best = min(matches, key=lambda match: (len(str(match)), match.encoding == "utf_8"))
    text = str(best)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} holds a NUL byte: this is not text, or it needs --encoding")
    if not encoding and best.encoding == "cp1252" and (odd := NOT_WESTERN.search(text)):
        start = text.rfind("\n", 0, odd.start()) + 1
        line, shown = text.count("\n", 0, start) + 1, text[start:].splitlines()[0]
        raise InputError(
            f"it is not all UTF-8, and in cp1252 line {line} reads {quoted(shown)}; save it as "
            "UTF-8, or name its encoding with --encoding, such as cp1251, gbk or shift_jis"
        )
    return text
