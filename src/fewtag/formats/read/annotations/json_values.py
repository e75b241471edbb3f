"""JSON from users: parsed within limits, and with every value checked before it is used."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from fewtag.core.errors import InputError
from fewtag.formats.read.refusals import RowError, quoted

Record = dict[str, Any]

_START = re.compile(r"""\s*(\{|\[\s*([\[\]{"]|$))""")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LINES_TO_TRY = 20


def is_json(text: str) -> bool:
    return _START.match(text) is not None


def is_json_lines(text: str) -> bool:
    """Whether there are several lines, and most of the first are objects by themselves."""
    lines = [line.rstrip() for _, line in islice(numbered_lines(text), _LINES_TO_TRY)]
    whole = sum(line.lstrip().startswith("{") and line.endswith("}") for line in lines)
    return len(lines) > 1 and not text.lstrip().startswith("[") and 2 * whole > len(lines)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Unlike `splitlines`, U+2028 in a tag ends no line."""
    lines = enumerate((match[0] for match in _LINE.finditer(text)), 1)
    return ((number, line) for number, line in lines if not line.isspace())


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise InputError(f"not valid JSON at {place}column {error.colno}: {error.msg}") from error
    except RecursionError:
        raise InputError("the JSON is nested more deeply than the limit") from None
    except ValueError as error:
        raise InputError("the JSON holds a number with thousands of digits") from error


def as_record(value: object, what: str) -> Record:
    if not isinstance(value, dict):
        raise RowError(f"{what} is {quoted(value)}, not an object")
    return value


def as_list(value: object, what: str) -> list[Any]:
    """A list; null and a missing key are an empty one."""
    if value is not None and not isinstance(value, list):
        raise RowError(f"{what} is {quoted(value)}, not a list")
    return value or []


def as_text(value: object, what: str) -> str:
    """Text, also from a number: a tag can be 2019, and an id is opaque."""
    if value is None:
        raise RowError(f"{what} is missing")
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise RowError(f"{what} is {quoted(value)}, not text")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # JSON can spell half a surrogate pair, which nothing downstream could store or print.
    return str(value).encode(errors="backslashreplace").decode()
