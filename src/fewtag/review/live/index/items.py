"""The items that are encoded so far, arranged so that no request has to walk them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.records import Item
from fewtag.index.items import ItemTable
from fewtag.learn.active.best_first import BestFirstScan, RowScores, principal_components
from fewtag.learn.evaluation.groups import group_near_copies
from fewtag.learn.model.summary import Summary
from fewtag.pipeline.summary import load_summary
from fewtag.project.workspace import Workspace
from fewtag.review.live.index.paths import PathSearch

_BURST_WINDOW = 1000


@dataclass(frozen=True, eq=False)
class ItemIndex:
    table: ItemTable
    shuffled: np.ndarray
    """All rows, in a random order that restarts and new images do not change."""
    paths: PathSearch
    """Of the table's lines."""
    summary: Summary | None = None
    components: np.ndarray | None = None
    bursts: dict[int, list[int]] = field(default_factory=dict)
    """For each row in a burst or a set of copies, all its rows as they were taken."""

    @classmethod
    def of(cls, table: ItemTable) -> Self:
        """An index for browsing. Fitting needs the summary that `related` adds."""
        return cls(table, np.argsort(table.fingerprints), PathSearch(table.line_paths))

    def related(self, workspace: Workspace) -> Self:
        summary = load_summary(workspace, self.table)
        # Boxes of one photo look like a burst, but show different things.
        bursts = {} if workspace.options.regions else _find_bursts(workspace, self.table)
        components = principal_components(self.table.vectors, summary.vectors)
        return replace(self, summary=summary, components=components, bursts=bursts)

    @cached_property
    def lines(self) -> np.ndarray:
        """For each row, its lines in a download: one for each copy of its photo."""
        return np.bincount(self.table.line_rows, minlength=len(self.table.items))

    @cached_property
    def copies(self) -> int:
        return int(self.lines.sum() - np.count_nonzero(self.lines))

    def scan(self, score: RowScores) -> BestFirstScan:
        """Until the items are related, it has nothing to go by, and takes them in any order."""
        if self.components is None:
            return BestFirstScan(np.zeros((len(self.shuffled), 1), np.float32), score)
        return BestFirstScan(self.components, score)

    def row(self, item: Item) -> int:
        if item not in self.table.row_of:
            raise InputError("that image is not in the collection, or is not encoded yet")
        return self.table.row_of[item]

    def rows(self, items: Sequence[Item]) -> np.ndarray:
        """The rows of those items that are in the table."""
        return np.array([self.table.row_of[x] for x in items if x in self.table.row_of], int)


def _find_bursts(workspace: Workspace, table: ItemTable) -> dict[int, list[int]]:
    """Only neighbours in time, or else by path, are compared, so that the cost is linear."""
    times = np.array([file.taken_at for file in table.files], float)
    by_path = np.array(sorted(range(len(times)), key=lambda row: table.files[row].path))
    in_order = by_path[np.argsort(times[by_path], kind="stable")]
    windows = np.array_split(in_order, max(len(in_order) // _BURST_WINDOW, 1))
    bursts: dict[int, list[int]] = {}
    workspace.progress.start("Finding bursts", len(windows))
    for rows in windows:
        groups = group_near_copies(table.vectors[rows], times[rows])
        for group in np.flatnonzero(np.bincount(groups) > 1):
            members = rows[groups == group].tolist()
            bursts.update(dict.fromkeys(members, members))
        workspace.progress.advance(1)
    return bursts
