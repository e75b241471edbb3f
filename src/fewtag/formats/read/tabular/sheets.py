"""From delimited text or a sheet to a header and numbered rows of cells."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from math import inf
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import cell_text

MAX_ROWS_ABOVE_HEADER = 100
_HEAD_CHARACTERS = 2**21
_TOTALS = {"total", "totals", "grand total", "sum"}
_TYPES = {"[t]", "[f]"}
"""EcoTaxa's tables mark each column as text or number, in a row below the header."""
_DELIMITERS = ",;\t|"
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)', re.I)
_OPENED_AS_ONE_COLUMN = re.compile(r"path,(xmin,ymin,xmax,ymax,)?tags;+[\r\n]")
_NAME_AND_REST = re.compile(rf"\s*[^\s,;|]+{headings.EXTENSION} +[^\s,;|]", re.I)
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")

Rows = Iterator[tuple[int, list[str]]]


class Header(NamedTuple):
    """A row that may be the header; of two, the greater is the likelier."""

    evidence: int
    """0 for a table without a header, 1 by position, 2 and 3 by the usual names, 4 by the
    headings that the user named."""
    width: int
    number: int
    cells: list[str]


class Sheet(NamedTuple):
    """A table with its header found. Rows are numbered as a spreadsheet shows them."""

    header: Header
    all_rows: Callable[[], Rows]
    name: str = ""
    places: Callable[[int], str] = "row {}".format
    """Says where a row lies, from its number."""

    def rows(self) -> Rows:
        """The rows below the header, except empty ones, totals and repeats of the header."""
        for number, cells in self.all_rows():
            if number > self.header.number and cells != self.header.cells and _is_data(cells):
                yield number, cells

    def records(self) -> Iterator[tuple[str, defaultdict[str, str]]]:
        """Each row's place, and its cells by `heading`. R writes NA for an empty cell."""
        names = [headings.heading(cell) for cell in self.header.cells]
        for number, cells in self.rows():
            values = ("" if cell.strip() == "NA" else cell.strip() for cell in cells)
            yield self.place(number), defaultdict(str, zip(names, values, strict=False))

    def place(self, number: int) -> str:
        return f"sheet {self.name}, row {number}" if self.name else self.places(number)


def sheet_from_rows(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    places: Callable[[int], str] = "row {}".format,
) -> Sheet:
    """A table that is in memory already. Its first row of data is number 1."""
    titles = list(map(cell_text, header))
    cells = [list(map(cell_text, row)) for row in rows]
    return Sheet(Header(3, len(titles), 0, titles), partial(enumerate, cells, 1), "", places)


def sheet_from_text(text: str, named: Iterable[str] = ()) -> Sheet:
    """The table in CSV or TSV text, whose delimiter is the one that gives the best header.

    `named` are headings that the user says it has.
    """
    if _OPENED_AS_ONE_COLUMN.match(text):
        _, cells = next(_unfold_first_column(text))
        return Sheet(Header(3, len(cells), 1, cells), partial(_unfold_first_column, text))
    declared = _DECLARED_DELIMITER.match(text)
    options = []
    for delimiter in declared[1] if declared else _DELIMITERS:
        if header := find_header(_head(text, delimiter), named):
            options.append((header, delimiter))
    # Split at their own separator, an image's tags can look like a header: `cat;image;label`.
    start = min((_start_of_images(text, *option) for option in options), default=inf)
    options = [option for option in options if option[0].number < start]
    if spaced := _sheet_from_spaces(text, max(options)[0] if options else None):
        return spaced
    if not options:
        raise no_header_error()
    header, delimiter = max(options, key=lambda option: option[0][:2])
    return Sheet(header, partial(_parse, text, delimiter, strict=True))


def find_header(rows: Iterable[tuple[int, list[str]]], named: Iterable[str] = ()) -> Header | None:
    """The header, by the names in it or else by lying just above the first image's row."""
    head = list(islice((row for row in rows if _is_data(row[1])), MAX_ROWS_ABOVE_HEADER + 1))
    wanted = {headings.heading(title) for title in named if not title.isdecimal()} - {""}
    for number, cells in head if wanted else ():
        if len(cells) > 1 and not wanted.isdisjoint(map(headings.heading, cells)):
            return Header(4, len(cells), number, cells)
    best = above = None
    for number, cells in head:
        names = {headings.unnumbered(headings.heading(cell)) for cell in cells}
        width = sum(bool(cell.strip()) for cell in cells)
        if len(cells) > 1 and any(map(headings.is_image_name, cells)) and (best or width > 1):
            if best or above:
                return best or above
            return Header(0, width, number - 1, _invented_header(cells))
        if width > 1 or (len(cells) == 2 and cells[1].strip()):  # pandas leaves its index unnamed
            above = Header(1, width, number, cells)
            if not names.isdisjoint(headings.PATH + headings.VAGUE_PATH):
                evidence = 2 + (not names.isdisjoint(headings.TAGS + headings.VAGUE_TAGS))
                if best is None or (evidence, width) > best[:2]:
                    best = Header(evidence, width, number, cells)
    return best


def no_header_error() -> InputError:
    return InputError(
        "no table of labels found: it needs a header with a column of images "
        "(path, file, filename or image) and a column of tags (tags, keywords, labels or species); "
        "--columns path=HEADING,tags=HEADING names others, by heading or by number"
    )


def _start_of_images(text: str, header: Header, delimiter: str) -> float:
    """The number of the first image's row, if the header is known by its names."""
    rows = islice(_head(text, delimiter), header.number, header.number + MAX_ROWS_ABOVE_HEADER)
    found = (number for number, cells in rows if any(map(headings.is_image_name, cells)))
    return next(found, inf) if header.evidence > 1 else inf


def _sheet_from_spaces(text: str, other: Header | None) -> Sheet | None:
    """A list whose lines are an image, a space and the rest, as in ImageNet's and CelebA's."""
    head = [line for line in text[:_HEAD_CHARACTERS].splitlines()[:20] if line.strip()]
    first = next((n for n, line in enumerate(head[:3]) if _NAME_AND_REST.match(line)), None)
    if (
        first is None
        or (other and other.evidence)
        or not all(map(_NAME_AND_REST.match, head[first:]))
    ):
        return None
    titles, width = head[first - 1].split() if first else [], len(head[first].split())

    def rows() -> Rows:
        for number, line in enumerate(text.splitlines(), 1):
            if _NAME_AND_REST.match(line) or number > len(head):
                yield number, line.split(maxsplit=-1 if has_header or has_columns else 1)

    has_header = width - 1 <= len(titles) <= width and not titles[0].isdecimal()
    titles = ["path", *titles][-width:] if has_header else ["path", ""]
    # A number beside words, in the same place on every line, is a column and no part of a tag.
    places = zip(*(line.split()[1:] for line in head[first:]), strict=False)
    if has_columns := len({all(map(_NUMBER.fullmatch, words)) for words in places}) == 2:
        titles += [""] * (width - len(titles))
    return Sheet(Header(int(has_header), len(titles), 0, titles), rows)


def _invented_header(cells: list[str]) -> list[str]:
    """A table that starts without a header is a path and then its tags."""
    return ["path" if headings.is_image_name(cells[0]) else ""] + [""] * (len(cells) - 1)


def _unfold_first_column(text: str) -> Rows:
    """An Excel set to semicolons shows each line of next.csv in column A; people type in B."""
    for number, cells in _parse(text, ";", strict=True):
        first = " ".join(cells[0].splitlines()) if cells else ""
        yield number, next(csv.reader([first])) + cells[1:]


def _head(text: str, delimiter: str) -> Rows:
    """The first rows, as far as they parse with a delimiter that may be the wrong one."""
    with suppress(InputError):
        yield from _parse(text[:_HEAD_CHARACTERS], delimiter, strict=False)


def _parse(text: str, delimiter: str, *, strict: bool) -> Rows:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        cause = "a quotation mark is not closed, or has text after it"
        if "limit" in str(error):
            cause = f"a cell is longer than {csv.field_size_limit():,} characters, or {cause}"
        raise InputError(f"row {number + 1}: {cause}") from error


def _is_data(cells: list[str]) -> bool:
    first = cells[0].strip(" :") if cells else ""
    if first.casefold() in _TOTALS or first in _TYPES:
        return any(map(headings.is_image_name, cells))
    return first[:1].isalnum() or _filled(cells)


def _filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))
