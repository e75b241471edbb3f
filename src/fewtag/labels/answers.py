"""From the log to the current answers.

Review answers beat imports, explicit answers beat implied ones, and then the newest wins.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewtag.core.hierarchy import Hierarchy, nearest_ancestor
from fewtag.core.records import Answer, Box, Draw, Item, Problem
from fewtag.core.tags import LEVEL_SEPARATOR
from fewtag.labels.grouping import groups_of
from fewtag.learn.records import UNKNOWN
from fewtag.project.workspace import Workspace
from fewtag.store.log import REVIEW, Action, Listing

_IMPLIED, _EXPLICIT, _REVIEWED = 1, 2, 3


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
    overruled: list[tuple[int, int, int, int]]
    """Row, column, and the places of an action that said yes and of one that said no."""

    def action_of(self, row: int, column: int) -> Action:
        """The import or save that gave this answer."""
        return self.actions[self.strength[row, column] % len(self.actions)]


def resolve(workspace: Workspace, tags: Sequence[str] | None = None) -> AnswerTable:
    """The answers for these tags, or for the vocabulary."""
    with workspace.database.transaction(write=False):
        if tags is None:
            tags = [tag.name for tag in workspace.vocabulary.active()]
        wanted, (table, _) = len(tags), as_given(workspace, tags)
        propagator(workspace, table.tags, wanted)(table.values, table.strength)
    table = replace(
        table,
        tags=table.tags[:wanted],
        values=table.values[:, :wanted],
        strength=table.strength[:, :wanted],
        overruled=[entry for entry in table.overruled if entry[1] < wanted],
    )
    table.partial[:] &= (table.values == UNKNOWN).any(axis=1)
    return table


def propagator(
    workspace: Workspace, tags: Sequence[str], in_use: int
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """A function that adds to values and strengths what they imply, in place, and gives the values.

    The first `in_use` tags can be in groups.
    """
    hierarchy, groups = Hierarchy(tags), groups_of(workspace, tags[:in_use])

    def propagate(values: np.ndarray, strength: np.ndarray) -> np.ndarray:
        hierarchy.propagate_answers(values, strength)
        groups.propagate_answers(values, strength)
        return values

    return propagate


def as_given(workspace: Workspace, tags: Sequence[str]) -> tuple[AnswerTable, list[int]]:
    """The answers without what they imply for other tags, and the tag id of each column.

    After `tags` come columns for the tags that are out of use and still pass their yeses up.
    """
    with workspace.database.transaction(write=False):
        ids = [workspace.vocabulary.find(name) or 0 for name in tags]
        columns = {tag: column for column, tag in enumerate(ids)}
        tags, column_of = list(tags), column_finder(workspace, tags)

        def add_child(child: int, parent: int) -> None:
            columns[child] = len(tags)
            ids.append(child)
            # The control character keeps it apart from a real tag, such as "year|12".
            tags.append(f"{tags[parent]}{LEVEL_SEPARATOR}\a{child}")

        for tag in workspace.vocabulary.out_of_use(deleted=True):
            parent = nearest_ancestor(tag.name, column_of)
            if tag.id not in columns and parent is not None:
                add_child(tag.id, parent)
        upwards = workspace.vocabulary.merged_upwards()
        for former, current in workspace.vocabulary.merged().items():
            if current in columns and former in upwards:
                add_child(former, columns[current])
            elif current in columns:
                columns[former] = columns[current]
        actions = without_superseded(workspace, workspace.log.current_actions())

    rows: dict[Item, int] = {}
    for _, listings in actions:
        for listing in listings:
            rows.setdefault(listing.item, len(rows))
    n, shape = len(rows), (len(rows), len(tags))
    table = AnswerTable(
        items=list(rows),
        tags=tags,
        values=np.full(shape, UNKNOWN, np.int8),
        random=np.zeros(n, bool),
        chosen=np.ones(n, bool),
        partial=np.zeros(n, bool),
        strength=np.zeros(shape, np.int32),
        actions=[action for action, _ in actions],
        overruled=[],
    )
    for place, (_, listings) in enumerate(actions):
        _apply(table, place, listings, rows, columns)
    return table, ids


def each_answer(workspace: Workspace) -> Iterator[Answer]:
    """Every current yes and no, for missing photos and tags set aside too, by path."""
    return (answer for _, answer in answers_with_items(workspace))


def answers_with_items(workspace: Workspace) -> Iterator[tuple[Item, Answer]]:
    vocabulary = workspace.vocabulary
    tags = sorted([*vocabulary.active(), *vocabulary.out_of_use(deleted=False)])
    table = resolve(workspace, [tag.name for tag in tags if vocabulary.find(tag.name) == tag.id])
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
    return [
        Conflict(
            workspace.catalogue.path_of(table.items[row].photo),
            table.tags[column],
            table.actions[yes].source,
            table.actions[no].source,
            bool(table.values[row, column] == 1),
        )
        for row, column, yes, no in table.overruled
    ]


def clipped_item(workspace: Workspace, item: Item) -> Item:
    """Boxes that differ only in what hangs over the edge are one item."""
    if item.box and (size := workspace.catalogue.size_of(item.photo)):
        return Item(item.photo, item.box.clipped(*size) or item.box)
    return item


def column_finder(workspace: Workspace, tags: Sequence[str]) -> Callable[[str], int | None]:
    """A function from any spelling or former name of a tag to its place among `tags`."""
    columns = {workspace.vocabulary.find(name): column for column, name in enumerate(tags)}
    return lambda name: columns.get(workspace.vocabulary.find(name))


def without_superseded(
    workspace: Workspace, actions: list[tuple[Action, list[Listing]]]
) -> list[tuple[Action, list[Listing]]]:
    """Of each imported source, keep for an item only the last import that lists it."""
    kept = []
    seen: dict[str, set[Item]] = {}
    for action, listings in reversed(actions):
        later = seen.setdefault(action.source, set())
        clipped = (
            x._replace(item=clipped_item(workspace, x.item)) if x.item.box else x for x in listings
        )
        current = [listing for listing in clipped if listing.item not in later]
        if action.source != REVIEW:
            later.update(listing.item for listing in current)
        kept.append((action, current))
    return kept[::-1]


def _apply(
    table: AnswerTable,
    place: int,
    listings: list[Listing],
    rows: dict[Item, int],
    columns: dict[int, int],
) -> None:
    """Apply one action to the table, which holds the older ones."""
    action, count = table.actions[place], len(table.actions)
    local = {item: i for i, item in enumerate(dict.fromkeys(x.item for x in listings))}
    where = np.array([rows[item] for item in local], int)
    values = np.full((len(local), len(table.tags)), UNKNOWN, np.int8)
    kind = np.zeros(values.shape, np.int8)
    implied: dict[frozenset[int], list[int]] = {}
    for item, answers, implied_no, draw, partial, *_ in listings:
        row = local[item]
        implied.setdefault(implied_no, []).append(row)
        table.random[where[row]] |= draw == Draw.RANDOM
        table.partial[where[row]] |= partial
        table.chosen[where[row]] &= draw == Draw.CHOSEN
        for tag, value in answers.items():
            if (column := columns.get(tag)) is not None:
                # Copies of one photo, or merged tags, can disagree within an action: a yes wins.
                values[row, column] = max(values[row, column], value)
                kind[row, column] = _REVIEWED if action.source == REVIEW else _EXPLICIT
    if action.partial:
        table.partial[where] = True
    else:
        for tags, listed in implied.items():
            block = np.ix_(listed, [columns[tag] for tag in tags if tag in columns])
            values[block] = np.where(kind[block] == 0, 0, values[block])
            kind[block] = np.maximum(kind[block], _IMPLIED)
    if action.source != REVIEW:
        kind[values == UNKNOWN] = 0

    old_values, old_strength = table.values[where], table.strength[where]
    for row, column in np.argwhere((values + old_values == 1) & (kind != _REVIEWED)).tolist():
        older = int(old_strength[row, column] % count)
        yes, no = (place, older) if values[row, column] else (older, place)
        table.overruled.append((int(where[row]), column, yes, no))
    strength = kind.astype(np.int32) * count + place
    wins = (kind > 0) & (strength > old_strength)
    table.values[where] = np.where(wins, values, old_values)
    table.strength[where] = np.where(wins, strength, old_strength)
