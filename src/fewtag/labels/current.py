"""The current labels: people's answers at one revision, by row of the table of items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.records import Pointer
from fewtag.index.items import ItemTable
from fewtag.labels.answers import AnswerTable, resolve
from fewtag.labels.boxes import with_inherited
from fewtag.learn.evaluation.groups import group_near_copies, join_groups
from fewtag.learn.records import UNKNOWN, Evidence
from fewtag.project.workspace import Workspace


@dataclass(frozen=True, eq=False)
class CurrentLabels:
    """The encoded items that have an answer. Fits, outputs and the page all read them here."""

    table: ItemTable
    answers: AnswerTable
    revision: int
    rows: np.ndarray
    """Where the items lie in `table`, ascending."""
    places: np.ndarray
    """Where they lie in `answers`."""
    values: np.ndarray
    """(rows, tags): 1, 0 or UNKNOWN."""
    pointers: Mapping[tuple[int, int], Sequence[Pointer]] = field(default_factory=dict)
    """Empty until `with_pointers`, since only a fit needs them."""

    def column(self, tag: str) -> int:
        if tag not in self.answers.tags:
            raise InputError(f"there is no tag '{tag}'")
        return self.answers.tags.index(tag)

    def at(self, rows: np.ndarray, columns: int | slice = slice(None)) -> np.ndarray:
        """The answers for any rows of the table: 1, 0 or UNKNOWN."""
        known = self.values[:, columns]
        values = np.full((len(rows), *known.shape[1:]), UNKNOWN, np.int8)
        found = np.isin(rows, self.rows)
        values[found] = known[np.searchsorted(self.rows, rows[found])]
        return values

    def saying(self, tag: str, value: int) -> np.ndarray:
        """The rows whose answer for a tag is `value`."""
        return self.rows[self.values[:, self.column(tag)] == value]

    @cached_property
    def evidence(self) -> Evidence:
        """The labels as the methods take them."""
        table, answers, rows = self.table, self.answers, self.rows
        features = table.features.take(rows)
        groups = group_near_copies(
            features.vectors, np.array([table.files[r].taken_at for r in rows], float)
        )
        if any(table.items[row].box for row in rows):
            # Boxes of one photo share their light and background, so they share a fold too.
            groups = join_groups(groups, np.array([table.items[row].photo for row in rows]))
        origins = (
            flags[self.places] for flags in (answers.random, answers.chosen, answers.partial)
        )
        random, chosen, partial = origins
        return Evidence(features, self.values, groups, random, chosen, partial, self.pointers)


def with_pointers(workspace: Workspace, labels: CurrentLabels) -> CurrentLabels:
    """Add where people showed the tags that they said yes to, by row and column of `values`."""
    columns = {workspace.vocabulary.find(tag): at for at, tag in enumerate(labels.answers.tags)}
    rows = {labels.table.items[row]: at for at, row in enumerate(labels.rows.tolist())}
    pointers = {
        (rows[item], columns[tag]): areas
        for (item, tag), areas in workspace.log.pointers().items()
        if item in rows and tag in columns
    }
    return replace(labels, pointers=pointers)


def current_labels(
    workspace: Workspace, table: ItemTable, tags: list[str] | None = None
) -> CurrentLabels:
    """The labels for these tags, or for the vocabulary."""
    with workspace.database.transaction(write=False):
        answers, revision = resolve(workspace, tags), workspace.database.revision
    answers = with_inherited(answers, table)
    rows = np.array([table.row_of.get(item, -1) for item in answers.items], int)
    places = np.flatnonzero((rows >= 0) & (answers.values != UNKNOWN).any(axis=1))
    places = places[np.argsort(rows[places])]
    return CurrentLabels(table, answers, revision, rows[places], places, answers.values[places])
