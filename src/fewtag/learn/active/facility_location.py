"""Picking a few rows that stand for many, by greedy facility location.

A row i is covered to the degree K[i, j] by the most similar row j that is labelled or picked.
The next pick is the row that adds most to the sum of those degrees.
"""

import heapq
from collections.abc import Iterator

import numpy as np

from fewtag.learn.space import chunks, unit_rows

SHARPNESS = 3
"""K = exp(SHARPNESS * (cosine - 1))."""
AXES = 256


def centred(points: np.ndarray) -> np.ndarray:
    """Unit rows about their mean, so that the cosine of two unrelated rows is near 0."""
    return unit_rows(points - points.mean(axis=0))


def half_whitened(points: np.ndarray, sample: np.ndarray, seed: int) -> np.ndarray:
    """Centred unit rows, partly whitened so that the top components do not dominate."""
    from sklearn.utils.extmath import randomized_svd  # Slow to load, and seldom needed.

    mean = sample.mean(axis=0)
    _, spreads, axes = randomized_svd(sample - mean, AXES, n_iter=2, random_state=seed)
    projection = axes.T / np.sqrt(spreads + 1e-2 * spreads[0] + 1e-6)
    return unit_rows(points @ projection - mean @ projection)


class FacilityLocation:
    """Greedy facility location over unit rows `points`, starting with the `known` rows."""

    def __init__(self, points: np.ndarray, known: np.ndarray) -> None:
        self._kernel = _similarity(points @ points.T)
        nearest = np.full(len(points), -1, np.float32)
        for rows in chunks(len(known)):
            np.maximum(nearest, (known[rows] @ points.T).max(axis=0), out=nearest)
        self._covered = _similarity(nearest)

    def add(self, row: int) -> None:
        np.maximum(self._covered, self._kernel[row], out=self._covered)

    def best_first(self, worth: np.ndarray, need: np.ndarray) -> Iterator[int]:
        """Every row once, each the best given what has been added by then.

        `worth` scales a row's own gain, and `need` how much covering it counts.
        """
        # Lazy greedy: gains only fall, so an old gain is an upper bound.
        heap = [(-np.inf, row) for row in range(len(worth))]
        while heap:
            _, row = heapq.heappop(heap)
            gain = float(worth[row] * (np.maximum(self._kernel[row] - self._covered, 0) @ need))
            if heap and gain < -heap[0][0]:
                heapq.heappush(heap, (-gain, row))
            else:
                yield row

    def pick(self, n: int, worth: np.ndarray, need: np.ndarray) -> list[int]:
        """Add the best n rows, or all if there are fewer."""
        picked = []
        for _, row in zip(range(n), self.best_first(worth, need), strict=False):
            self.add(row)
            picked.append(row)
        return picked


def _similarity(cosines: np.ndarray) -> np.ndarray:
    cosines -= 1
    cosines *= SHARPNESS
    return np.exp(cosines, out=cosines)
