"""Which files there are, and which photo each one shows."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from fewtag.core.records import Box, FoundFile, Item, Problem
from fewtag.images.turns import find_turn, turned_area
from fewtag.store.database import Database, box_text, text_box

_REVISION = "files_revision"
_UNREAD = """digest = NULL, pixels = NULL, width = NULL, height = NULL, taken_at = NULL,
    kind = '', pages = 1, measurement = NULL"""
_ENTRY = "SELECT path, photo, companion, pixels, width, height, taken_at, kind, pages FROM files"
_SAME_SIZED = """SELECT * FROM files
    WHERE size = (SELECT size FROM files WHERE path = ?) AND digest NOT NULL
    AND path NOT IN (SELECT path FROM former_files) LIMIT 16"""
"""Only a few: uncompressed files can all have one size, and each would be compared with all."""


class Identity(NamedTuple):
    """What reading a file found out."""

    digest: bytes
    pixels: bytes
    width: int
    height: int
    kind: str = ""
    """Its samples and bands, as a `Kind`. Empty for most ordinary pictures, and for clips."""
    pages: int = 1
    measurement: str | None = None
    """The `Measurement` of deep samples."""
    sketch: bytes | None = None
    """Of an ordinary picture."""


class FileEntry(NamedTuple):
    """A present file. `pixels` and what follows are None until it has been read."""

    path: str
    photo: int
    companion: bool
    pixels: bytes | None
    width: int
    height: int
    taken_at: float | None
    """The capture time in seconds, as `index.times` has settled it."""
    kind: str = ""
    pages: int = 1


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def revision(self) -> int:
        """Rises with every change to the files, their photos or the regions, by any process."""
        return self._database.setting(_REVISION, 0)

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that raises the revision if it changes anything."""
        with self._database.transaction() as sql:
            before = sql.total_changes
            yield sql
            if sql.total_changes != before:
                self._database.remember(_REVISION, self.revision + 1)

    def record_scan(self, found: Sequence[FoundFile], companions: Mapping[str, str]) -> None:
        """Bring the catalogue in line with a walk. Files that were not found are only marked."""
        with self.changing() as sql:
            differing, gone = _differences(found, sql)
            sql.executemany("UPDATE files SET present = 0 WHERE path = ?", (f[:1] for f in gone))
            for file in differing:
                _record_file(sql, file, is_companion=file.path in companions)
            _pair(sql, companions)

    def differences(self, found: Sequence[FoundFile]) -> list[str]:
        """The paths that `record_scan` would add, change or mark as gone."""
        with self._database.transaction(write=False) as sql:
            differing, gone = _differences(found, sql)
        return [file[0] for file in (*differing, *gone)]

    def record_rewrites(self, files: Iterable[tuple[FoundFile, FoundFile]]) -> None:
        """Note files, before and after, whose pixels have not changed: they need no reading."""
        with self._database.transaction() as sql:
            sql.executemany(
                """UPDATE files SET size = ?, mtime_ns = ?
                   WHERE path = ? AND size = ? AND mtime_ns = ?""",
                ((*after[1:], *before) for before, after in files),
            )

    def record_arrivals(self, found: Sequence[FoundFile], companions: Mapping[str, str]) -> None:
        """Like `record_scan` for some files, with their namesakes. All others stay as they are."""
        with self.changing() as sql:
            for file in found:
                _record_file(sql, file, is_companion=file.path in companions)
            _pair(sql, companions, among={file.path for file in found})

    def as_scanned(self, path: str) -> FoundFile | None:
        """The file at this path, as it was when it was last seen."""
        query = "SELECT path, size, mtime_ns FROM files WHERE path = ? AND present"
        return next(map(FoundFile._make, self._database.query(query, [path])), None)

    def entry(self, path: str) -> FileEntry:
        """The file at this path, which must have been seen."""
        return FileEntry._make(self._database.query(f"{_ENTRY} WHERE path = ?", [path])[0])

    def identify(self, path: str, identity: Identity) -> bool:
        """Attach a file that was read to its photo. True if it displaced other pixels."""
        with self.changing() as sql:
            photo, earlier, old_pixels, sketch = sql.execute(
                "SELECT photo, earlier_photo, pixels, sketch FROM files WHERE path = ?", [path]
            ).fetchone()
            (owner,) = sql.execute(
                f"""SELECT coalesce(
                    (SELECT photo FROM files WHERE path = ? AND digest = ?),
                    (SELECT photo FROM ({_SAME_SIZED}) WHERE digest = ?),
                    (SELECT photo FROM pixels WHERE digest = ?))""",
                [path, identity.digest, path, identity.digest, identity.pixels],
            ).fetchone()
            if earlier and owner in (None, earlier) and _turn(sql, earlier, sketch, identity):
                owner = earlier
            if owner is None and (former := _former_photo(sql, identity.pixels)):
                if not sql.execute("SELECT 1 FROM pixels WHERE photo = ?", [former]).fetchone():
                    owner = former
                elif earlier == former:
                    # Files that were one photo turn out to differ. Each keeps the answers.
                    _copy_answers(sql, former, photo)
                    self._database.raise_revision()
                    earlier = None
            if old_pixels is not None and owner != photo:
                # It changed since the scan, or without changing its size or time.
                earlier, photo = photo, new_photo(sql, path)
                sql.execute("UPDATE files SET photo = ? WHERE path = ?", [photo, path])
            if owner is not None and owner != photo:
                if move_photo(sql, photo, owner):
                    self._database.raise_revision()
                photo = owner
            sql.execute("INSERT OR IGNORE INTO pixels VALUES (?, ?)", [identity.pixels, photo])
            set_identity(sql, path, identity)
            return earlier not in (None, photo)

    def record_problem(self, problem: Problem) -> None:
        with self.changing() as sql:
            sql.execute(
                "UPDATE files SET problem = ? WHERE path = ? AND problem IS NOT ?",
                [problem.reason, problem.path, problem.reason],
            )

    def files(self) -> list[FileEntry]:
        """The present files, by path."""
        with self._database.transaction(write=False) as sql:
            rows = sql.execute(f"{_ENTRY} WHERE present ORDER BY path")
            return list(map(FileEntry._make, rows))

    def measurement(self, path: str) -> str:
        return self._database.query("SELECT measurement FROM files WHERE path = ?", [path])[0][0]

    def measurements(self) -> Iterator[tuple[str, str]]:
        """Of the present files that have deep samples, by path."""
        with self._database.transaction(write=False) as sql:
            yield from sql.execute(
                "SELECT path, measurement FROM files WHERE present AND measurement NOT NULL"
            )

    def paths(self) -> list[str]:
        rows = self._database.query("SELECT path FROM files WHERE present ORDER BY path")
        return [path for (path,) in rows]

    def problems(self) -> list[Problem]:
        rows = self._database.query(
            "SELECT path, problem FROM files WHERE present AND problem NOT NULL ORDER BY path"
        )
        return list(map(Problem._make, rows))

    def count_missing(self, is_excluded: Callable[[str], bool]) -> int:
        """Photos that were once read, and of which no file is present or merely excluded."""
        rows = self._database.query(
            """SELECT photo, path FROM files WHERE photo IN (SELECT photo FROM files
               GROUP BY photo HAVING NOT max(present) AND count(pixels))"""
        )
        return len({photo for photo, _ in rows} - {x for x, path in rows if is_excluded(path)})

    def count_read(self) -> int:
        """Present files that have been read."""
        return self._database.query("SELECT count(pixels) FROM files WHERE present")[0][0]

    def photo_at(self, path: str) -> int:
        return self._database.query("SELECT photo FROM files WHERE path = ?", [path])[0][0]

    def find(self, path: str) -> int | None:
        """The photo at exactly this path, if a file is there."""
        rows = self._database.query("SELECT photo FROM files WHERE path = ? AND present", [path])
        return rows[0][0] if rows else None

    def photo_showing(self, pixels: bytes, path: str) -> int:
        """The photo with these pixels. If none is known, a new one waits for a file with them."""
        with self.changing() as sql:
            known = sql.execute("SELECT photo FROM pixels WHERE digest = ?", [pixels]).fetchone()
            if photo := known[0] if known else _former_photo(sql, pixels):
                return photo
            photo = new_photo(sql, path)
            sql.execute("INSERT INTO pixels VALUES (?, ?)", [pixels, photo])
            return photo

    def file_showing(self, pixels: bytes) -> str | None:
        """A present file that is known to have these pixels."""
        rows = self._database.query(
            """SELECT path FROM files WHERE present AND NOT companion
               AND photo = coalesce((SELECT photo FROM pixels WHERE digest = ?),
                                    (SELECT photo FROM former_pixels WHERE digest = ?))
               ORDER BY path LIMIT 1""",
            [pixels, pixels],
        )
        return rows[0][0] if rows else None

    def digests(self) -> dict[int, bytes]:
        """The pixels of each photo that has answers and was ever read."""
        query = "SELECT photo, digest FROM {} WHERE photo IN (SELECT photo FROM listings)"
        shown = "(SELECT photo, pixels AS digest FROM files WHERE present AND pixels NOT NULL)"
        tables = ("former_pixels", "pixels", shown)
        return dict(row for table in tables for row in self._database.query(query.format(table)))

    def survivor(self, photo: int) -> int:
        """The photo itself, or the one that it was merged into."""
        query = "SELECT merged_into FROM photos WHERE id = ?"
        while into := self._database.query(query, [photo])[0][0]:
            photo = into
        return photo

    def gone(self) -> list[str]:
        """Paths whose file is missing, unless a file of that name and size lies elsewhere."""
        missing = self._database.query("SELECT path, size FROM files WHERE NOT present")
        same_size = self._database.query(
            """SELECT path, size FROM files
               WHERE present AND size IN (SELECT size FROM files WHERE NOT present)"""
        )
        moved = {(path.rpartition("/")[2], size) for path, size in same_size}
        return [path for path, size in missing if (path.rpartition("/")[2], size) not in moved]

    def knows(self, photo: int) -> bool:
        """Whether there has ever been such a photo, even if its file has gone or changed."""
        return bool(self._database.query("SELECT 1 FROM photos WHERE id = ?", [photo]))

    def size_of(self, photo: int) -> tuple[int, int] | None:
        rows = self._database.query(
            "SELECT width, height FROM files WHERE photo = ? AND pixels NOT NULL LIMIT 1", [photo]
        )
        return rows[0] if rows else None

    def path_of(self, photo: int) -> str:
        """Where the photo is, or was last seen. A path that now shows another one is marked."""
        rows = self._database.query(
            "SELECT path FROM files WHERE photo = ? ORDER BY NOT present, companion, path LIMIT 1",
            [photo],
        ) or self._database.query(
            """SELECT coalesce((SELECT path FROM files WHERE earlier_photo = id),
                   first_path || iif(EXISTS (SELECT 1 FROM files
                       WHERE path = first_path AND present AND pixels NOT NULL), ' (replaced)', ''))
               FROM photos WHERE id = ?""",
            [photo],
        )
        return rows[0][0]

    def earlier_photos(self) -> dict[str, int]:
        """For changed files that have not been read again: the photo that each was."""
        return dict(
            self._database.query(
                "SELECT path, earlier_photo FROM files WHERE earlier_photo NOT NULL"
            )
        )

    def former_paths(self) -> list[tuple[int, str]]:
        """Each photo's files that have gone."""
        return self._database.query("SELECT photo, path FROM files WHERE NOT present")

    def perhaps_answered(self) -> set[str]:
        """Unread files of the size of a missing one that has answers: it may have moved there.

        Also those at the path of a photo whose answers wait for its pixels.
        """
        rows = self._database.query(
            """SELECT path FROM files WHERE present AND pixels IS NULL AND (size IN (SELECT size
               FROM files WHERE NOT present AND photo IN (SELECT photo FROM listings))
               OR path IN (SELECT first_path FROM photos WHERE id IN (SELECT photo FROM listings)
                           AND NOT EXISTS (SELECT 1 FROM files WHERE photo = id)))"""
        )
        return {path for (path,) in rows}

    def same_sized(self, path: str) -> list[Identity]:
        """Files that this one may be a copy of, or a new name for."""
        rows = self._database.query(
            f"""SELECT {", ".join(Identity._fields)} FROM ({_SAME_SIZED})""",
            [path],
        )
        return list(map(Identity._make, rows))

    def set_capture_times(self, times: Mapping[str, datetime]) -> None:
        """Give each present file its time, or none."""
        with self.changing() as sql:
            changed = []
            query = "SELECT path, taken_at, utc_offset FROM files WHERE present"
            for path, *stored in sql.execute(query):
                offset = (time := times.get(path)) and time.utcoffset()
                new = [time and time.timestamp(), (offset or timedelta(0)).total_seconds()]
                if new != stored:
                    changed.append([*new, path])
            sql.executemany("UPDATE files SET taken_at = ?, utc_offset = ? WHERE path = ?", changed)

    def set_regions(self, regions: Iterable[tuple[str, Box | None]]) -> None:
        """A box of None says that the image was searched, and has no region."""
        with self.changing() as sql:
            photo_at = "SELECT photo, ? FROM files WHERE path = ?"
            rows = (sql.execute(photo_at, [box_text(box), path]) for path, box in regions)
            wanted = dict.fromkeys(row for found in rows for row in found)
            if wanted.keys() != set(sql.execute("SELECT photo, box FROM regions")):
                sql.execute("DELETE FROM regions")
                sql.executemany("INSERT INTO regions VALUES (?, ?)", wanted)

    def regions(self) -> list[Item]:
        rows = self._database.query("SELECT photo, box FROM regions WHERE box != ''")
        return [Item(photo, text_box(box)) for photo, box in rows]

    def without_regions(self) -> list[int]:
        """The photos in which a detector found nothing."""
        query = "SELECT photo FROM regions GROUP BY photo HAVING max(box) = ''"
        return [photo for (photo,) in self._database.query(query)]


def _differences(
    found: Iterable[FoundFile], sql: sqlite3.Connection
) -> tuple[list[FoundFile], list[tuple[str, int, int]]]:
    """The new or changed files, and those that have gone, by merging two streams in path order."""
    known = sql.execute("SELECT path, size, mtime_ns FROM files WHERE present ORDER BY path")
    differing, gone, row = [], [], next(known, None)
    for file in sorted(found):
        while row and row[0] < file[0]:
            gone.append(row)
            row = next(known, None)
        if row != file:
            differing.append(file)
        if row and row[0] == file[0]:
            row = next(known, None)
    return differing, [*gone, *filter(None, [row]), *known]


def new_photo(sql: sqlite3.Connection, path: str) -> int:
    return sql.execute("INSERT INTO photos (first_path) VALUES (?)", [path]).lastrowid or 0


def set_identity(sql: sqlite3.Connection, path: str, identity: Identity | None) -> None:
    """With None, the file counts as unread."""
    columns = ", ".join(f"{name} = ?" for name in Identity._fields) if identity else _UNREAD
    sql.execute(
        f"UPDATE files SET {columns}, earlier_photo = NULL, problem = NULL WHERE path = ?",
        [*(identity or ()), path],
    )


def _former_photo(sql: sqlite3.Connection, pixels: bytes) -> int | None:
    """The photo that an earlier version gave these pixels. Version 1 kept only their start."""
    query = "SELECT photo FROM former_pixels WHERE digest IN (?, ?) ORDER BY length(digest) DESC"
    row = sql.execute(query, [pixels, pixels[:16]]).fetchone()
    return row[0] if row else None


def _turn(sql: sqlite3.Connection, photo: int, sketch: bytes | None, now: Identity) -> bool:
    """If a file now shows its photo turned, turn the pointers too, and say that it is that photo.

    A photo with boxes is left alone, since other programs' files would still give them unturned.
    """
    turn = find_turn(sketch, now.sketch) if sketch and now.sketch else None
    is_bound = """SELECT 1 FROM listings WHERE photo = ?1 AND box != ''
        UNION SELECT 1 FROM regions WHERE photo = ?1 AND box != ''"""
    if turn is None or sql.execute(is_bound, [photo]).fetchone():
        return False
    shown = "SELECT 1 FROM files WHERE photo = ? AND present AND pixels NOT NULL"
    if sql.execute(shown, [photo]).fetchone():
        return True  # The pointers stay with that copy, which may have turned them already.
    size = (now.height, now.width) if turn & 4 else (now.width, now.height)
    for text, *key in sql.execute(
        """SELECT pointers, listing, tag FROM answers JOIN listings ON id = listing
           WHERE photo = ? AND pointers NOT NULL""",
        [photo],
    ).fetchall():
        areas = []
        for x1, y1, x2, y2 in json.loads(text):
            width, height = size if max(x2, y2) > 1 else (1, 1)
            areas.append(turned_area((x1 / width, y1 / height, x2 / width, y2 / height), turn))
        query = "UPDATE answers SET pointers = ? WHERE listing = ? AND tag = ?"
        sql.execute(query, [json.dumps(np.clip(areas, 0, 1).tolist()), *key])
    return True


def _copy_answers(sql: sqlite3.Connection, photo: int, to: int) -> None:
    sql.execute(
        "INSERT OR IGNORE INTO regions SELECT ?, box FROM regions WHERE photo = ?", [to, photo]
    )
    for (listing,) in sql.execute("SELECT id FROM listings WHERE photo = ?", [photo]).fetchall():
        copy = sql.execute(
            """INSERT INTO listings (action, photo, box, implied_no, draw, partial, named)
               SELECT action, ?, box, implied_no, draw, partial, named
               FROM listings WHERE id = ?""",
            [to, listing],
        ).lastrowid
        sql.execute(
            """INSERT INTO answers (listing, tag, value, pointers)
               SELECT ?, tag, value, pointers FROM answers WHERE listing = ?""",
            [copy, listing],
        )


def move_photo(sql: sqlite3.Connection, photo: int, into: int) -> bool:
    """Give all that `photo` has to `into`. True if that includes answers."""
    sql.execute("UPDATE photos SET merged_into = ? WHERE id = ?", [into, photo])
    for table in ("files", "pixels", "former_pixels", "regions", "suggestions"):
        sql.execute(f"UPDATE OR REPLACE {table} SET photo = ? WHERE photo = ?", [into, photo])
    return sql.execute("UPDATE listings SET photo = ? WHERE photo = ?", [into, photo]).rowcount > 0


def _record_file(sql: sqlite3.Connection, file: FoundFile, *, is_companion: bool) -> None:
    path, size, mtime_ns = file
    row = sql.execute(
        "SELECT size, mtime_ns, photo, pixels FROM files WHERE path = ?", [path]
    ).fetchone()
    if row is None:
        sql.execute(
            "INSERT INTO files (path, size, mtime_ns, photo) VALUES (?, ?, ?, ?)",
            [*file, new_photo(sql, path)],
        )
        return
    if row[:2] != (size, mtime_ns) and row[3] is not None and not is_companion:
        sql.execute(
            f"UPDATE files SET earlier_photo = photo, photo = ?, {_UNREAD} WHERE path = ?",
            [new_photo(sql, path), path],
        )
    sql.execute(
        "UPDATE files SET size = ?, mtime_ns = ?, present = 1 WHERE path = ?",
        [size, mtime_ns, path],
    )


def _pair(
    sql: sqlite3.Connection, companions: Mapping[str, str], among: set[str] | None = None
) -> None:
    """Make each RAW file a file of its JPEG's photo."""
    before = dict(sql.execute("SELECT path, photo FROM files WHERE companion"))
    before = {path: photo for path, photo in before.items() if among is None or path in among}
    sql.executemany(
        "UPDATE files SET companion = 0 WHERE path = ?", ([p] for p in before.keys() - companions)
    )
    for raw, jpeg in companions.items():
        own, shared = (
            sql.execute("SELECT photo FROM files WHERE path = ?", [path]).fetchone()[0]
            for path in (raw, jpeg)
        )
        if raw not in before and own != shared:
            move_photo(sql, own, shared)
        if before.get(raw) != shared:
            sql.execute(
                f"""UPDATE files SET photo = ?, companion = 1, problem = NULL, {_UNREAD}
                    WHERE path = ?""",
                [shared, raw],
            )
