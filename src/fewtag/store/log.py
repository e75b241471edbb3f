"""The log of people's answers. Nothing in it is erased: it is superseded, or marked undone."""

import json
import sqlite3
import time
from collections.abc import Iterable, Mapping
from functools import cache
from types import MappingProxyType
from typing import Any, NamedTuple

from fewtag.core.records import Box, Draw, Item, Pointer
from fewtag.store.database import Database, box_text, text_box
from fewtag.store.vocabulary import Vocabulary

REVIEW = "review"


class Listing(NamedTuple):
    """What one action says of one item: 1, 0 or -1 by tag id, and the tags it implies no to."""

    item: Item
    answers: Mapping[int, int]
    implied_no: frozenset[int] = frozenset()
    draw: Draw = Draw.UNKNOWN
    partial: bool = False
    """It lists only yeses, even if its source is not partial."""
    pointers: Mapping[int, tuple[Pointer, ...]] = MappingProxyType({})
    """By tag id, where a yes shows. Areas are of the whole image, also if the item is a region."""
    named: str = ""
    """The image as an imported source spelled it."""
    denied: frozenset[int] | None = None
    """Set if the row is the whole answer for its item: the tags that it says a plain no to."""
    wording: int = 0
    """A checksum of an imported row, with its tags as the source spelled them."""


class Action(NamedTuple):
    """One import, or one save."""

    id: int
    source: str
    partial: bool
    rank: int
    """Higher is newer."""
    corrects: bool
    """The import is a file that fewtag wrote and a person has edited."""
    renews: bool
    """Its answers count as new even where they repeat the source's, as they did before state 3."""
    note: str = ""


class Source(NamedTuple):
    name: str
    items: int
    partial: bool


# The listings that count. Of an imported source, only its last import of an item does.
_STANDING = f"""standing AS NOT MATERIALIZED (
    SELECT listings.*, source, rank, name = '{REVIEW}' AS reviewed FROM listings
    JOIN actions AS own ON own.id = action JOIN sources ON sources.id = source
    WHERE NOT undone AND (name = '{REVIEW}' OR NOT EXISTS (
        SELECT 1 FROM listings AS later INDEXED BY listings_by_photo
        JOIN actions ON actions.id = later.action
        WHERE later.photo = listings.photo AND later.box = listings.box AND NOT actions.undone
        AND actions.source = own.source AND actions.rank > own.rank)))"""
_SAYS_SOMETHING = """(coalesce(implied_no, denied) NOT NULL
    OR standing.id IN (SELECT listing FROM answers))"""
_LISTING = "photo, box, implied_no, draw, partial, named, denied, wording"


class AnswerLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record_import(
        self,
        source: str,
        listings: Iterable[Listing],
        *,
        token: str,
        partial: bool | None,
        corrects: bool = False,
    ) -> None:
        """Log an import, unless it repeats the source's last one, which had the same `token`.

        `partial` is kept for the source; None leaves it as it was.
        """
        with self._database.transaction() as sql:
            source_id = _source_id(sql, source)
            changed = sql.execute(
                "UPDATE sources SET partial = ? WHERE id = ? AND partial != ?",
                [partial, source_id, partial],
            ).rowcount
            action, last_token = sql.execute(
                "SELECT id, token FROM actions WHERE source = ? AND NOT undone ORDER BY rank DESC",
                [source_id],
            ).fetchone() or (None, None)
            if last_token != token:
                action = self._append(sql, source_id, listings, token, "")
            update = "UPDATE actions SET time = ?, corrects = ? WHERE id = ?"
            sql.execute(update, [time.time(), corrects, action])
            if changed:
                self._database.raise_revision()

    def record_review(
        self, listings: Iterable[Listing], *, token: str | None = None, note: str = ""
    ) -> int:
        """Log answers given directly, and give the action's id."""
        with self._database.transaction() as sql:
            return self._append(sql, _source_id(sql, REVIEW), listings, token, note)

    def forget(self, source: str) -> None:
        with self._database.transaction() as sql:
            source_id = _source_id(sql, source)
            sql.execute("UPDATE actions SET undone = 1 WHERE source = ?", [source_id])
            sql.execute("UPDATE sources SET partial = 0, details = '{}' WHERE id = ?", [source_id])
            self._database.raise_revision()

    def sources(self) -> list[Source]:
        rows = self._database.query(
            f"""WITH {_STANDING} SELECT name,
                    count(DISTINCT iif({_SAYS_SOMETHING}, photo || ':' || box, NULL)),
                    sources.partial
                FROM standing JOIN sources ON sources.id = source GROUP BY source ORDER BY source"""
        )
        return [Source(name, items, bool(partial)) for name, items, partial in rows]

    def details(self, source: str) -> dict[str, Any]:
        """What was kept about the source's last import."""
        rows = self._database.query("SELECT details FROM sources WHERE name = ?", [source])
        return json.loads(rows[0][0]) if rows else {}

    def keep_details(self, source: str, **details: Any) -> None:
        with self._database.transaction() as sql:
            text = json.dumps({**self.details(source), **details})
            sql.execute(
                "UPDATE sources SET details = ? WHERE id = ?", [text, _source_id(sql, source)]
            )

    def stated_groups(self) -> list[int]:
        """The tags whose children some source gives as classes that exclude each other."""
        query = "SELECT value FROM sources, json_each(details, '$.one_of')"
        return [tag for (tag,) in self._database.query(query)]

    def rename_source(self, source: str, name: str) -> None:
        """Follow a file that has moved. A forgotten source of the new name makes way."""
        with self._database.transaction() as sql:
            sql.execute("UPDATE sources SET name = name || ' #' || id WHERE name = ?", [name])
            sql.execute("UPDATE sources SET name = ? WHERE name = ?", [name, source])

    def standing(self, source: str) -> list[Listing]:
        """What a source says now, oldest first. Pointers are left out."""
        with self._database.transaction(write=False) as sql:
            rows = sql.execute(
                f"""WITH {_STANDING} SELECT {_LISTING}, (SELECT json_group_array(
                        json_array(tag, value)) FROM answers WHERE listing = id)
                    FROM standing WHERE source = (SELECT id FROM sources WHERE name = ?)
                    ORDER BY rank, id""",
                [source],
            )
            tag_sets = _tag_sets(sql)
            return [_listing(row, dict(json.loads(answers)), tag_sets) for *row, answers in rows]

    def pointers(self) -> dict[tuple[Item, int], tuple[Pointer, ...]]:
        """Where the current yeses show, by item and tag id, in shares of the item.

        Those of the strongest yes that has any count. Photos that were never read are left out.
        """
        rows = self._database.query(
            f"""WITH {_STANDING} SELECT photo, box, tag, value, pointers,
                    reviewed, (SELECT json_array(width, height) FROM files
                               WHERE files.photo = standing.photo AND pixels NOT NULL)
                FROM standing JOIN answers ON listing = standing.id
                WHERE photo IN (SELECT photo FROM answers JOIN listings ON listings.id = listing
                                WHERE pointers NOT NULL)
                ORDER BY reviewed, rank, value"""
        )
        found: dict[tuple[Item, int], tuple[Pointer, ...]] = {}
        merged = Vocabulary(self._database).merged()
        for photo, box, given, value, pointers, reviewed, size in rows:
            item, tag = Item(photo, text_box(box)), merged.get(given, given)
            if value == 0 or (value < 0 and reviewed):
                found.pop((item, tag), None)
            elif pointers and size:
                shares = (
                    _within(area, item.box, *json.loads(size)) for area in json.loads(pointers)
                )
                found[item, tag] = tuple(filter(None, shares))
        return {key: areas for key, areas in found.items() if areas}

    def items(self) -> list[Item]:
        """Every item that is listed, and not withdrawn."""
        rows = self._database.query(
            f"WITH {_STANDING} SELECT DISTINCT photo, box FROM standing WHERE {_SAYS_SOMETHING}"
        )
        return [Item(photo, text_box(box)) for photo, box in rows]

    def photos_of(self, source: str) -> set[int]:
        """The photos that a source has listed, and not withdrawn."""
        rows = self._database.query(
            """SELECT DISTINCT photo FROM listings JOIN actions ON actions.id = action
               JOIN sources ON sources.id = source WHERE NOT undone AND name = ?""",
            [source],
        )
        return {photo for (photo,) in rows}

    def current_actions(self) -> list[tuple[Action, list[Listing]]]:
        """The actions that are not undone, oldest first. Pointers are left out."""
        with self._database.transaction(write=False) as sql:
            rows = sql.execute(
                """SELECT actions.id, name, partial, rank, corrects, renews, note FROM actions
                   JOIN sources ON sources.id = source WHERE NOT undone ORDER BY rank"""
            )
            actions = {row[0]: (Action._make(row), list[Listing]()) for row in rows}
            tag_sets, answers = _tag_sets(sql), dict[int, dict[int, int]]()
            for listing, tag, value in sql.execute("SELECT listing, tag, value FROM answers"):
                answers.setdefault(listing, {})[tag] = value
            for key, action, *row in sql.execute(f"SELECT id, action, {_LISTING} FROM listings"):
                if action in actions:
                    actions[action][1].append(_listing(row, answers.get(key, {}), tag_sets))
            return list(actions.values())

    def record_suggestions(self, suggestions: Iterable[tuple[Item, Draw]]) -> None:
        """Note how items were picked, for when their labels come back."""
        with self._database.transaction() as sql:
            sql.executemany(
                "REPLACE INTO suggestions VALUES (?, ?, ?)",
                ((item.photo, box_text(item.box), draw) for item, draw in suggestions),
            )

    def suggested(self) -> set[Item]:
        rows = self._database.query("SELECT photo, box FROM suggestions")
        return {Item(photo, text_box(box)) for photo, box in rows}

    def last_import(self, source: str) -> float:
        """When the source was last imported, in seconds since 1970; 0 if never."""
        return self._database.query(
            """SELECT coalesce(max(time), 0) FROM actions JOIN sources ON sources.id = source
               WHERE name = ?""",
            [source],
        )[0][0]

    def _append(
        self,
        sql: sqlite3.Connection,
        source_id: int,
        listings: Iterable[Listing],
        token: str | None,
        note: str,
    ) -> int:
        action = sql.execute(
            """INSERT INTO actions (source, rank, time, token, note)
               VALUES (?, (SELECT coalesce(max(rank), 0) + 1 FROM actions), ?, ?, ?)""",
            [source_id, time.time(), token, note],
        ).lastrowid
        set_id = cache(lambda tags: _tag_set_id(sql, tags))
        for item, answers, implied_no, draw, partial, pointers, named, denied, wording in listings:
            # The photo may have been merged, by another process, since the caller saw it.
            listing = sql.execute(
                f"""INSERT INTO listings (action, {_LISTING})
                   VALUES (
                     :action, (SELECT coalesce(merged_into, id) FROM photos WHERE id = :photo),
                     :box, :implied_no, coalesce(nullif(:draw, 0),
                     (SELECT draw FROM suggestions WHERE photo = :photo AND box = :box), 0),
                     :partial, :named, :denied, :wording)""",
                {
                    "action": action,
                    "photo": item.photo,
                    "box": box_text(item.box),
                    "implied_no": set_id(implied_no) if implied_no else None,
                    "draw": int(draw),
                    "partial": partial,
                    "named": named,
                    "denied": None if denied is None else set_id(denied),
                    "wording": wording,
                },
            ).lastrowid
            sql.executemany(
                "INSERT INTO answers (listing, tag, value, pointers) VALUES (?, ?, ?, ?)",
                [
                    (listing, tag, value, _areas_text(pointers.get(tag)) if value == 1 else None)
                    for tag, value in answers.items()
                ],
            )
        self._database.raise_revision()
        return action or 0


def _tag_sets(sql: sqlite3.Connection) -> dict[int, frozenset[int]]:
    rows = sql.execute("SELECT id, tags FROM tag_sets")
    return {key: frozenset(json.loads(tags)) for key, tags in rows}


def _listing(row: list[Any], answers: dict[int, int], sets: dict[int, frozenset[int]]) -> Listing:
    photo, box, implied_no, draw, partial, named, denied, wording = row
    return Listing(
        Item(photo, text_box(box)),
        answers,
        sets.get(implied_no, frozenset()),
        Draw(draw),
        bool(partial),
        named=named,
        denied=sets.get(denied),
        wording=wording,
    )


def _areas_text(areas: tuple[Pointer, ...] | None) -> str | None:
    return json.dumps([list(map(float, area)) for area in areas]) if areas else None


def _within(pointer: Pointer, box: Box | None, width: int, height: int) -> Pointer | None:
    """With its area in shares of a box, or of the image; None if that lies outside."""
    area = pointer[:4]
    xmin, ymin, xmax, ymax = (box and box.clipped(width, height)) or (0, 0, width, height)
    across, down = (1, 1) if max(area) > 1 else (width, height)
    left, right = (min(max((x * across - xmin) / (xmax - xmin), 0), 1) for x in area[::2])
    top, bottom = (min(max((y * down - ymin) / (ymax - ymin), 0), 1) for y in area[1::2])
    return (left, top, right, bottom, *pointer[4:]) if left < right and top < bottom else None


def _source_id(sql: sqlite3.Connection, name: str) -> int:
    sql.execute("INSERT OR IGNORE INTO sources (name) VALUES (?)", [name])
    return sql.execute("SELECT id FROM sources WHERE name = ?", [name]).fetchone()[0]


def _tag_set_id(sql: sqlite3.Connection, tags: frozenset[int]) -> int:
    text = json.dumps(sorted(tags))
    sql.execute("INSERT OR IGNORE INTO tag_sets (tags) VALUES (?)", [text])
    return sql.execute("SELECT id FROM tag_sets WHERE tags = ?", [text]).fetchone()[0]
