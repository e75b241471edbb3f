"""The one history: every save of answers and every edit of the tags, to undo and to redo.

An entry points at its answers in the log, and holds the columns of the tags that it edited, as
they were before and after. The same goes for the settings that it edited, by their names.
"""

import json
import sqlite3
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.records import Item
from fewtag.core.tags import LEVEL_SEPARATOR
from fewtag.store.database import Database, text_box

TagRows = dict[int, dict[str, Any]]
"""The table of tags: each row's columns, by id."""

_IN_FORCE, _UNDONE, _PASSED_OVER = 0, 1, 2
_NEXT_TURN = "(SELECT coalesce(max(turn), 0) + 1 FROM changes)"
_CHANGES = """SELECT changes.id, changes.time, changes.note, remarks, changes.undone > 0
    FROM changes LEFT JOIN actions ON actions.id = action
    WHERE (changes.undone OR edits != '[]' OR NOT actions.undone)"""
"""Leaves out the saves whose source was forgotten."""


class Change(NamedTuple):
    """An entry of the history. `remarks` tells what it did beyond its `note`."""

    id: int
    time: float
    note: str
    remarks: str
    undone: bool


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def tag_rows(self) -> TagRows:
        with self._database.transaction(write=False) as sql:
            rows = sql.execute("SELECT * FROM tags")
            columns = [column[0] for column in rows.description]
            return {row[0]: dict(zip(columns, row, strict=True)) for row in rows}

    def record(
        self,
        before: TagRows,
        note: str,
        remarks: str = "",
        *,
        action: int | None = None,
        given_at: float | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Change | None:
        """Add an entry for `action` and the tags' changes since `before`. None if it is empty.

        `settings` holds the earlier values of those that may have changed.
        """
        with self._database.transaction() as sql:
            edits: list[tuple[int | str, Any, Any]] = [*_edits(before, self.tag_rows())]
            for name, old in (settings or {}).items():
                if (new := self._database.setting(name)) != old:
                    edits.append((name, {"value": old}, {"value": new}))
            if action is None and all(after.keys() == {"declared"} for *_, after in edits):
                return None
            sql.execute("UPDATE changes SET undone = ? WHERE undone = ?", [_PASSED_OVER, _UNDONE])
            change = sql.execute(
                f"""INSERT INTO changes (turn, time, note, remarks, action, edits)
                    VALUES ({_NEXT_TURN}, ?, ?, ?, ?, ?)""",
                [given_at or time.time(), note, remarks, action, json.dumps(edits)],
            ).lastrowid
            return self.find(change or 0)

    def find(self, change: int) -> Change | None:
        return self._first("changes.id = ?", change)

    def saved_as(self, token: str) -> Change | None:
        return self._first("action = (SELECT id FROM actions WHERE token = ?)", token)

    def next_to_undo(self) -> Change | None:
        return self._first("changes.undone = ?", _IN_FORCE)

    def next_to_redo(self) -> Change | None:
        """The last that was undone, unless another change has been made since."""
        return self._first("changes.undone = ?", _UNDONE)

    def latest(self, limit: int, *, undone: bool = False) -> list[Change]:
        """Those in force and, if asked for, the undone ones too, in the order in which undo goes.

        So a save that came late stands where it arrived, not where it was given.
        """
        query = f"""{_CHANGES} AND (? OR NOT changes.undone)
            ORDER BY max(changes.time, coalesce(actions.time, 0)) DESC, turn DESC LIMIT ?"""
        return list(map(_change, self._database.query(query, [undone, limit])))

    @property
    def turn(self) -> int:
        """Rises with each change, undo and redo, by any process."""
        return self._database.query(f"SELECT {_NEXT_TURN}")[0][0]

    def answers_since(self, moment: float) -> list[tuple[Item, int, int]]:
        """The answers in force that were given after a moment, in order: item, tag id, value."""
        rows = self._database.query(
            """SELECT photo, box, tag, value FROM changes
               JOIN actions ON actions.id = changes.action
               JOIN listings ON listings.action = actions.id JOIN answers ON listing = listings.id
               WHERE changes.time > ? AND changes.time <= ? AND NOT actions.undone
               ORDER BY changes.time""",
            [moment, time.time()],
        )
        return [(Item(photo, text_box(box)), tag, value) for photo, box, tag, value in rows]

    def reverse(self, change: Change) -> list[str]:
        """Undo a change that is in force, or redo one that is not, as the newest of all.

        Gives the tags that it added and that must stay, as answers or other tags now need them.
        """
        with self._database.transaction() as sql:
            query = "SELECT action, edits FROM changes WHERE id = ?"
            action, stored = sql.execute(query, [change.id]).fetchone()
            edits, undoing = json.loads(stored), not change.undone
            sql.execute("UPDATE actions SET undone = ? WHERE id = ?", [undoing, action])
            sql.execute(
                f"UPDATE changes SET undone = ?, turn = {_NEXT_TURN} WHERE id = ?",
                [undoing, change.id],
            )
            if not undoing:
                sql.execute("UPDATE changes SET time = ? WHERE id = ?", [time.time(), change.id])
                newest = "UPDATE actions SET rank = (SELECT max(rank) + 1 FROM actions)"
                sql.execute(f"{newest} WHERE id = ?", [action])
            if action or any(after.keys() != {"threshold"} for *_, after in edits):
                self._database.raise_revision()
            if undoing:
                edits = [(tag, after, before) for tag, before, after in reversed(edits)]
            of_tags = [edit for edit in edits if isinstance(edit[0], int)]
            of_settings = [edit for edit in edits if isinstance(edit[0], str)]
            staying = self._replay(sql, of_tags) if of_tags else []
            if staying is None or not all(self._replay_setting(*edit) for edit in of_settings):
                verb = "undone" if undoing else "redone"
                raise InputError(f"“{change.note}” cannot be {verb}: those tags have changed since")
            return staying

    def _replay_setting(self, name: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
        fits = self._database.setting(name) == old["value"]
        if fits:
            self._database.remember(name, new["value"])
        return fits

    def _replay(self, sql: sqlite3.Connection, edits: list[Any]) -> list[str] | None:
        """Apply the edits, and name the tags that could not be removed. None if they do not fit."""
        then, rows = self.tag_rows(), self.tag_rows()
        for tag, old, new in edits:
            if old is None:
                rows.setdefault(tag, new)
            elif new is not None:
                # Imports declare tags and set them aside without an entry in the history.
                own = [name for name in old if name not in ("declared", "state", "grouped")]
                if tag not in rows or any(rows[tag][name] != old[name] for name in own):
                    return None
                rows[tag].update(new)
        staying, going = [], [tag for tag, _, new in edits if new is None and tag in rows]
        answered = _answered_tags(sql) if going else set()
        for tag in going:
            row = rows.pop(tag)
            if row["merged_into"] is None and (tag in answered or _is_needed(row, rows)):
                rows[tag] = row
                staying.append(row["name"])
        has_namesakes = len({row["key"] for row in rows.values()}) < len(rows)
        if has_namesakes or _dangling(rows) - _dangling(then):
            return None
        differing = [tag for tag in then.keys() | rows.keys() if then.get(tag) != rows.get(tag)]
        sql.executemany("DELETE FROM tags WHERE id = ?", ([tag] for tag in differing))
        for row in filter(None, map(rows.get, differing)):
            columns, marks = ", ".join(row), ", ".join("?" * len(row))
            sql.execute(f"INSERT INTO tags ({columns}) VALUES ({marks})", list(row.values()))
        return staying[::-1]

    def _first(self, condition: str, value: int | str) -> Change | None:
        query = f"{_CHANGES} AND {condition} ORDER BY turn DESC LIMIT 1"
        return next(map(_change, self._database.query(query, [value])), None)


def _change(row: tuple[int, float, str, str, int]) -> Change:
    return Change(*row[:4], bool(row[4]))


def _edits(before: TagRows, after: TagRows) -> list[tuple[int, Any, dict[str, Any]]]:
    """For each tag that differs, the columns that do. A new tag has None before it."""
    edits: list[tuple[int, Any, dict[str, Any]]] = []
    for tag, row in after.items():
        if (old := before.get(tag)) is None:
            edits.append((tag, None, row))
        elif old != row:
            changed = {name: value for name, value in row.items() if value != old[name]}
            edits.append((tag, {name: old[name] for name in changed}, changed))
    return edits


def _answered_tags(sql: sqlite3.Connection) -> set[int]:
    in_force = "listings JOIN actions ON actions.id = action AND NOT undone"
    rows = sql.execute(
        f"""SELECT tag FROM {in_force} JOIN answers ON listing = listings.id
            UNION SELECT value FROM tag_sets, json_each(tag_sets.tags)
            WHERE tag_sets.id IN (SELECT implied_no FROM {in_force}
                                  UNION SELECT denied FROM {in_force})"""
    )
    return {tag for (tag,) in rows}


def _parent_key(row: dict[str, Any]) -> str:
    return row["key"].rpartition(LEVEL_SEPARATOR)[0]


def _is_needed(row: dict[str, Any], others: TagRows) -> bool:
    """Whether a tag has been merged into this one, or would have no parent without it."""
    if any(other["merged_into"] == row["id"] for other in others.values()):
        return True
    unmerged = [other for other in others.values() if other["merged_into"] is None]
    is_replaced = any(other["key"] == row["key"] for other in others.values())
    return not is_replaced and row["key"] in map(_parent_key, unmerged)


def _dangling(rows: TagRows) -> set[int]:
    """The tags in use whose parent is not, and those whose chain of merges ends at no tag."""
    unmerged = {tag: row for tag, row in rows.items() if row["merged_into"] is None}
    in_use = {tag: row for tag, row in unmerged.items() if row["state"] == "active"}
    parents = {"", *(row["key"] for row in in_use.values())}
    orphans = {tag for tag, row in in_use.items() if _parent_key(row) not in parents}
    reached = set(unmerged)
    while more := {tag for tag in rows.keys() - reached if rows[tag]["merged_into"] in reached}:
        reached |= more
    return orphans | (rows.keys() - reached)
