"""The times that files state, kept so that each file is asked once. They are ISO 8601 text."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fewtag.core.records import FoundFile
from fewtag.store.database import Database


class HeaderTime(NamedTuple):
    path: str
    photo: int
    time: str | None
    """Empty if the file states none, and None if that is not yet known."""


class TimeStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def headers(self) -> list[HeaderTime]:
        """Of the present files that have been read."""
        query = "SELECT path, photo, stated_time FROM files WHERE present AND pixels NOT NULL"
        return list(map(HeaderTime._make, self._database.query(query)))

    def record_headers(self, times: Iterable[tuple[str, str | None]]) -> None:
        """A new file also gets its camera's time, which serves while the encoding goes on."""
        with self._database.transaction() as sql:
            sql.executemany(
                """UPDATE files SET stated_time = ?2,
                       taken_at = coalesce(taken_at, strftime('%s', substr(?2, 1, 19))),
                       utc_offset = iif(taken_at IS NULL, 0, utc_offset)
                   WHERE path = ?1""",
                times,
            )

    def side_times(self) -> dict[FoundFile, str]:
        rows = self._database.query("SELECT path, size, mtime_ns, time FROM side_times")
        return {FoundFile(*file): time for *file, time in rows}

    def replace_side_times(self, times: Mapping[FoundFile, str]) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM side_times")
            rows = ((*file, time) for file, time in times.items())
            sql.executemany("REPLACE INTO side_times VALUES (?, ?, ?, ?)", rows)

    def local_clock(self, path: str) -> float | None:
        """The capture time as a clock on the spot showed it, in seconds as if that were UTC."""
        query = "SELECT taken_at + utc_offset FROM files WHERE path = ?"
        return self._database.query(query, [path])[0][0]
