"""The cache of features: an SQLite file for each block. Damaged entries are dropped."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import compress, repeat
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewtag.core.errors import FewtagError
from fewtag.core.features import Block, BlockKind, Features, Index, LazyBlock, Packed
from fewtag.core.records import Box
from fewtag.store.database import box_text, connect

_KEYS_PER_QUERY = 500
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SETUP = """
PRAGMA page_size = {};
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, crc INTEGER, vector BLOB);
"""
# Unlike REPLACE it keeps the rowid, so readers need no long transaction that would block writers.
_WRITE = """
INSERT INTO vectors VALUES (?, ?, ?)
ON CONFLICT (key) DO UPDATE SET crc = excluded.crc, vector = excluded.vector
"""


def vector_key(pixels: bytes, box: Box | None) -> bytes:
    return pixels + box_text(box).encode() if box else pixels


class BlobCache:
    """Bytes by key. It holds no connection, so it can go to other processes."""

    def __init__(self, folder: Path, name: str, page_size: int = BlockKind.page_size) -> None:
        self.path = folder / "vectors" / f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.sqlite"
        self._page_size = page_size

    def write(self, blobs: Mapping[bytes, bytes]) -> None:
        rows = [(key, zlib.crc32(key + blob), blob) for key, blob in blobs.items()]
        for _attempt in range(2):
            with self._open() as sql, sql:
                sql.executemany(_WRITE, rows)
                return

    def has(self, keys: Sequence[bytes]) -> np.ndarray:
        """Which of the keys are listed. Their bytes are not checked."""
        with self._open() as sql:
            return _locate(sql, keys) > 0
        return np.zeros(len(keys), bool)

    def read(self, keys: Sequence[bytes]) -> list[bytes]:
        """The entries of keys that are listed. A damaged one is dropped, to be encoded again."""
        blobs: dict[bytes, bytes] = {}
        with self._open() as sql, sql:
            rowids = np.unique(_locate(sql, keys)).tolist()
            for start in range(0, len(rowids), _KEYS_PER_QUERY):
                blobs |= _read(sql, rowids[start : start + _KEYS_PER_QUERY])
            if lost := [[key] for key in keys if key not in blobs]:
                sql.executemany("DELETE FROM vectors WHERE key = ?", lost)
        if any(key not in blobs for key in keys):
            raise FewtagError(
                f"some features in {self.path.parent} were damaged or removed: "
                "run it again, and they will be encoded anew"
            )
        return [blobs[key] for key in keys]

    def load(
        self, keys: Sequence[bytes], unpack: Callable[[list[bytes]], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which of the keys have an undamaged entry, and an array with a row for each of those."""
        found, rows = np.zeros(len(keys), bool), np.empty((0, 0), np.float16)
        with self._open() as sql:
            rowids = _locate(sql, keys)
            listed = rowids > 0
            slots = np.cumsum(listed) - 1
            # In the order of the file: by key, a large cache would cost a seek for every row.
            in_order = np.flatnonzero(listed)[np.argsort(rowids[listed])]
            for start in range(0, len(in_order), _KEYS_PER_QUERY):
                places = in_order[start : start + _KEYS_PER_QUERY]
                blobs = _read(sql, rowids[places].tolist())
                if whole := [place for place in places.tolist() if keys[place] in blobs]:
                    part = unpack([blobs[keys[place]] for place in whole])
                    if not len(rows):
                        rows = np.empty((len(in_order), *part.shape[1:]), part.dtype)
                    rows[slots[whole]], found[whole] = part, True
            return found, rows if found.sum() == len(rows) else rows[found[listed]]
        return np.zeros(len(keys), bool), rows[:0]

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
        connection = connect(self.path)
        connection.text_factory = bytes
        try:
            connection.executescript(_SETUP.format(self._page_size))
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _drop_if_damaged(self, error: sqlite3.Error) -> None:
        if not error.sqlite_errorname.startswith(_DAMAGED):
            raise error
        for ending in ("", "-journal", "-wal", "-shm"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)


class VectorCache(BlobCache):
    """float16 vectors by key, such as those of texts."""

    def put(self, vectors: Mapping[bytes, np.ndarray]) -> None:
        self.write({key: vector.astype("<f2").tobytes() for key, vector in vectors.items()})

    def get(self, keys: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """Which of the keys are here, and their vectors in the same order."""
        return self.load(keys, lambda x: np.frombuffer(b"".join(x), "<f2").reshape(len(x), -1))


@dataclass(frozen=True, eq=False)
class CachedBlock(LazyBlock):
    """A block that stays in the cache, and is read by rows."""

    cache: BlobCache
    kind: BlockKind
    keys: np.ndarray
    rows: np.ndarray
    """Which of the keys are this block's rows."""

    @property
    def identities(self) -> list[tuple[str, bytes]]:
        """For each row, a value that is equal only for equal content."""
        return list(zip(repeat(self.cache.path.name), self.keys[self.rows].tolist()))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Index) -> Any:
        if not (keys := self.keys[self.rows[rows]].tolist()):
            # An empty result needs the shape of a real row.
            return self.kind.unpack(self.cache.read(self.keys[:1].tolist()))[:0]
        return self.kind.unpack(self.cache.read(keys))

    def take(self, rows: Index) -> Self:
        return replace(self, rows=self.rows[rows])


class FeatureCache:
    """Items' features by key. An item counts as cached if all of its blocks are."""

    def __init__(
        self, folder: Path, kinds: Mapping[str, BlockKind], cache_names: Mapping[str, str]
    ) -> None:
        self._kinds = kinds
        self.blocks = {
            name: BlobCache(folder, cache_names[name], kind.page_size)
            for name, kind in kinds.items()
        }

    @property
    def paths(self) -> list[Path]:
        return [cache.path for cache in self.blocks.values()]

    @property
    def path(self) -> Path:
        return self.paths[0]

    def put(self, items: Mapping[bytes, Packed]) -> None:
        for name, cache in self.blocks.items() if items else ():
            cache.write({key: packed[name] for key, packed in items.items()})

    def packed(self, keys: Sequence[bytes]) -> list[Packed]:
        """The items of these keys, which must all be here, as they were put."""
        blobs = {name: cache.read(keys) for name, cache in self.blocks.items()}
        return [dict(zip(blobs, item, strict=True)) for item in zip(*blobs.values(), strict=True)]

    def get(self, keys: Sequence[bytes]) -> tuple[np.ndarray, Features]:
        """Which of the keys are here, and their features in the same order."""
        found, loaded = np.ones(len(keys), bool), dict[str, np.ndarray]()
        for name, kind in self._kinds.items():
            if not kind.in_memory:
                found &= self.blocks[name].has(keys)
        for name, kind in self._kinds.items():
            if kind.in_memory:
                here, rows = self.blocks[name].load(list(compress(keys, found)), kind.unpack)
                loaded = {other: x[here] for other, x in loaded.items()} | {name: rows}
                found[found.copy()] = here
        blocks: dict[str, Block] = {**loaded}
        if lazy := [name for name in self._kinds if name not in loaded]:
            kept, rows = np.array(keys, object)[found], np.arange(found.sum())
            blocks |= {x: CachedBlock(self.blocks[x], self._kinds[x], kept, rows) for x in lazy}
        return found, Features(blocks)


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
    """The undamaged entries among these rows, by key."""
    marks = ",".join("?" * len(rowids))
    rows = sql.execute(f"SELECT key, crc, vector FROM vectors WHERE rowid IN ({marks})", rowids)
    return {
        key: blob
        for key, crc, blob in rows
        if isinstance(key, bytes)
        and isinstance(blob, bytes)
        and zlib.crc32(blob, zlib.crc32(key)) == crc
    }
