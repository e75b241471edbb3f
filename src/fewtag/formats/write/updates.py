"""Changing a few rows of a table of tags, without working out all the others again."""

import csv
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fewtag.core.records import TaggedItem
from fewtag.formats.write.outputs import open_table, write_tags


def update_tags(path: Path, items: Iterable[TaggedItem]) -> None:
    """Add or replace the rows of these whole images in a file that `write_tags` wrote."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tags(Path(scratch, path.name), items, regions=False)
        header, new = _records(Path(scratch, path.name))
    header, old = _records(path)
    rows = old | new
    with open_table(path) as file:
        file.write(header + "".join(rows[name] for name in sorted(rows)))


def _records(path: Path) -> tuple[str, dict[str, str]]:
    """The header as it is written, and each row likewise by its first cell."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *lines = file
    reader, rows, start = csv.reader(lines), {}, 0
    for cells in reader:
        rows[cells[0]], start = "".join(lines[start : reader.line_num]), reader.line_num
    return header, rows
