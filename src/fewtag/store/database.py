"""The state folder's SQLite file: connections, transactions, versions and settings."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from fewtag.core.errors import FewtagError, InputError
from fewtag.core.records import Box
from fewtag.core.tags import tag_key
from fewtag.store.schema import MIGRATIONS

BUSY_SECONDS = 120
_SETUP = "PRAGMA synchronous = EXTRA; PRAGMA cache_spill = 16384"
"""A commit survives a power cut. Others can read until a transaction has changed 64 MB."""
_OUTLINE = (
    "SELECT id FROM actions WHERE NOT undone ORDER BY rank",
    "SELECT id, name, partial FROM sources",
    "SELECT * FROM tags",
)
"""An action's answers never change, so its id stands for them."""


def box_text(box: Box | None) -> str:
    return ",".join(map(str, box)) if box else ""


def text_box(text: str) -> Box | None:
    return Box(*map(int, text.split(","))) if text else None


def connect(path: Path, **options: Any) -> sqlite3.Connection:
    """Open or create a database that uses SQLite's rollback journal.

    The write-ahead log is faster, but it needs shared memory, which network drives and the shared
    folders of virtual machines lack. It also keeps commits in a second file, which a program such
    as Dropbox copies out of step with the first. Such places cannot be recognised reliably.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _leave_write_ahead_log(path)
    return sqlite3.connect(path, BUSY_SECONDS, **options)


@cache
def _leave_write_ahead_log(path: Path) -> None:
    """Convert a file of version 0.1. If another process has it open, a later run will."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path, 0)) as connection:
        # With an exclusive lock, SQLite reads the log without shared memory.
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE")


class Database:
    """Created on first use. Each thread has its own connection; processes take turns to write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._explained():
            return self._connection().execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk once it ends. Nested ones join the outermost."""
        with self._explained():
            connection = self._connection()
            if connection.in_transaction:
                yield connection
                return
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with connection:
                yield connection

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """A transaction that is always rolled back, to find out what a change would do."""
        with self.transaction() as sql:
            yield
            sql.rollback()

    def setting(self, name: str, default: Any = None) -> Any:
        rows = self.query("SELECT value FROM settings WHERE name = ?", [name])
        return json.loads(rows[0][0]) if rows else default

    def remember(self, name: str, value: Any) -> None:
        with self.transaction() as sql:
            sql.execute("REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

    @property
    def revision(self) -> int:
        """Rises with every change to the answers or the vocabulary, by any process."""
        return self.setting("revision", 0)

    def raise_revision(self) -> None:
        with self.transaction():
            self.remember("revision", self.revision + 1)

    @contextmanager
    def importing(self, *bookkeeping: str) -> Iterator[None]:
        """A transaction that keeps the revision if it ends with the answers and tags as they were.

        Sources that are imported again overtake each other, and bring tags back that are then set
        aside once more. `bookkeeping` names the settings that have no bearing on the answers.
        """

        def outline() -> list[object]:
            settings = dict(self.query("SELECT name, value FROM settings"))
            ignored = dict.fromkeys(("revision", *bookkeeping))
            return [settings | ignored, *map(self.query, _OUTLINE)]

        with self.transaction():
            revision, before = self.revision, outline()
            yield
            if self.revision != revision and outline() == before:
                self.remember("revision", revision)

    def close(self) -> None:
        """Close this thread's connection."""
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise FewtagError(f"cannot use the state in {self.path.parent}: {error}") from error

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = connect(self.path, isolation_level=None)
            connection.executescript(_SETUP)
            # Only one process may migrate.
            with FileLock(self.path.with_suffix(".lock")):
                self._migrate(connection)
            self._local.connection = connection
        return self._local.connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            connection.close()
            raise InputError(
                f"the state in {self.path.parent} was written by a newer fewtag "
                f"(format {version}; this one reads up to {len(MIGRATIONS)}): upgrade fewtag"
            )
        if 0 < version < len(MIGRATIONS):
            with closing(sqlite3.connect(self.path.with_suffix(f".v{version}.backup"))) as backup:
                connection.backup(backup)
        connection.create_function("tag_key", 1, tag_key)
        for reached, step in enumerate(MIGRATIONS[version:], version + 1):
            connection.executescript(f"BEGIN; {step}; PRAGMA user_version = {reached}; COMMIT")
