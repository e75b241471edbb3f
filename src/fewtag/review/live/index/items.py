"""The items that are encoded so far, arranged so that no request has to walk them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.records import Item
from fewtag.index.items import ItemTable
from fewtag.learn.active.best_first import BestFirstScan, RowScores, principal_components
from fewtag.learn.model.likeness import Points
from fewtag.learn.model.summary import Summary
from fewtag.pipeline.summary import load_summary
from fewtag.project.workspace import Workspace
from fewtag.review.live.index.bursts import Bursts
from fewtag.review.live.index.paths import PathSearch


@dataclass(frozen=True, eq=False)
class ItemIndex:
    table: ItemTable
    shuffled: np.ndarray
    """All rows, in a random order that restarts and new images do not change."""
    paths: PathSearch
    """Of the table's lines."""
    summary: Summary | None = None
    components: np.ndarray | None = None
    bursts: Bursts | None = None

    @classmethod
    def of(cls, table: ItemTable) -> Self:
        """An index for browsing. Fitting needs the summary that `related` adds."""
        return cls(table, np.argsort(table.fingerprints), PathSearch(table.line_paths))

    def related(self, workspace: Workspace) -> Self:
        summary = load_summary(workspace, self.table)
        # Boxes of one photo look like a burst, but show different things.
        bursts = None if workspace.options.regions else Bursts.of(workspace, self.table)
        components = principal_components(self.table.vectors, summary.vectors)
        return replace(self, summary=summary, components=components, bursts=bursts)

    @cached_property
    def lines(self) -> np.ndarray:
        """For each row, its lines in a download: one for each copy of its photo."""
        return np.bincount(self.table.line_rows, minlength=len(self.table.items))

    @cached_property
    def copies(self) -> int:
        return int(self.lines.sum() - np.count_nonzero(self.lines))

    @property
    def points(self) -> Points | np.ndarray:
        """The items in the space that suits the collection or, until that is known, as they are."""
        return self.summary.points(self.table.features) if self.summary else self.table.vectors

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
