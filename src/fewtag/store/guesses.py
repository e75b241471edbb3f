"""The guesses that exports have written into files, so that none comes back as a label."""

import json
from collections.abc import Iterable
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
        rows = [
            row for each in among for row in database.query(f"{query} WHERE pixels = ?", [each])
        ]
    return [
        WrittenGuesses(row[0], row[1], json.loads(row[2]), json.loads(row[3]), row[4])
        for row in rows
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
