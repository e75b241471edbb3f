"""Files that an earlier version identified by their first page, at 8 bits, and their new photos."""

import sqlite3
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from fewtag.store.catalogue import Identity, move_photo, new_photo, set_identity
from fewtag.store.database import Database


class FormerFile(NamedTuple):
    """A file as that version knew it."""

    path: str
    size: int
    digest: bytes | None
    pixels: bytes
    photo: int
    is_unchanged: bool
    """Whether it is still there, just as it was."""
    is_replaced: bool
    has_answers: bool


class Successor(NamedTuple):
    """A file that was, or continues, a file of a former photo."""

    path: str
    picture: Hashable
    """Equal for files that show the same."""
    identity: Identity | None = None
    """None for a file that is missing, or unreadable, or keeps the identity that it has."""
    former_path: str = ""


class UpgradedFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    def waiting(self) -> list[FormerFile]:
        rows = self._database.query(
            """SELECT former.path, former.size, former.digest, former.pixels,
                      coalesce(merged_into, id) AS own,
                      present AND files.pixels IS former.pixels,
                      files.pixels IS NOT former.pixels,
                      EXISTS (SELECT 1 FROM listings WHERE photo = coalesce(merged_into, photos.id))
               FROM former_files AS former JOIN files USING (path)
               JOIN photos ON photos.id = former.photo ORDER BY former.path"""
        )
        return list(map(FormerFile._make, rows))

    def unread(self) -> list[tuple[str, int]]:
        """The paths and sizes of files that nothing has tried to read yet."""
        return self._database.query(
            """SELECT path, size FROM files
               WHERE present AND pixels IS NULL AND problem IS NULL AND NOT companion"""
        )

    def present_files(self, photo: int) -> list[str]:
        query = "SELECT path FROM files WHERE photo = ? AND present AND pixels NOT NULL"
        return [path for (path,) in self._database.query(query, [photo])]

    def done(self, paths: Sequence[str]) -> None:
        with self._database.transaction() as sql:
            sql.executemany("DELETE FROM former_files WHERE path = ?", ([path] for path in paths))

    def continue_photo(self, former: FormerFile, files: Sequence[Successor]) -> None:
        """These files all show one picture, which keeps the answers."""
        with self._database.transaction() as sql:
            # A backup still names it by its former identity.
            sql.execute("REPLACE INTO former_pixels VALUES (?, ?)", [former.pixels, former.photo])
            sql.execute("DELETE FROM pixels WHERE digest = ?", [former.pixels])
            _gather(sql, former, files, former.photo)
            _forget_missing(sql, former)
            self._database.raise_revision()

    def split_photo(
        self, former: FormerFile, files: Sequence[Successor], named: Callable[[str], str | None]
    ) -> bool:
        """Give each picture a photo, and each answer to the file that its source had `named`.

        The other answers stay with the former photo, which has no file left. True if there are any.
        """
        pictures: dict[Hashable, list[Successor]] = {}
        for file in files:
            pictures.setdefault(file.picture, []).append(file)
        with self._database.transaction() as sql:
            photo_at: dict[str, int] = {}
            for table in ("pixels", "former_pixels"):
                sql.execute(f"DELETE FROM {table} WHERE photo = ?", [former.photo])
            for same in pictures.values():
                photo = _gather(sql, former, same, new_photo(sql, same[0].path))
                photo_at |= {path: photo for x in same for path in (x.path, x.former_path)}
                sql.execute(
                    "INSERT OR IGNORE INTO regions SELECT ?, box FROM regions WHERE photo = ?",
                    [photo, former.photo],
                )
            _forget_missing(sql, former, is_split=True)
            listings = sql.execute("SELECT id, named FROM listings WHERE photo = ?", [former.photo])
            for listing, name in listings.fetchall():
                if name and (path := named(name)):
                    sql.execute(
                        "UPDATE listings SET photo = ? WHERE id = ?", [photo_at[path], listing]
                    )
            # Without its name, a row that is imported again goes to the file at its path.
            left = sql.execute("UPDATE listings SET named = '' WHERE photo = ?", [former.photo])
            sql.execute("DELETE FROM regions WHERE photo = ?", [former.photo])
            sql.execute(
                "UPDATE files SET earlier_photo = NULL WHERE earlier_photo = ?", [former.photo]
            )
            sql.execute(
                "UPDATE photos SET first_path = first_path || ' (or a lookalike)' WHERE id = ?",
                [former.photo],
            )
            self._database.raise_revision()
            return left.rowcount > 0


def _forget_missing(sql: sqlite3.Connection, former: FormerFile, is_split: bool = False) -> None:
    """Else a file that returns, or a copy of one, would be given the former identity unread."""
    for path, photo in sql.execute(
        """SELECT path, files.photo FROM former_files AS former JOIN files USING (path)
           WHERE former.pixels = ? AND files.pixels = former.pixels AND NOT present""",
        [former.pixels],
    ).fetchall():
        set_identity(sql, path, None)
        if is_split and photo == former.photo:
            sql.execute("UPDATE files SET photo = ? WHERE path = ?", [new_photo(sql, path), path])


def _gather(
    sql: sqlite3.Connection, former: FormerFile, files: Sequence[Successor], photo: int
) -> int:
    """Make these files of one picture those of `photo`, or of the photo that it already has."""
    identity, is_ordinary = files[0].identity, files[0].picture == former.pixels
    pixels = identity.pixels if identity else former.pixels if is_ordinary else None
    if pixels:
        sql.execute("INSERT OR IGNORE INTO pixels VALUES (?, ?)", [pixels, photo])
        (owner,) = sql.execute("SELECT photo FROM pixels WHERE digest = ?", [pixels]).fetchone()
        if owner != photo:
            move_photo(sql, photo, owner)
            photo = owner
    for file in files:
        (own,) = sql.execute("SELECT photo FROM files WHERE path = ?", [file.path]).fetchone()
        if own != former.photo and not file.identity:
            continue  # Another file has taken its place.
        if own not in (former.photo, photo):
            move_photo(sql, own, photo)
        sql.execute(
            "UPDATE files SET photo = ? WHERE path IN (?, ?) AND photo IN (?, ?)",
            [photo, file.path, file.former_path, own, former.photo],
        )
        if not is_ordinary:
            set_identity(sql, file.path, file.identity)
        if file.identity:
            sql.execute(
                """UPDATE OR REPLACE written_guesses SET pixels = ?
                   WHERE pixels = ? AND path IN (?, ?)""",
                [file.identity.pixels, former.pixels, file.path, file.former_path],
            )
    return photo
