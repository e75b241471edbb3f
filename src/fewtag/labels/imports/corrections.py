"""Tells a person's labels from fewtag's own tags.csv, of which only changed rows are answers.

The rows are compared with every table of tags that fewtag has written, in any order and whatever
the file's name or format. A person's own labels can agree with the guesses too, so the file's
history counts as well: where it lies, when it was saved, and whether its images were suggested.
If both readings remain plausible, the user is asked.
"""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.files import file_digest
from fewtag.core.records import Box, Item, LabelRow, LabelSet
from fewtag.core.tags import tag_key
from fewtag.formats.read.tabular.cells import TagSplitter, unguard
from fewtag.labels.answers import resolve
from fewtag.labels.imports.imported import Imported
from fewtag.labels.imports.sources import place_of, short_name
from fewtag.project.workspace import Workspace
from fewtag.store.outputs import OutputLog, cells_of, shared_tables

Key = tuple[str, Box | None]
Guesses = dict[Key, list[str]]

_NOT_IN_THE_STATE = -1
_WHOLE = 0.9
"""A file that lists this share of a table's rows lists all of it."""
_SCREENFUL = 20
"""Up to this many rows that all equal the guesses count as a person's answers, with no question."""
_FEW = 3
"""Up to this many unchanged rows, beside changed ones, are taken to have been checked by hand."""
_ORDERS = 100
"""Nobody hits on the order of the model's tags if there are more than this to choose from."""

_split = lru_cache(4096)(TagSplitter().split)


def as_corrections(
    workspace: Workspace, imported: Imported, path: Path, *, all_rows: bool | None, alone: bool
) -> tuple[LabelSet, int] | None:
    """The changed rows and the id of the table that they correct, or None if all rows count.

    `path` need not exist. `all_rows` False says that it was made from a table of fewtag's.
    Unless the file is read `alone`, that may be meant for another.
    """
    labels, outputs = imported.labels, OutputLog(workspace.database)
    if all_rows or not (labels.headings and labels.implies_no):
        return None
    details, stat = workspace.log.details(imported.source), path.is_file() and path.stat()
    was_read_in_full = bool(stat and details and not details.get("corrects"))
    all_rows = None if was_read_in_full and not alone else all_rows
    is_own = was_read_in_full and all_rows is None
    is_as_read = bool(stat) and path.stat().st_ctime < workspace.log.last_import(imported.source)
    if is_own and is_as_read:
        return None
    is_taken_back = was_read_in_full and is_as_read
    saved = stat.st_mtime if stat and (all_rows is None or is_taken_back) else math.inf
    in_place = outputs.last_table_at(place_of(workspace, path))
    rows = _Rows(workspace, imported)
    key, guesses = rows.closest_table(outputs, saved, in_place, details.get("corrects"))
    compared = _Comparison(rows, guesses)
    for table in shared_tables(workspace.folder, saved):
        other = _Comparison(rows, rows.guesses_in(table.lines, table.base))
        if len(other.echoes) <= len(compared.echoes) + bool(in_place):
            continue
        if table.was_printed or all_rows is False:
            key, compared = _NOT_IN_THE_STATE, other
        elif other.has_own_headings and other.is_whole and other.agrees(0.8) and not is_own:
            # Fresh states are often given the same labels, so only a whole copy raises a doubt.
            raise other.question()
    if not compared.guesses:
        if all_rows is False:
            raise InputError(f"{rows.name}: fewtag knows no tags.csv to compare it with")
        return None
    was_copy = bool(in_place or details.get("corrects"))
    was_copy |= bool(stat) and compared.is_whole and outputs.has_written(file_digest(path))
    if all_rows is False or compared.is_copy(was_copy=was_copy, was_own=is_own, is_file=bool(stat)):
        # A row that is back as it was withdraws its correction, which later tables only repeat.
        corrected = details.get("corrected", ()) if key == details.get("corrects") else ()
        withdrawing = _last_added(workspace, imported.source) if is_taken_back else set(corrected)
        return compared.corrections(withdrawing=withdrawing), key
    return None


def _last_added(workspace: Workspace, source: str) -> set[str]:
    """The paths that only the source's last import has named."""
    actions = workspace.log.current_actions()
    named = [{x.named for x in listings} for action, listings in actions if action.source == source]
    return named[-1].difference(*named[:-1]) if named else set()


class _Rows:
    """A file's rows by their item, and what the state knows of those items."""

    def __init__(self, workspace: Workspace, imported: Imported) -> None:
        self._workspace, self._imported = workspace, imported
        self.labels, self.name = imported.labels, short_name(workspace, imported.source)

    @cached_property
    def _files(self) -> dict[str, str]:
        return {row.path: path for path, row in self._imported.matched + self._imported.blanks}

    @cached_property
    def by_key(self) -> dict[Key, LabelRow]:
        rows = self.labels.rows + self.labels.blanks
        return {(self._files.get(row.path, row.path), row.box): row for row in rows}

    def guesses_in(self, lines: Iterable[str], base: Path | None = None) -> Guesses:
        """The tags in each line of a table, whose paths start at `base` or else at the folder."""
        guesses, inside = Guesses(), f"{self._workspace.folder.as_posix()}/"
        for name, *rest in map(cells_of, lines):
            if rest and name != "path":
                path, box = unguard(name), Box(*map(int, rest[:-1])) if any(rest[:-1]) else None
                if base and path not in self._files:
                    path = Path(os.path.normpath(base / path)).as_posix().removeprefix(inside)
                # The image may have moved since, and be matched by its name.
                guesses[self._files.get(path, path), box] = _split(rest[-1])[0]
        return guesses

    @cached_property
    def novel(self) -> set[Key]:
        """The rows that give a tag which no person has given to their item."""
        table, given = resolve(self._workspace), dict[Item, set[str]]()
        for row, column in np.argwhere(table.values == 1).tolist():
            given.setdefault(table.items[row], set()).add(_comparable(table.tags[column]))
        return {
            key
            for key, row in self.by_key.items()
            if not _tags(row) <= given.get(self._items[key], set())
        }

    @cached_property
    def suggested(self) -> set[Key]:
        suggested = self._workspace.log.suggested()
        return {key for key, item in self._items.items() if item in suggested}

    @cached_property
    def _items(self) -> dict[Key, Item]:
        photos = {file.path: file.photo for file in self._workspace.catalogue.files()}
        return {key: Item(photos.get(key[0], -1), key[1]) for key in self.by_key}

    def closest_table(
        self, outputs: OutputLog, saved: float, in_place: int | None, corrected: int | None
    ) -> tuple[int, Guesses]:
        """Of the tables that are older than the file, the one that explains most of its rows."""
        # A row that was corrected to what another table had is still a correction.
        head_start = {corrected: 0.5, in_place: 1.5}
        lines, explained, scores = set[str](), 0, dict[int, float]()
        for table in outputs.tables():
            explained += self._explained(table.lines - lines) - self._explained(table.lines & lines)
            lines ^= table.lines
            if table.time <= saved or table.id in head_start:
                scores[table.id] = explained + head_start.get(table.id, 0)
        best, lines = max(scores, key=scores.__getitem__, default=None), set()
        for table in outputs.tables() if best else ():
            lines ^= table.lines
            if table.id == best:
                return table.id, self.guesses_in(lines)
        return _NOT_IN_THE_STATE, {}

    def _explained(self, lines: set[str]) -> int:
        """How many of these lines the file repeats, other than what people have answered."""
        return sum(
            not _differs(row, tags) and (key in self.novel or not tags)
            for key, tags in self.guesses_in(lines).items()
            if (row := self.by_key.get(key))
        )


@dataclass
class _Comparison:
    """A file's rows against one table of fewtag's."""

    rows: _Rows
    guesses: Guesses

    @cached_property
    def changed(self) -> dict[Key, LabelRow]:
        rows = self.rows.by_key
        return {key: row for key, row in rows.items() if _differs(row, self.guesses.get(key, []))}

    @cached_property
    def unchanged(self) -> set[Key]:
        return (self.rows.by_key.keys() & self.guesses.keys()) - self.changed.keys()

    @cached_property
    def echoes(self) -> set[Key]:
        """The rows that would turn a guess into an answer, if the file were read in full."""
        return self.unchanged and self.unchanged & self.rows.novel

    @property
    def has_own_headings(self) -> bool:
        """As in tags.csv, or in a CSV export that has lost the column of who gave each tag."""
        images, *lists = self.rows.labels.headings
        return images == "path" and ("tags" in lists or "tag" in lists)

    @property
    def is_whole(self) -> bool:
        return len(self.rows.by_key.keys() & self.guesses.keys()) >= _WHOLE * len(self.guesses)

    def agrees(self, share: float) -> bool:
        return len(self.unchanged) >= share * (len(self.unchanged) + len(self.changed))

    def is_copy(self, *, was_copy: bool, was_own: bool, is_file: bool) -> bool:
        """Whether the file was made from the table. Raises InputError if that cannot be told.

        It `was_copy` if fewtag wrote a table there, or has read it as one. It `was_own` if it has
        been read in full.
        """
        rows = self.rows
        if rows.suggested.issuperset(rows.by_key) and not self.is_whole:
            return False
        if was_copy:
            return self.has_own_headings or self.agrees(0.5)
        if not self.echoes or (was_own and not self.is_whole):
            return False
        unprompted = len(self.echoes - rows.suggested)
        if not self.has_own_headings:
            most = _FEW if self.changed and self.is_whole else _SCREENFUL
            is_doubtful = self.agrees(0.9) and unprompted > most and (is_file or self.is_whole)
        elif self.is_whole and not was_own:
            # Without any change, it may as well be a person's labels that the model got right.
            if self.changed and self.agrees(0.75) and not self._is_retyped():
                return True
            is_doubtful = self.agrees(0.25)
        else:
            most = _FEW if self.changed and self.agrees(0.5) else _SCREENFUL
            is_doubtful = self.agrees(0.25) and unprompted > most
        if is_doubtful or (self.agrees(0.25) and self._has_own_order()):
            raise self.question()
        return False

    def question(self) -> InputError:
        return InputError(
            f"{self.rows.name}: {len(self.echoes):,} of its rows are just what fewtag guessed, and "
            "it may have been copied from a tags.csv. If a person wrote or checked every row, pass "
            f"--all-rows. To count only the {len(self.changed):,} that differ, pass --changed-rows "
            "(in Python, all_rows=True or False)"
        )

    def corrections(self, *, withdrawing: set[str]) -> LabelSet:
        """A changed row is the whole answer for its item, and a tag taken out of it is a no."""
        labels, changed, remarks = self.rows.labels, self.changed, []
        if len(labels.headings) > 2:
            raise InputError(
                f"{self.rows.name} has fewtag's guesses in 'tags', and more tags beside them; "
                "name the column that holds your answers with --columns tags=HEADING"
            )
        emptied = {key for key, row in changed.items() if not (row.answers or row.none_apply)}
        tagged = sum(bool(self.guesses.get(key)) for key in self.rows.by_key)
        if len(emptied) > max(_FEW, tagged / 2):
            changed = {key: row for key, row in changed.items() if key not in emptied}
            remarks.append("most rows were emptied, so they count as unlabelled, not as (none)")
        answered = []
        for key, row in changed.items():
            kept = _tags(row)
            removed = (tag for tag in self.guesses.get(key, ()) if _comparable(tag) not in kept)
            answers = {**dict.fromkeys(removed, False), **row.answers}
            answered.append(replace(row, answers=answers, none_apply=True))
        others = [row for key, row in self.rows.by_key.items() if key not in changed]
        remarks.append(
            f"only the rows that differ from what fewtag wrote are answers ({len(changed):,}), and "
            f"the guesses in the other {len(others):,} stay guesses. If you have checked every "
            "row, add --all-rows"
        )
        return replace(
            labels,
            rows=answered,
            tags=list(dict.fromkeys(tag for row in changed.values() for tag in row.answers)),
            blanks=[replace(row, answers={}) for row in others if row.path in withdrawing],
            remarks=[*labels.remarks, *remarks],
            whole_vocabulary=True,
        )

    def _has_own_order(self) -> bool:
        """Whether the guesses are repeated in the model's order, too often for chance.

        Pairs do not count, since a person's habit often agrees with the model on those.
        """
        rows = [(self.rows.by_key[x], self.guesses[x]) for x in self.echoes - self.rows.suggested]
        orders = sum(math.lgamma(len(tags) + 1) for _, tags in rows if len(tags) > 2)
        return orders > math.log(_ORDERS) and all(list(row.answers) == tags for row, tags in rows)

    def _is_retyped(self) -> bool:
        """Whether several rows give the table's tags in another order or spelling, or `(none)`."""
        pairs = ((row, self.guesses.get(key)) for key, row in self.rows.by_key.items())
        respelled = sum(
            (row.none_apply or list(row.answers) != tags) and _tags(row) == _comparables(tags)
            for row, tags in pairs
            if tags is not None
        )
        return respelled > _FEW


def _differs(row: LabelRow, guessed: list[str]) -> bool:
    if list(row.answers) == guessed and all(row.answers.values()):
        return row.none_apply
    if len(row.answers) != len(guessed) and guessed and _letters(row.answers) == _letters(guessed):
        return False  # The same cell, split at a --separator that was meant for another file.
    # A row that only says that its author is unsure corrects nothing.
    return _tags(row) != _comparables(guessed) and bool(row.answers or not row.partial)


def _letters(tags: Iterable[str]) -> str:
    return "".join(filter(str.isalnum, "".join(tags)))


def _tags(row: LabelRow) -> set[str]:
    return _comparables(tag for tag, value in row.answers.items() if value)


def _comparables(tags: Iterable[str]) -> set[str]:
    return set(map(_comparable, tags))


def _comparable(tag: str) -> str:
    """A spreadsheet saves the tag 007 as 7, and 1.50 as 1.5."""
    is_number = tag.replace(".", "", 1).isdecimal()
    return repr(float(tag)) if is_number and len(tag) < 16 else tag_key(tag)
