"""What the state remembers of the keywords in files, so that no guess comes back as a label."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fewtag.store.database import Database


class WrittenGuesses(NamedTuple):
    """Of one picture at one path."""

    path: str
    pixels: bytes
    held: list[str]
    """The keywords that its files held after the last export."""
    withdrawn: list[str]
    """Those that fewtag has since taken out again. A copy made earlier can still have them."""
    export: int = 0
    """Equal for the files that last gained a guess in the same export."""


def read_guesses(database: Database, among: Iterable[bytes] | None = None) -> list[WrittenGuesses]:
    """Of all pictures, or of those with these pixels."""
    query = "SELECT path, pixels, held, withdrawn, export FROM written_guesses"
    if among is None:
        rows = database.query(query)
    else:
        rows = [row for x in among for row in database.query(f"{query} WHERE pixels = ?", [x])]
    return [
        WrittenGuesses(path, pixels, json.loads(held), json.loads(withdrawn), export)
        for path, pixels, held, withdrawn, export in rows
    ]


def has_guesses(database: Database) -> bool:
    return bool(database.query("SELECT 1 FROM written_guesses LIMIT 1"))


def save_guesses(database: Database, entries: Iterable[WrittenGuesses]) -> None:
    with database.transaction() as sql:
        sql.executemany(
            "REPLACE INTO written_guesses VALUES (?, ?, ?, ?, ?)",
            (
                (*entry[:2], json.dumps(entry.held), json.dumps(entry.withdrawn), entry.export)
                for entry in entries
            ),
        )


class SharedEntries(dict[str, Mapping[str, Sequence[str]]]):
    """By path, the keywords that a file had in several fields, to notice a deletion from one.

    It holds only the unsaved entries, and looks up any other path in the state.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def __missing__(self, path: str) -> Mapping[str, Sequence[str]]:
        rows = self._database.query("SELECT entries FROM shared_entries WHERE path = ?", [path])
        return json.loads(rows[0][0]) if rows else {}

    def save(self) -> None:
        if self:
            with self._database.transaction() as sql:
                rows = ((path, json.dumps(entries)) for path, entries in self.items())
                sql.executemany("REPLACE INTO shared_entries VALUES (?, ?)", rows)
            self.clear()
