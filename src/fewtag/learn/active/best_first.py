"""Finding the rows with the highest scores, when there is no time to score them all at once.

A random sample is scored first. A linear regression of its scores on a few principal components
then predicts all the others, and they are scored in the order of that prediction.
"""

from collections.abc import Callable

import numpy as np

from fewtag.learn.model.linear.summary import VectorSummary
from fewtag.learn.space import chunks

COMPONENTS = 64
SAMPLE = 1000
STEP = 4000
"""The rows that one step scores. The first step's include the sample."""
_RIDGE = 1e-3

RowScores = Callable[[np.ndarray], np.ndarray]
"""A score for each of some row numbers, which does not depend on the other rows."""


def principal_components(vectors: np.ndarray, summary: VectorSummary) -> np.ndarray:
    """(n, at most `COMPONENTS`) float32."""
    axes = np.linalg.eigh(summary.covariance)[1][:, -COMPONENTS:].astype(np.float32)
    return np.vstack([summary.space(vectors[rows]) @ axes for rows in chunks(len(vectors))])


class BestFirstScan:
    """Scores rows step by step. They must be in a random order, as a table's are."""

    def __init__(self, components: np.ndarray, score: RowScores) -> None:
        self._components, self._score = components, score
        self.rows, self.scores = np.empty(0, int), np.empty(0, np.float32)
        """What has been scored so far."""

    def step(self) -> None:
        total = len(self._components)
        goal = min(len(self.rows) + STEP, total)
        if not len(self.rows):
            self._add(np.arange(total if goal == total else SAMPLE))
        if wanted := goal - len(self.rows):
            costs = self._components @ -self._slopes()
            costs[self.rows] = np.inf
            self._add(np.sort(np.argpartition(costs, wanted - 1)[:wanted]))

    def best(self, n: int) -> np.ndarray:
        """The n best of the rows so far, best first. Ties go by row."""
        least = np.sort(self.scores)[-min(n, len(self.scores))]
        rows, scores = self.rows[self.scores >= least], self.scores[self.scores >= least]
        return rows[np.lexsort((rows, -scores))[:n]]

    def _add(self, rows: np.ndarray) -> None:
        self.scores = np.append(self.scores, self._score(rows))
        self.rows = np.append(self.rows, rows)

    def _slopes(self) -> np.ndarray:
        sample = self._components[:SAMPLE] - self._components[:SAMPLE].mean(0)
        gram = sample.T @ sample + _RIDGE * np.eye(sample.shape[1])
        return np.linalg.solve(gram, sample.T @ self.scores[:SAMPLE]).astype(np.float32)
