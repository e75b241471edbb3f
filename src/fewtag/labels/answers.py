"""The rules of answers: how the current ones follow from the log.

1. An answer is yes, no or unknown, for one item and one tag. A row that lists an item also implies
   a no to its source's other tags and to those of `--tags`, unless the source is partial.
2. A whole answer (`(none)`, a row in a column of species, or a corrected row of tags.csv) is a
   plain no to every other tag in use at the time. Of the tags that come later, it implies a no to
   a saved model's and to species, and leaves the rest unknown. A `(none)` from before there was
   any tag marks a good example, and implies a no to them all.
3. Of an imported source, only the last row for an item counts. An answer is as old as the import
   that first gave it, so reading a row again changes nothing. A whole answer is dated as a whole.
4. The strongest answer wins. Direct answers and corrections of tags.csv are stronger than imports,
   and plain answers are stronger than implied ones. Then the newer is stronger, and then the yes.
   A direct "not sure" competes in the same way, and leaves the tag unknown if it wins.
5. A yes is a yes to the tags above it, and a no is a no to those below. In a group, a yes is a no
   to the other tags. A yes that contradicts a stronger answer in one of these ways becomes a no.
6. A tag that is deleted or set aside keeps its answers, and they still count under rule 5.
7. A merge makes a yes of every item that had a yes to either tag, and otherwise a no of a no to
   either. Later answers, under either name, are about the one tag. A tag that is merged into one
   above it counts under rule 6.

Nothing derived is stored, so undoing a change gives the answers that there would be without it.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewtag.core.hierarchy import is_below
from fewtag.core.records import Answer, Box, Draw, Item, Problem
from fewtag.labels.columns import TagColumns
from fewtag.labels.standing_rows import StandingRow, standing_rows
from fewtag.learn.records import UNKNOWN
from fewtag.project.workspace import Workspace
from fewtag.store.log import REVIEW, Action

_IMPLIED, _PLAIN, _DIRECT = 1, 2, 3


class Conflict(NamedTuple):
    """One source says yes and another says no. `kept` is the answer that wins."""

    path: str
    tag: str
    yes_from: str
    no_from: str
    kept: bool

    @property
    def problem(self) -> Problem:
        said = f"yes in {Path(self.yes_from).name} and no in {Path(self.no_from).name}"
        return Problem(self.path, f"'{self.tag}' is {said}; {'yes' if self.kept else 'no'} stands")


@dataclass(frozen=True)
class AnswerTable:
    """The current answers of n items for m tags."""

    items: list[Item]
    tags: list[str]
    values: np.ndarray
    """(n, m) int8: 1, 0 or UNKNOWN."""
    random: np.ndarray
    chosen: np.ndarray
    partial: np.ndarray
    strength: np.ndarray
    """(n, m): the answer's kind times len(actions), plus its action's place among them."""
    actions: list[Action]

    def action_of(self, row: int, column: int) -> Action:
        """The import or save that gave this answer."""
        return self.actions[self.strength[row, column] % len(self.actions)]


def resolve(workspace: Workspace, tags: Sequence[str] | None = None) -> AnswerTable:
    """The answers for the vocabulary, or for these tags, which it need not hold."""
    table, columns = as_given(workspace, tags)
    columns.propagate(table.values, table.strength)
    values, strength = table.values, table.strength
    if columns.asked != list(range(len(columns))):
        values, strength = values.take(columns.asked, 1), strength.take(columns.asked, 1)
    partial = table.partial & (values == UNKNOWN).any(axis=1)
    return replace(table, values=values, strength=strength, partial=partial)


def as_given(
    workspace: Workspace, tags: Sequence[str] | None = None
) -> tuple[AnswerTable, TagColumns]:
    """The answers in all of the columns, before rule 5."""
    with workspace.database.transaction(write=False):
        columns, (actions, rows) = TagColumns(workspace, tags), standing_rows(workspace)
    items = {item: at for at, item in enumerate(dict.fromkeys(row.item for row in rows))}
    ranks = [action.rank for action in actions]
    merge_ages = [bisect_left(ranks, rank) for rank in columns.merges]
    periods = [_Period() for _ in range(len(merge_ages) + 1)]
    period_of = [periods[bisect_left(merge_ages, age + 1)] for age in range(len(actions))]
    for row in rows:
        _enter(row, items[row.item], period_of, columns)

    packed = np.zeros((len(items), len(columns)), np.int32)
    periods[0].apply(packed, columns)
    for period, merges in zip(periods[1:], columns.merges.values(), strict=True):
        _merge(packed, columns, merges)
        period.apply(packed, columns)
    values, strength = _unpack(packed)
    origins = _origins(rows, items)
    return AnswerTable(list(items), columns.names, values, *origins, strength, actions), columns


def _origins(
    rows: list[StandingRow], items: dict[Item, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each item was ever drawn at random, always chosen by a model, and ever partial."""
    places = np.array([items[row.item] for row in rows for _ in row.listings], int)
    draws = np.array([x.draw for row in rows for x in row.listings], int)
    # A row that answers nothing, like a repeat in fewtag's own export, must not change the fit.
    partial = np.array(
        [
            (x.partial or row.action.partial) and bool(x.answers or x.denied is not None)
            for row in rows
            for x in row.listings
        ],
        bool,
    )

    def ever(flags: np.ndarray) -> np.ndarray:
        return np.bincount(places[flags], minlength=len(items)) > 0

    return ever(draws == Draw.RANDOM), ~ever(draws != Draw.CHOSEN), ever(partial)


class _Period:
    """The packed answers that were given between two merges."""

    def __init__(self) -> None:
        self.single: list[int] = []
        """Row, tag id and answer, again and again."""
        self.noes: dict[tuple[frozenset[int], int], list[int]] = defaultdict(list)
        """The rows that give one no to a whole set of tags."""

    def apply(self, packed: np.ndarray, columns: TagColumns) -> None:
        rows, tags, answers = np.array(self.single, np.int32).reshape(-1, 3).T
        places = np.array([columns.of.get(tag, -1) for tag in tags.tolist()], int)
        np.maximum.at(packed, (rows[places >= 0], places[places >= 0]), answers[places >= 0])
        for (ids, answer), listed in self.noes.items():
            block = np.ix_(listed, [columns.of[tag] for tag in ids if tag in columns.of])
            packed[block] = np.maximum(packed[block], answer)


def _enter(row: StandingRow, at: int, period_of: list[_Period], columns: TagColumns) -> None:
    """Apply rules 1, 2 and 4 to what one source says of the item in row `at`."""
    is_review, ages, unknown = row.action.source == REVIEW, len(period_of), []
    own = _DIRECT if is_review or row.action.corrects else _PLAIN
    for tag, value in row.answers.items():
        if value == UNKNOWN and not is_review:
            unknown.append(tag)
        else:
            age = row.older.get(tag, row.age)
            period_of[age].single += at, tag, _pack(value, own * ages + age)
    noes = [(_IMPLIED, tags) for tags in row.implied]
    for tags in row.denied:
        noes += (own, tags), (_IMPLIED, columns.classes if tags else frozenset(columns.ids))
    for kind, tags in noes:
        spoken = tags.difference(unknown) if unknown else tags
        period_of[row.age].noes[spoken, _pack(0, kind * ages + row.age)].append(at)


def _pack(values: Any, strength: Any) -> Any:
    """Answers, or arrays of them, as numbers of which the larger wins under rule 4."""
    return strength << 2 | values + 1


def _unpack(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (packed.astype(np.int8) & 3) - 1, packed >> 2


def _merge(packed: np.ndarray, columns: TagColumns, merges: list[tuple[int, int]]) -> None:
    """Apply rule 7 to the answers that were given before a merge, in place."""
    given, strength = _unpack(packed)
    values = columns.propagate(given.copy(), strength)
    resolved = _pack(values, strength)
    # Yeses that had been corrected stay so, even if the answers that corrected them now go.
    merged = {columns.of[tag] for tag, _ in merges}
    has_yes = (values[:, list(merged)] == 1).any(axis=1, keepdims=True)
    moves = np.array([not merged.isdisjoint(columns.line(x)) for x in range(len(columns))])
    np.copyto(packed, resolved, where=(has_yes | moves) & (given == 1) & (values == 0))
    for tag, target in merges:
        old, new = columns.of[tag], columns.of[target]
        is_yes = values[:, old] == 1
        is_no = (given[:, old] == 0) & ~is_yes & (values[:, new] != 1)
        packed[is_no, new] = np.maximum(packed[is_no, new], packed[is_no, old])
        for column in columns.line(new):
            packed[is_yes & (_unpack(packed[:, column])[0] != 1), column] = 0
        packed[is_yes, new] = np.maximum(packed[is_yes, new], resolved[is_yes, old])
        packed[:, old] = 0
        columns.join(old, new)


def each_answer(workspace: Workspace) -> Iterator[Answer]:
    """Every current yes and no, for missing photos and tags set aside too, by path."""
    return (answer for _, answer in answers_with_items(workspace))


def answers_with_items(workspace: Workspace) -> Iterator[tuple[Item, Answer]]:
    vocabulary = workspace.vocabulary
    tags = sorted([*vocabulary.active(), *vocabulary.out_of_use(deleted=False)])
    table = resolve(workspace, [tag.name for tag in tags])
    paths = [workspace.catalogue.path_of(item.photo) for item in table.items]
    for row in sorted(range(len(paths)), key=lambda row: (paths[row], table.items[row].box or ())):
        for column in np.flatnonzero(table.values[row] != UNKNOWN).tolist():
            yield table.items[row], answer_at(table, row, column, paths[row])


def chosen_items(workspace: Workspace) -> set[tuple[str, Box | None]]:
    """The path and box of each answered item that a model picked."""
    table = resolve(workspace)
    items = compress(table.items, table.chosen)
    return {(workspace.catalogue.path_of(photo), box) for photo, box in items}


def answer_at(table: AnswerTable, row: int, column: int, path: str) -> Answer:
    value, source = bool(table.values[row, column]), table.action_of(row, column).source
    box, random = table.items[row].box, bool(table.random[row])
    return Answer(path, box, table.tags[column], value, source, random, bool(table.partial[row]))


def conflicts(workspace: Workspace, table: AnswerTable) -> list[Conflict]:
    """The imported answers that lose to another source, except to a later direct answer."""
    actions, rows = standing_rows(workspace)
    if len({action.source for action in actions}) < 2:
        return []
    vocabulary, found = workspace.vocabulary, list[Conflict]()
    merged, records = vocabulary.merged(), vocabulary.records()
    ids, at = list(map(vocabulary.find, table.tags)), {x: i for i, x in enumerate(table.items)}
    columns, sources = (
        {tag: column for column, tag in enumerate(ids)},
        Counter(x.item for x in rows),
    )
    for row in rows:
        if sources[row.item] < 2 or row.action.source == REVIEW or row.item not in at:
            continue
        values, said = table.values[at[row.item]], dict[int, int]()
        for tag, value in sorted(row.answers.items(), key=lambda pair: pair[1]):
            said[merged.get(tag, tag)] = value
        yeses = [records[tag].name for tag in said if said[tag] == 1]
        own = {columns[tag] for tag in said if tag in columns}
        for column in sorted(own.union(np.flatnonzero(values == 1).tolist())):
            tag, winner = ids[column] or 0, table.action_of(at[row.item], column)
            is_direct = winner.source == REVIEW or winner.corrects
            noes = row.denied if is_direct else [*row.denied, *row.implied]
            value = said.get(tag, 0 if any(tag in tags for tags in noes) else UNKNOWN)
            if (
                value + values[column] == 1
                and winner.source != row.action.source
                and not (is_direct and winner.rank > actions[row.older.get(tag, row.age)].rank)
                and not (value == 0 and any(is_below(yes, table.tags[column]) for yes in yeses))
            ):
                pair = (row.action.source, winner.source)[:: 1 if value else -1]
                path = workspace.catalogue.path_of(row.item.photo)
                found.append(Conflict(path, table.tags[column], pair[0], pair[1], not value))
    return found


def column_finder(workspace: Workspace, tags: Sequence[str]) -> Callable[[str], int | None]:
    """A function from any spelling or former name of a tag to its place among `tags`."""
    columns = {workspace.vocabulary.find(name): column for column, name in enumerate(tags)}
    return lambda name: columns.get(workspace.vocabulary.find(name))
