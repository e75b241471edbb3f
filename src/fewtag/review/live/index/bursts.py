"""Which images may share a tile, and so one answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewtag.index.copies import copy_check
from fewtag.index.items import ItemTable
from fewtag.learn.evaluation.groups import BURST_SPAN_SECONDS, credible_times, group_near_copies
from fewtag.project.workspace import Workspace

_WINDOW = 1000


@dataclass(frozen=True, eq=False)
class Bursts:
    """Similar vectors only make candidates, since different photos of one subject have them too."""

    candidates: dict[int, list[int]]
    """For each row that has any, all rows of its group as they were taken."""
    times: np.ndarray
    are_copies: Callable[[int, int], bool]

    @classmethod
    def of(cls, workspace: Workspace, table: ItemTable) -> Self:
        """Only neighbours in time, or else by path, are compared, so that the cost is linear."""
        times = credible_times(np.array([file.taken_at for file in table.files], float))
        by_path = np.array(sorted(range(len(times)), key=lambda row: table.files[row].path))
        in_order = by_path[np.argsort(times[by_path], kind="stable")]
        windows = np.array_split(in_order, max(len(in_order) // _WINDOW, 1))
        candidates: dict[int, list[int]] = {}
        workspace.progress.start("Finding bursts", len(windows))
        for rows in windows:
            groups = group_near_copies(table.vectors[rows], times[rows])
            for group in np.flatnonzero(np.bincount(groups) > 1):
                members = rows[groups == group].tolist()
                candidates.update(dict.fromkeys(members, members))
            workspace.progress.advance(1)
        return cls(candidates, times, copy_check(workspace.folder, table))

    def belong_together(self, row: int, other: int) -> bool:
        """Whether two candidates were taken within moments, or else have nearly the same pixels."""
        gap = abs(self.times[row] - self.times[other])
        return bool(gap <= BURST_SPAN_SECONDS) or self.are_copies(row, other)
