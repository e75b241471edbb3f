"""The tags. None is ever dropped, so that its answers can always come back."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.hierarchy import is_below, moved, with_ancestors
from fewtag.core.records import Tag
from fewtag.core.tags import MAX_TAGS, ancestors, clean_tag, tag_key
from fewtag.store.database import Database


class TagEntry(NamedTuple):
    id: int
    name: str
    description: str
    threshold: float | None
    """Set by a person, in place of the model's."""


class Vocabulary:
    def __init__(self, database: Database) -> None:
        self._database = database

    def active(self) -> list[TagEntry]:
        """The tags in use, in the order in which they came."""
        return self._in_states("active")

    def out_of_use(self, *, deleted: bool) -> list[TagEntry]:
        """The tags that are set aside and, if asked for, the deleted ones."""
        return self._in_states("aside", "deleted") if deleted else self._in_states("aside")

    def merged(self) -> dict[int, int]:
        """The tag that each merged or former name now refers to."""
        return dict(
            self._database.query("SELECT id, merged_into FROM tags WHERE merged_into NOT NULL")
        )

    def merged_upwards(self) -> set[int]:
        """The tags that were merged into one above them."""
        rows = self._database.query(
            "SELECT id, name, merged_into FROM tags WHERE merged_into NOT NULL"
        )
        return {tag for tag, name, into in rows if into in map(self.find, ancestors(name))}

    def find(self, name: str) -> int | None:
        rows = self._database.query(
            "SELECT coalesce(merged_into, id) FROM tags WHERE key = ?", [tag_key(name)]
        )
        return rows[0][0] if rows else None

    def add(self, tags: Iterable[Tag], *, declared: bool) -> dict[str, int]:
        """Bring the tags and their parents into use, and give the id of each by name.

        A deleted tag comes back only if it is `declared`, not because old labels mention it.
        """
        ids: dict[str, int] = {}
        with self._database.transaction() as sql:
            before = self.active()
            for tag in tags:
                name = clean_tag(tag.name)
                if not name:
                    raise InputError("a tag needs a name")
                for level in with_ancestors([name]):
                    if level not in ids:
                        ids[level] = self._activate(level, declared)
                ids[tag.name] = ids[name]
                if tag.description:
                    sql.execute(
                        "UPDATE tags SET description = ? WHERE id = ?", [tag.description, ids[name]]
                    )
            after = self.active()
            if len(after) > MAX_TAGS:
                raise InputError(f"that makes {len(after):,} tags; the limit is {MAX_TAGS:,}")
            if after != before:
                self._database.raise_revision()
        return ids

    def keep_only(self, ids: Iterable[int], *, spare_declared: bool = False) -> None:
        """Set the other tags aside, until labels or a list of tags name them again."""
        kept = set(ids)
        with self._database.transaction() as sql:
            changed = sql.executemany(
                "UPDATE tags SET state = 'aside' WHERE id = ? AND NOT (declared AND ?)",
                [(tag.id, spare_declared) for tag in self.active() if tag.id not in kept],
            )
            if changed.rowcount > 0:
                self._database.raise_revision()

    def rename(self, name: str, new_name: str) -> None:
        """Rename a tag, and so its children. Labels that use an old name still reach it."""
        new_name = clean_tag(new_name)
        if not new_name:
            raise InputError("a tag needs a name")
        with self._database.transaction() as sql:
            family = self.family(name)
            root, in_use = family[0].name, {tag.id for tag in self.active()}
            if is_below(new_name, root):
                raise InputError(f"'{name}' cannot become a child of itself")
            family += [tag for tag in self.out_of_use(deleted=True) if is_below(tag.name, root)]
            for tag in family:
                renamed = moved(tag.name, root, new_name)
                if self.find(renamed) in in_use - {tag.id}:
                    if tag.id not in in_use:
                        continue
                    raise InputError(f"there already is a tag '{renamed}': merge the two instead")
                # A tag that is out of use gives up its name, and keeps its answers.
                sql.execute(
                    "UPDATE tags SET key = '|' || id WHERE key = ? AND id != ?",
                    [tag_key(renamed), tag.id],
                )
                sql.execute(
                    "UPDATE tags SET name = ?, key = ? WHERE id = ?",
                    [renamed, tag_key(renamed), tag.id],
                )
                sql.execute(
                    "INSERT OR IGNORE INTO tags (key, name, merged_into) VALUES (?, ?, ?)",
                    [tag_key(tag.name), tag.name, tag.id],
                )
            self.add(map(Tag, ancestors(new_name)), declared=True)
            self._database.raise_revision()

    def merge(self, name: str, into: str) -> None:
        with self._database.transaction() as sql:
            (tag, *children), target = self.family(name), self.family(into)[0]
            if children:
                raise InputError(f"'{tag.name}' has tags below it: merge or rename those first")
            if tag.id == target.id:
                raise InputError("a tag cannot be merged into itself")
            sql.execute(
                "UPDATE tags SET merged_into = ? WHERE ? IN (id, merged_into)", [target.id, tag.id]
            )
            self._database.raise_revision()

    def delete(self, name: str) -> None:
        with self._database.transaction() as sql:
            sql.executemany(
                "UPDATE tags SET state = 'deleted' WHERE id = ?",
                [[tag.id] for tag in self.family(name)],
            )
            self._database.raise_revision()

    def describe(self, name: str, description: str) -> None:
        """Set the text that is matched in place of the name; an empty one goes back to the name."""
        with self._database.transaction() as sql:
            tag = self.family(name)[0]
            if description != tag.description:
                sql.execute("UPDATE tags SET description = ? WHERE id = ?", [description, tag.id])
                self._database.raise_revision()

    def set_threshold(self, name: str, threshold: float | None) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"a threshold lies between 0 and 1, not at {threshold}")
        value = None if threshold is None else float(threshold)  # SQLite takes no numpy float32.
        with self._database.transaction() as sql:
            sql.execute(
                "UPDATE tags SET threshold = ? WHERE id = ?", [value, self.family(name)[0].id]
            )

    def family(self, name: str) -> list[TagEntry]:
        """A tag in use, then all the tags below it."""
        tags, wanted = self.active(), self.find(name)
        head = [tag for tag in tags if tag.id == wanted]
        if not head:
            raise InputError(f"there is no tag '{name}'")
        return head + [tag for tag in tags if is_below(tag.name, head[0].name)]

    def spelling(self, name: str) -> str:
        """The present name of a tag in use, given any spelling or former name."""
        return self.family(name)[0].name

    def _in_states(self, *states: str) -> list[TagEntry]:
        query = """SELECT id, name, description, threshold FROM tags WHERE merged_into IS NULL
                   AND state IN (SELECT value FROM json_each(?)) ORDER BY id"""
        return list(map(TagEntry._make, self._database.query(query, [json.dumps(states)])))

    def _activate(self, name: str, declared: bool) -> int:
        with self._database.transaction() as sql:
            tag = self.find(name)
            if tag is None:
                insert = "INSERT INTO tags (key, name) VALUES (?, ?)"
                tag = sql.execute(insert, [tag_key(name), name]).lastrowid or 0
            sql.execute(
                """UPDATE tags SET state = 'active', declared = declared OR :declared
                   WHERE id = :tag AND (state != 'deleted' OR :declared)""",
                {"tag": tag, "declared": declared},
            )
            return tag
