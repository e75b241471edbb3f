"""The CSV files that fewtag writes. Each is streamed, and replaces its path in one step."""

import codecs
import csv
import shutil
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from pathlib import Path
from types import SimpleNamespace
from typing import TextIO

import numpy as np

from fewtag.core.files import replacing
from fewtag.core.records import UNSURE, Answer, Box, TaggedItem
from fewtag.formats.read.tabular.cells import digest_cell, guard, join_tags

_NO_DIGESTS = repeat(None)


def write_tags(path: Path, items: Iterable[TaggedItem], *, regions: bool) -> None:
    """`path,tags`, with the tags joined by `;`."""
    rows = ((item.path, item.box, [join_tags(tag.name for tag in item.tags)]) for item in items)
    write_table(path, ["tags"], rows, regions=regions)


def tag_lines(items: Iterable[TaggedItem]) -> Iterator[str]:
    """The lines of such a file, without their ends. A cell ends in `(unsure)` if its item is."""
    yield _line([*_item_header(False), "tags"])
    for item in items:
        parts = join_tags(tag.name for tag in item.tags), UNSURE if item.unsure else ""
        yield _line([guard(item.path), ";".join(filter(None, parts))])


def write_scores(
    path: Path,
    tags: Sequence[str],
    chunks: Iterable[tuple[Sequence[tuple[str, Box | None]], np.ndarray]],
    *,
    regions: bool,
) -> None:
    """`path` and a column of probabilities for each tag, from (items, items x tags) chunks."""
    # Significant digits keep small probabilities in order; one format a row keeps it quick.
    numbers = ",%.6g" * len(tags) + "\n"
    with open_table(path) as file:
        file.write(_line([*_item_header(regions), *map(guard, tags)]) + "\n")
        for items, scores in chunks:
            for (name, box), row in zip(items, scores, strict=True):
                file.write(_line(_item_cells(name, box, regions)) + numbers % tuple(row.tolist()))


def write_suggestions(
    path: Path, items: Sequence[tuple[str, Box | None]], *, regions: bool
) -> None:
    """`path,tags` with the tags left empty, to be filled in."""
    write_table(path, ["tags"], ((name, box, [""]) for name, box in items), regions=regions)


def write_answers(
    path: Path,
    answers: Iterable[Answer],
    *,
    regions: bool,
    chosen: Container[tuple[str, Box | None]] = (),
    digests: Iterable[bytes | None] = _NO_DIGESTS,
) -> None:
    """One row for each yes and each no, which `read_labels` reads back as just those answers.

    `chosen` holds the items that a model picked for labelling, and `digests` each answer's picture.
    """
    rows = (
        (
            answer.path,
            answer.box,
            [
                *_answer_cells(answer),
                *map(_yes_or_no, (answer.random, answer.partial)),
                _yes_or_no((answer.path, answer.box) in chosen),
                digest_cell(digest),
            ],
        )
        for answer, digest in zip(answers, digests, strict=False)
    )
    columns = ["tag", "answer", "source", "random", "partial", "chosen", "digest"]
    write_table(path, columns, rows, regions=regions)


def write_suspects(
    path: Path,
    rows: Iterable[tuple[Answer, float]],
    *,
    regions: bool,
    digests: Iterable[bytes | None] = _NO_DIGESTS,
) -> None:
    """Answers with the chance that each is wrong; once corrected, the file reads as labels."""
    table = (
        (answer.path, answer.box, [*_answer_cells(answer), f"{chance:.3g}", digest_cell(digest)])
        for (answer, chance), digest in zip(rows, digests, strict=False)
    )
    write_table(path, ["tag", "answer", "source", "chance_wrong", "digest"], table, regions=regions)


def write_table(
    path: Path,
    columns: Sequence[str],
    rows: Iterable[tuple[str, Box | None, Sequence[str]]],
    *,
    regions: bool,
) -> None:
    """A table that starts with the item's columns. The other cells come guarded already."""
    with open_table(path) as file:
        file.write(_line([*_item_header(regions), *columns]) + "\n")
        for name, box, cells in rows:
            file.write(_line([*_item_cells(name, box, regions), *cells]) + "\n")


@contextmanager
def open_output(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file that becomes `path` when the block succeeds."""
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


@contextmanager
def open_table(path: Path) -> Iterator[TextIO]:
    """As `open_output`, with a byte-order mark unless all the text is ASCII.

    Without the mark, Excel takes UTF-8 for the system's code page, and garbles it.
    """
    with open_output(path) as file:
        yield file
    with path.open("rb") as written:
        is_ascii = all(block.isascii() for block in iter(partial(written.read, 2**20), b""))
    set_byte_order_mark(path, not is_ascii)


def set_byte_order_mark(path: Path, wanted: bool | None) -> None:
    """Add the mark to a UTF-8 file, or take it off. None leaves the file as it is."""
    with path.open("rb") as file:
        has_mark = file.read(3) == codecs.BOM_UTF8
    if wanted in (None, has_mark):
        return
    with replacing(path) as draft, draft.open("wb") as new, path.open("rb") as old:
        old.seek(3 if has_mark else 0)
        new.write(codecs.BOM_UTF8 if wanted else b"")
        shutil.copyfileobj(old, new)


def _line(cells: Iterable[object]) -> str:
    # The csv module quotes only the line ends that it writes itself, so let it write both.
    # `writerow` returns what `write` does, which here is the line itself.
    return csv.writer(SimpleNamespace(write=str), lineterminator="\r\n").writerow(cells)[:-2]


def _item_header(regions: bool) -> list[str]:
    return ["path", *Box._fields] if regions else ["path"]


def _item_cells(name: str, box: Box | None, regions: bool) -> list[object]:
    return [guard(name), *(box or [""] * 4)] if regions else [guard(name)]


def _answer_cells(answer: Answer) -> list[str]:
    return [join_tags([answer.tag]), _yes_or_no(answer.value), guard(answer.source)]


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"
