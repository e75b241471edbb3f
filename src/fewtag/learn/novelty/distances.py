"""Distances from a set of pictures, and the coordinates in which they are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewtag.core.features import Block
from fewtag.learn.space import eigen

_ROWS_AT_ONCE = 2048


def in_parts(
    points: Block, rows: np.ndarray, step: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """`step` on these points, of which only a few are in memory at a time."""
    parts = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
    return np.concatenate([step(points[part]) for part in parts])


def standard_scores(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    return (scores - scores[among].mean()) / (scores[among].std() + 1e-6)


@dataclass(frozen=True)
class Gaussian:
    """A normal distribution whose covariance is shrunk halfway to a sphere."""

    mean: np.ndarray
    whitening: np.ndarray
    count: int

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        centred = rows - rows.mean(0)
        values, axes = eigen(centred.T @ centred)
        return cls(rows.mean(0), axes / np.sqrt(values + values.mean() + 1e-6), len(rows))

    def log_distances(self, rows: np.ndarray, members: np.ndarray | None = None) -> np.ndarray:
        """Squared Mahalanobis distances. `members` are measured as if they had been left out."""
        squares = np.square((rows - self.mean) @ self.whitening).sum(1)
        if members is not None and self.count > 1:
            gain = self.count / (self.count - 1)
            squares[members] *= gain**2 / np.maximum(1 - gain * squares[members], 1e-4)
        return np.log(squares + 1e-9)
