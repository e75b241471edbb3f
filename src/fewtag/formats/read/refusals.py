"""Errors in label files: a bad row is listed and skipped, and a bad file is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewtag.core.errors import InputError


class RowError(Exception):
    """One row or record cannot be used. The message is the reason."""


class MissingColumnError(InputError):
    """`--columns` names a heading that the table lacks."""


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put the file's name before the message of any InputError raised in the block."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def quoted(value: object) -> str:
    """A user's value for a message: on one line, and short."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"
