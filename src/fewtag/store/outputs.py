"""The files that fewtag has written, so that it can tell what a person has changed in them."""

import codecs
import csv
import hashlib
import json
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fewtag.core.files import cache_folder, replacing
from fewtag.store.database import Database

_DIGESTS_KEPT, _SHARED_KEPT = 200, 50
_BYTES_KEPT = 2**27
_PRINTING_SECONDS = 60
_CSV_LINE = re.compile(r'(?:[^"\n]+|"[^"]*")+')


class TableVersion(NamedTuple):
    """A table of tags as it was written once."""

    id: int
    time: float
    """When its file was written; 0 if that was not kept."""
    lines: set[str]
    """The symmetric difference from the next newer table. The newest table has all its lines."""


class SharedTable(NamedTuple):
    base: Path
    lines: set[str]
    was_printed: bool


class OutputLog:
    """The digest of each recent output, and every version of the tables of tags.

    Only the newest table is stored whole. Each older one is stored as its difference from the
    next, which is small, so that a copy of any of them can still be recognised.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, place: str, digest: bytes, table: Path | None = None) -> None:
        """Note an output, with its content if it is a `table` of tags."""
        with self._database.transaction() as sql:
            last = "SELECT digest FROM outputs WHERE path = ? ORDER BY id DESC"
            if sql.execute(last, [place]).fetchone() == (digest,):
                return
            content = None
            if table:
                written = table.read_bytes()
                content = _pack(written, time=table.stat().st_mtime)
                if newest := next(self.tables(), None):
                    lines = "\n".join(sorted(newest.lines ^ _lines(written)))
                    difference = _pack(lines.encode(), time=newest.time, is_difference=True)
                    sql.execute(
                        "UPDATE outputs SET content = ? WHERE id = ?", [difference, newest.id]
                    )
            sql.execute(
                "INSERT INTO outputs (path, digest, content) VALUES (?, ?, ?)",
                [place, digest, content],
            )
            sql.execute(
                """DELETE FROM outputs WHERE content IS NULL AND id <= last_insert_rowid() - ?
                   OR id IN (SELECT id FROM (
                       SELECT id, sum(length(content)) OVER (ORDER BY id DESC) AS size
                       FROM outputs WHERE id < last_insert_rowid()) WHERE size > ?)""",
                [_DIGESTS_KEPT, _BYTES_KEPT],
            )

    def has_written(self, digest: bytes) -> bool:
        return bool(self._database.query("SELECT 1 FROM outputs WHERE digest = ?", [digest]))

    def last_table_at(self, place: str) -> int | None:
        """The id of the table of tags that was last written there."""
        query = "SELECT max(id) FROM outputs WHERE path = ? AND content NOT NULL"
        return self._database.query(query, [place])[0][0]

    def tables(self) -> Iterator[TableVersion]:
        """Newest first."""
        keys = "SELECT id FROM outputs WHERE content NOT NULL ORDER BY id DESC"
        current: set[str] = set()
        for (key,) in self._database.query(keys):
            [(packed,)] = self._database.query("SELECT content FROM outputs WHERE id = ?", [key])
            content = zlib.decompress(packed)
            # Version 0.1 stored the file itself.
            head, _, body = content.partition(b"\n") if content[:1] == b"{" else (b"{}", 0, content)
            about, lines = json.loads(head), _lines(body)
            if current and not about.get("is_difference"):
                lines ^= current
            yield TableVersion(key, about.get("time", 0), lines)
            current ^= lines


def share_table(base: Path, content: bytes, file: Path | None = None) -> None:
    """Keep a table of tags in the cache, where any state can find it. Its paths start at `base`.

    That is for a table that was printed, or whose `file` may be read with another state.
    """
    with suppress(OSError):
        folder, base = cache_folder() / "tables", base.resolve()
        folder.mkdir(exist_ok=True)
        written = file.stat().st_mtime if file else time.time() - _PRINTING_SECONDS
        about = json.dumps({"base": str(base), "time": written, "printed": not file}).encode()
        name = _shared_name(base, bytes(file.resolve()) if file else content)
        with replacing(folder / name) as draft:
            draft.write_bytes(about + b"\n" + zlib.compress(content, 1))
        for old in sorted(folder.glob("[!.]*"), key=os.path.getmtime)[:-_SHARED_KEPT]:
            old.unlink()


def shared_tables(folder: Path, before: float) -> Iterator[SharedTable]:
    """The tables from before that time that may be about this folder."""
    for path in (cache_folder() / "tables").glob("[!.]*"):
        with suppress(OSError, ValueError, zlib.error), path.open("rb") as file:
            about = json.loads(file.readline())
            if about["time"] <= before and (about["printed"] or about["base"] == str(folder)):
                lines = _lines(zlib.decompress(file.read()))
                yield SharedTable(Path(about["base"]), lines, about["printed"])


def tagged_folder(table: Path) -> Path | None:
    """The folder whose tags were written to this file, if nobody has saved it since."""
    for path in (cache_folder() / "tables").glob("[!.]*"):
        with suppress(OSError, ValueError), path.open("rb") as file:
            about = json.loads(file.readline())
            is_its = path.name == _shared_name(Path(about["base"]), bytes(table.resolve()))
            if is_its and about["time"] == table.stat().st_mtime:
                return Path(about["base"])
    return None


def _shared_name(base: Path, identity: bytes) -> str:
    return hashlib.sha256(bytes(base) + identity).hexdigest()


def cells_of(line: str) -> list[str]:
    return next(csv.reader([line])) if '"' in line else line.split(",")


def _lines(content: bytes) -> set[str]:
    text = content.removeprefix(codecs.BOM_UTF8).decode(errors="replace")
    return set(filter(None, _CSV_LINE.findall(text) if '"' in text else text.split("\n")))


def _pack(lines: bytes, **about: object) -> bytes:
    return zlib.compress(json.dumps(about).encode() + b"\n" + lines, 1)
