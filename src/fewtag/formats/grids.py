"""From delimited text or a sheet to a header and numbered rows of cells."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.formats import headings

MAX_ROWS_ABOVE_HEADER = 100
_HEAD_CHARACTERS = 2**21
_DELIMITERS = ",;\t|"
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)', re.I)

Rows = Iterator[tuple[int, list[str]]]


class Header(NamedTuple):
    """A row that may be the header; of two, the greater is the likelier."""

    evidence: int
    width: int
    number: int
    cells: list[str]


class Grid(NamedTuple):
    """A table with its header found. Rows are numbered as a spreadsheet shows them."""

    header: Header
    all_rows: Callable[[], Rows]
    sheet: str = ""

    def rows(self) -> Rows:
        """The rows below the header, except empty ones and repeats of the header."""
        for number, cells in self.all_rows():
            if number > self.header.number and cells != self.header.cells and _filled(cells):
                yield number, cells

    def place(self, number: int) -> str:
        return f"sheet {self.sheet}, row {number}" if self.sheet else f"row {number}"


def grid_from_text(text: str) -> Grid:
    """The table in CSV or TSV text, whose delimiter is the one that gives the best header."""
    declared = _DECLARED_DELIMITER.match(text)
    options = []
    for delimiter in declared[1] if declared else _DELIMITERS:
        with suppress(InputError):
            if header := find_header(_parse(text[:_HEAD_CHARACTERS], delimiter, strict=False)):
                options.append((header, delimiter))
    if not options:
        raise no_header_error()
    header, delimiter = max(options, key=lambda option: option[0][:2])
    return Grid(header, partial(_parse, text, delimiter, strict=True))


def find_header(rows: Iterable[tuple[int, list[str]]]) -> Header | None:
    """The header, by the names in it or else by lying just above the first image's row."""
    head = list(islice((row for row in rows if _filled(row[1])), MAX_ROWS_ABOVE_HEADER + 1))
    best = above = None
    for number, cells in head:
        names = {headings.unnumbered(headings.heading(cell)) for cell in cells}
        width = sum(bool(cell.strip()) for cell in cells)
        if len(cells) > 1 and any(map(headings.is_image_name, cells)) and (best or width > 1):
            if best or above:
                return best or above
            return Header(1, width, number - 1, _invented_header(cells))
        if width > 1:
            above = Header(1, width, number, cells)
            if not names.isdisjoint(headings.PATH + headings.VAGUE_PATH):
                evidence = 2 + (not names.isdisjoint(headings.TAGS + headings.VAGUE_TAGS))
                if best is None or (evidence, width) > best[:2]:
                    best = Header(evidence, width, number, cells)
    return best


def no_header_error() -> InputError:
    return InputError(
        "no table of labels found: it needs a header with a column of images "
        "(path, file, filename or image) and a column of tags (tags, keywords, labels or species)"
    )


def _invented_header(cells: list[str]) -> list[str]:
    """A table that starts without a header is a path and then its tags."""
    if not headings.is_image_name(cells[0]):
        return [""] * len(cells)
    return ["path", ""]


def _parse(text: str, delimiter: str, *, strict: bool) -> Rows:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"row {number + 1}: a quotation mark is not closed, or has text after it ({error})"
        ) from error


def _filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))
