"""The tags. None is ever dropped, so that its answers can always come back."""

import json
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.hierarchy import is_below, moved, with_ancestors
from fewtag.core.records import Tag
from fewtag.core.tags import LEVEL_SEPARATOR, MAX_TAGS, ancestors, clean_tag, tag_key
from fewtag.store.database import Database

_RENAME = "UPDATE tags SET name = ?, key = ? WHERE id = ?"
_KEEP_FORMER_NAME = "INSERT OR IGNORE INTO tags (key, name, merged_into) VALUES (?, ?, ?)"
_COPY = """INSERT INTO tags (key, name, description, threshold, declared, state)
    SELECT ?, ?, description, threshold, declared, state FROM tags WHERE id = ?"""
_MERGE = """UPDATE tags SET merged_into = ?, merged_by = ?, yeses_only = ?, former_parent = ?
    WHERE id = ?"""


class TagEntry(NamedTuple):
    id: int
    name: str
    description: str
    threshold: float | None
    """Set by a person, in place of the model's."""


class TagRecord(NamedTuple):
    """All that bears on a tag's answers, whether it is in use, out of use or merged."""

    name: str
    in_use: bool
    merged_into: int | None
    merge_rank: int | None
    """The merge's place among the actions of the log."""
    yeses_only: bool
    """It was merged into a tag above it, of which its noes say nothing."""
    former_parent: int | None
    grouped: bool
    """It was in a group when it went out of use."""
    is_class: bool

    @property
    def is_alias(self) -> bool:
        """It is only another name for the tag that it leads to, with no answers of its own."""
        return bool(self.merged_into) and self.merge_rank is None and not self.yeses_only


class _Located(NamedTuple):
    id: int
    name: str
    state: str
    answer_id: int
    """Differs from `id` for a merged tag, which keeps its own answers in case of an undo."""


class Vocabulary:
    def __init__(self, database: Database) -> None:
        self._database = database

    def active(self) -> list[TagEntry]:
        """The tags in use, in the order in which they came."""
        return self._in_states("active")

    def declared(self) -> list[str]:
        """The tags in use that the user has named, and not only given in labels."""
        query = "SELECT name FROM tags WHERE declared AND state = 'active' AND merged_into IS NULL"
        return [name for (name,) in self._database.query(query)]

    def out_of_use(self, *, deleted: bool) -> list[TagEntry]:
        """The tags that are set aside and, if asked for, the deleted ones."""
        return self._in_states("aside", "deleted") if deleted else self._in_states("aside")

    def deleted(self) -> list[TagEntry]:
        return self._in_states("deleted")

    def merged(self) -> dict[int, int]:
        """The tag that each merged or former name now refers to."""
        query = "SELECT id, merged_into FROM tags WHERE merged_into NOT NULL"
        targets = dict(self._database.query(query))
        for tag in targets:
            while targets[tag] in targets:
                targets[tag] = targets[targets[tag]]
        return targets

    def records(self) -> dict[int, TagRecord]:
        """Every tag that there has ever been, by id."""
        rows = self._database.query(
            """SELECT tags.id, name, state = 'active' AND merged_into IS NULL, merged_into, rank,
                   yeses_only, former_parent, grouped, is_class
               FROM tags LEFT JOIN actions ON actions.id = merged_by ORDER BY tags.id"""
        )
        return {tag: TagRecord._make(row) for tag, *row in rows}

    def find(self, name: str) -> int | None:
        """The tag with this name, in any spelling, or with this former name."""
        found = self._locate(name)
        return found.id if found else None

    def present_names(self, ids: Mapping[str, int]) -> dict[str, str]:
        """Of names that once stood for these tags, those that no longer do, each with its heir."""
        records, merged = self.records(), self.merged()
        meant = {name: merged.get(id, id) for name, id in ids.items() if id in records}
        return {name: records[id].name for name, id in meant.items() if self.find(name) != id}

    def answer_id(self, name: str) -> int | None:
        """Where an answer to this name is stored; None unless it leads to a tag in use."""
        found = self._locate(name)
        return found.answer_id if found and found.state == "active" else None

    def add(self, tags: Iterable[Tag], *, declared: bool, afresh: bool = False) -> dict[str, int]:
        """Bring the tags and their parents into use, and give by name the id to answer each under.

        A deleted tag comes back only if it is `declared`, not because old labels mention it.
        A former name leads to its tag, unless it is wanted `afresh`, for a new one.
        """
        ids: dict[str, int] = {}
        with self._database.transaction() as sql:
            before = self.active()
            for tag in tags:
                name = clean_tag(tag.name)
                if not name:
                    raise InputError("a tag needs a name")
                for level in with_ancestors([name]) if afresh else ():
                    self._release(level)
                found = self._locate(name)
                for level in with_ancestors([found.name if found else self._under_parent(name)]):
                    if level not in ids:
                        ids[level] = self._activate(level, declared)
                ids[tag.name] = ids[name] = found.answer_id if found else ids[level]
                if tag.description:
                    describe = "UPDATE tags SET description = ? WHERE id = ?"
                    sql.execute(describe, [tag.description, ids[level]])
            after = self.active()
            if len(after) > MAX_TAGS:
                raise InputError(f"that makes {len(after):,} tags; the limit is {MAX_TAGS:,}")
            if after != before:
                self._database.raise_revision()
        return ids

    def mark_classes(self, ids: Iterable[int]) -> None:
        """Mark a saved model's tags, or species: whole answers say no to them, also older ones."""
        with self._database.transaction() as sql:
            mark = "UPDATE tags SET is_class = 1 WHERE id = ? AND NOT is_class"
            if sql.executemany(mark, ([tag] for tag in ids)).rowcount > 0:
                self._database.raise_revision()

    def keep_only(
        self,
        ids: Iterable[int],
        *,
        spare_declared: bool = False,
        grouped: Collection[int] | None = None,
    ) -> None:
        """Set the other tags aside, until labels or a list of tags name them again.

        Here and below, `grouped` are the tags that are in a group now, and so keep their place.
        """
        kept = set(ids)
        with self._database.transaction() as sql:
            changed = sql.executemany(
                """UPDATE tags SET state = 'aside', grouped = coalesce(?, grouped)
                   WHERE id = ? AND NOT (declared AND ?)""",
                [
                    (None if grouped is None else tag.id in grouped, tag.id, spare_declared)
                    for tag in self.active()
                    if tag.id not in kept
                ],
            )
            if changed.rowcount > 0:
                self._database.raise_revision()

    def rename(self, name: str, new_name: str) -> str | None:
        """Rename a tag, and so its children. Labels that use an old name still reach it.

        A tag that is out of use and has the new name makes way. Gives what it is called now.
        """
        new_name, displaced = clean_tag(new_name), None
        if not new_name:
            raise InputError("a tag needs a name")
        with self._database.transaction() as sql:
            tag = self.family(name)[0]
            if is_below(new_name, tag.name):
                raise InputError(f"'{name}' cannot become a child of itself")
            self.add(map(Tag, ancestors(new_name)), declared=True, afresh=True)
            self._release(new_name)
            new_name = self._under_parent(new_name)
            if (holder := self._at(new_name)) and holder.id != tag.id:
                if holder.state == "active":
                    raise InputError(f"there already is a tag '{new_name}': merge the two instead")
                names = (f"{holder.name} (old{f' {n}' if n > 1 else ''})" for n in count(1))
                displaced = next(free for free in names if not self._at(free))
                self._move(holder.name, displaced)
            sql.executemany(
                _KEEP_FORMER_NAME,
                [(tag_key(old.name), old.name, old.id) for old in self._move(tag.name, new_name)],
            )
            self._database.raise_revision()
        return displaced

    def merge(self, name: str, into: str, action: int, grouped: Collection[int]) -> None:
        """`action` marks the moment in the log. The tags below it, all out of use, go along."""
        with self._database.transaction() as sql:
            (tag, *children), target = self.family(name), self.family(into)[0]
            if children:
                raise InputError(f"'{tag.name}' has tags below it: merge or rename those first")
            if tag.id == target.id:
                raise InputError("a tag cannot be merged into itself")
            below = [x for x in self.out_of_use(deleted=True) if is_below(x.name, tag.name)]
            branch = [tag, *sorted(below, key=lambda child: len(child.name))]
            parents = [self.find(x.name.rpartition(LEVEL_SEPARATOR)[0]) for x in branch]
            sql.execute("UPDATE tags SET grouped = ? WHERE id = ?", [tag.id in grouped, tag.id])
            is_upward = is_below(tag.name, target.name)
            for member, parent in zip(branch, parents, strict=True):
                heir, name = target.id, moved(member.name, tag.name, target.name)
                has_heir = member is not tag and not is_upward and not self._locate(name)
                if has_heir:
                    name = self._under_parent(name)
                    heir = sql.execute(_COPY, [tag_key(name), name, member.id]).lastrowid or 0
                yeses_only = is_upward or not (member is tag or has_heir)
                sql.execute(_MERGE, [heir, action, yeses_only, parent, member.id])
            self._database.raise_revision()

    def delete(self, name: str, grouped: Collection[int]) -> None:
        with self._database.transaction() as sql:
            sql.executemany(
                "UPDATE tags SET state = 'deleted', grouped = ? WHERE id = ?",
                [(tag.id in grouped, tag.id) for tag in self.family(name)],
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

    def _at(self, name: str) -> _Located | None:
        """The tag that has, or once had, just this name."""
        select = "SELECT id, name, state, merged_into, merged_by NOT NULL OR yeses_only FROM tags"
        rows, answer_id = self._database.query(f"{select} WHERE key = ?", [tag_key(name)]), None
        while rows:
            tag, name, state, merged_into, keeps_answers = rows[0]
            if merged_into is None:
                return _Located(tag, name, state, answer_id or tag)
            answer_id = answer_id or (tag if keeps_answers else None)
            rows = self._database.query(f"{select} WHERE id = ?", [merged_into])
        return None

    def _locate(self, name: str) -> _Located | None:
        return self._at(name) or self._at(self._under_parent(clean_tag(name)))

    def _under_parent(self, name: str) -> str:
        """The name, with its parent as that is now called and spelled."""
        current, *_ = levels = name.split(LEVEL_SEPARATOR)
        for parent, level in zip(ancestors(name), levels[1:], strict=True):
            found = self._at(parent) or self._at(current)
            current = f"{found.name if found else current}{LEVEL_SEPARATOR}{level}"
        return current

    def _release(self, name: str) -> None:
        """If this is a former name, free it. Answers that were given under it stay its tag's."""
        with self._database.transaction() as sql:
            release = "UPDATE tags SET key = '|' || id WHERE key = ? AND merged_into NOT NULL"
            sql.execute(release, [tag_key(name)])

    def _move(self, root: str, new_root: str) -> list[TagEntry]:
        """Rename a branch, with its tags that are out of use, and give them as they were."""
        tags = self._in_states("active", "aside", "deleted")
        branch = [x for x in tags if tag_key(x.name) == tag_key(root) or is_below(x.name, root)]
        with self._database.transaction() as sql:
            # Their keys are freed first, as one may take the name that another leaves.
            sql.executemany("UPDATE tags SET key = '|' || id WHERE id = ?", (x[:1] for x in branch))
            for tag in branch:
                name = moved(tag.name, root, new_root)
                self._release(name)
                if self._at(name):
                    raise InputError(f"there already is a tag '{name}': merge the two instead")
                sql.execute(_RENAME, [name, tag_key(name), tag.id])
        return branch

    def _activate(self, name: str, declared: bool) -> int:
        """Its parent comes first. Below one that stays deleted, a tag is deleted too."""
        with self._database.transaction() as sql:
            found, parent = self._at(name), self._at(name.rpartition(LEVEL_SEPARATOR)[0])
            insert = "INSERT INTO tags (key, name) VALUES (?, ?)"
            tag = found.id if found else sql.execute(insert, [tag_key(name), name]).lastrowid or 0
            is_deleted = not declared and any(x and x.state == "deleted" for x in (found, parent))
            sql.execute(
                "UPDATE tags SET state = ?, declared = declared OR ? WHERE id = ?",
                ["deleted" if is_deleted else "active", declared, tag],
            )
            return tag
