"""The files that fewtag has written, so that it can tell what a person has changed in them."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from fewtag.store.database import Database

_DIGESTS_KEPT, _CONTENTS_KEPT = 200, 5


class Written(NamedTuple):
    id: int
    path: str
    content: bytes


class OutputLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, path: str, digest: bytes, content: bytes | None) -> None:
        """Only the latest contents are kept, and those that a source of corrections came from."""
        with self._database.transaction() as sql:
            last = "SELECT digest FROM outputs WHERE path = ? ORDER BY id DESC"
            if sql.execute(last, [path]).fetchone() == (digest,):
                return
            packed = None if content is None else zlib.compress(content, 1)
            sql.execute(
                "INSERT INTO outputs (path, digest, content) VALUES (?, ?, ?)",
                [path, digest, packed],
            )
            sql.execute(
                """UPDATE outputs SET content = NULL WHERE content NOT NULL
                   AND id NOT IN (SELECT id FROM outputs WHERE content NOT NULL
                                  ORDER BY id DESC LIMIT ?)
                   AND NOT EXISTS (SELECT 1 FROM sources
                                   WHERE json_extract(details, '$.corrects') = outputs.id)""",
                [_CONTENTS_KEPT],
            )
            sql.execute(
                "DELETE FROM outputs WHERE content IS NULL AND id <= last_insert_rowid() - ?",
                [_DIGESTS_KEPT],
            )

    def has_written(self, digest: bytes) -> bool:
        return bool(self._database.query("SELECT 1 FROM outputs WHERE digest = ?", [digest]))

    def has_content(self, path: str) -> bool:
        query = "SELECT 1 FROM outputs WHERE path = ? AND content NOT NULL"
        return bool(self._database.query(query, [path]))

    def contents(self) -> Iterator[Written]:
        """Newest first."""
        query = "SELECT id, path, content FROM outputs WHERE content NOT NULL ORDER BY id DESC"
        for key, path, packed in self._database.query(query):
            yield Written(key, path, zlib.decompress(packed))
