"""Overlapping blocks of rows, grown from neighbourhoods.

Each row is at the core of exactly one block. A block is its core and the rows that the core
most needs as neighbours, so that a block's border separates no core row from its neighbours.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewtag.learn.graphs.neighbours import neighbour_matrix


@dataclass(frozen=True)
class RowBlock:
    """Row numbers, of which the first `n_core` are the core."""

    rows: np.ndarray
    n_core: int


def grow_blocks(neighbours: np.ndarray, core_size: int, block_size: int) -> Iterator[RowBlock]:
    """Blocks of at most `block_size` rows, from each row's (n, k) neighbours, nearest first."""
    for core in _grow_cores(neighbours, core_size):
        # A vote falls with rank, so that every row's nearest come before any row's farthest.
        votes = np.tile(1 / np.arange(1, neighbours.shape[1] + 1), len(core))
        candidates, voted = np.unique(neighbours[core], return_inverse=True)
        support = np.bincount(voted.ravel(), votes)
        ranked = candidates[np.argsort(-support, kind="stable")]
        border = ranked[~np.isin(ranked, core)][: block_size - len(core)]
        yield RowBlock(np.concatenate([core, border]), len(core))


def _grow_cores(neighbours: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Cut a breadth-first walk into equal cores, starting it afresh near by after each cut."""
    n, k = neighbours.shape
    directed = neighbour_matrix(neighbours, 1 / np.arange(1, k + 1))
    links = directed + directed.T
    free = np.ones(n, bool)
    seeds = iter(range(n))
    core: list[int] = []
    queue: deque[int] = deque()
    for _ in range(n):
        while queue and not free[queue[0]]:
            queue.popleft()
        row = queue.popleft() if queue else next(seed for seed in seeds if free[seed])
        free[row] = False
        core.append(row)
        if len(core) == size:
            yield np.array(core)
            core = []
            queue.clear()
        span = slice(links.indptr[row], links.indptr[row + 1])
        near = links.indices[span][np.argsort(-links.data[span], kind="stable")]
        queue.extend(near[free[near]][:size].tolist())
    if core:
        yield np.array(core)
