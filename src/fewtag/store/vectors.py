"""The caches of vectors and of patches: an SQLite file for each key. Damage is dropped."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock

from fewtag.core.errors import FewtagError
from fewtag.core.patches import Patches
from fewtag.core.records import Box
from fewtag.store.database import BUSY_SECONDS, box_text
from fewtag.store.location import journal_mode

_KEYS_PER_QUERY = 500
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SETUP = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = {};
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, crc INTEGER, vector BLOB);
"""


def vector_key(pixels: bytes, box: Box | None) -> bytes:
    return pixels + box_text(box).encode() if box else pixels


class _BlobCache:
    """Bytes by key. It holds no connection, so it can go to other processes."""

    def __init__(self, folder: Path, encoder_key: str) -> None:
        name = hashlib.sha256(encoder_key.encode()).hexdigest()[:24]
        self.path = folder / "vectors" / f"{name}.sqlite"

    def _put(self, blobs: Mapping[bytes, bytes]) -> None:
        rows = [(key, zlib.crc32(key + blob), blob) for key, blob in blobs.items()]
        for _attempt in range(2):
            with self._open() as sql, sql:
                sql.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                return

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """If the file proves damaged, it is removed and the caller's block ends early."""
        try:
            try:
                connection = self._connect()
            except sqlite3.Error as error:
                self._drop_if_damaged(error)
                connection = self._connect()
            try:
                with closing(connection):
                    yield connection
            except sqlite3.Error as error:
                self._drop_if_damaged(error)
        except sqlite3.Error as error:
            raise FewtagError(f"cannot use the cache in {self.path.parent}: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, BUSY_SECONDS)
        connection.text_factory = bytes
        try:
            with FileLock(self.path.with_suffix(".lock")):
                connection.executescript(_SETUP.format(journal_mode(self.path)))
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _drop_if_damaged(self, error: sqlite3.Error) -> None:
        if not error.sqlite_errorname.startswith(_DAMAGED):
            raise error
        for ending in ("", "-wal", "-shm"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)


class VectorCache(_BlobCache):
    """float16 vectors by key."""

    def put(self, vectors: Mapping[bytes, np.ndarray]) -> None:
        self._put({key: vector.astype("<f2").tobytes() for key, vector in vectors.items()})

    def get(self, keys: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """Which of the keys are here, and their vectors in the same order."""
        found, vectors = np.zeros(len(keys), bool), np.empty((0, 0), np.float16)
        with self._open() as sql:
            sql.execute("BEGIN")
            rowids = _locate(sql, keys)
            listed = rowids > 0
            slots = np.cumsum(listed) - 1
            # In the order of the file: by key, a large cache would cost a seek for every vector.
            in_order = np.flatnonzero(listed)[np.argsort(rowids[listed])]
            for start in range(0, len(in_order), _KEYS_PER_QUERY):
                places = in_order[start : start + _KEYS_PER_QUERY]
                blobs = _read(sql, rowids[places].tolist())
                if whole := [place for place in places.tolist() if keys[place] in blobs]:
                    block = np.frombuffer(b"".join(blobs[keys[place]] for place in whole), "<f2")
                    if not len(vectors):
                        vectors = np.empty((len(in_order), len(block) // len(whole)), np.float16)
                    vectors[slots[whole]], found[whole] = block.reshape(len(whole), -1), True
            return found, vectors if found.sum() == len(vectors) else vectors[found[listed]]
        return np.zeros(len(keys), bool), vectors[:0]


class PatchCache(_BlobCache):
    """Each item's patches by key. They are too large to hold, and are read as they are needed."""

    def put(self, patches: Mapping[bytes, Patches]) -> None:
        self._put({key: each.to_bytes() for key, each in patches.items()})

    def has(self, keys: Sequence[bytes]) -> np.ndarray:
        with self._open() as sql:
            return _locate(sql, keys) > 0
        return np.zeros(len(keys), bool)

    def get(self, keys: Sequence[bytes]) -> Patches:
        """Of at least one key. A damaged entry is dropped, so that it is encoded again."""
        blobs: dict[bytes, bytes] = {}
        with self._open() as sql, sql:
            rowids = np.unique(_locate(sql, keys)).tolist()
            for start in range(0, len(rowids), _KEYS_PER_QUERY):
                blobs |= _read(sql, rowids[start : start + _KEYS_PER_QUERY])
            if lost := [[key] for key in keys if key not in blobs]:
                sql.executemany("DELETE FROM vectors WHERE key = ?", lost)
        if any(key not in blobs for key in keys):
            raise FewtagError(
                f"some patches in {self.path.parent} were damaged or removed: "
                "run it again, and they will be encoded anew"
            )
        return Patches.from_bytes([blobs[key] for key in keys])


def _locate(sql: sqlite3.Connection, keys: Sequence[bytes]) -> np.ndarray:
    """Each key's rowid, or 0. Only the index is read."""
    rowids = np.zeros(len(keys), np.int64)
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        chunk = keys[start : start + _KEYS_PER_QUERY]
        marks = ",".join("?" * len(chunk))
        known = dict(sql.execute(f"SELECT key, rowid FROM vectors WHERE key IN ({marks})", chunk))
        rowids[start : start + len(chunk)] = [known.get(key, 0) for key in chunk]
    return rowids


def _read(sql: sqlite3.Connection, rowids: Sequence[int]) -> dict[bytes, bytes]:
    """The vectors of these rows that are undamaged, by key."""
    marks = ",".join("?" * len(rowids))
    rows = sql.execute(f"SELECT key, crc, vector FROM vectors WHERE rowid IN ({marks})", rowids)
    return {
        key: blob
        for key, crc, blob in rows
        if isinstance(key, bytes)
        and isinstance(blob, bytes)
        and zlib.crc32(blob, zlib.crc32(key)) == crc
    }
