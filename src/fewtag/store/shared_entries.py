"""The keywords that each file had in several fields, to notice a deletion from one of them."""

import json
from collections.abc import Mapping, Sequence

from fewtag.store.database import Database


class SharedEntries(dict[str, Mapping[str, Sequence[str]]]):
    """By path. It holds only what has been set, and looks up any other path in the state."""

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
