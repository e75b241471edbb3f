"""For each tag, the few thousand rows that a grid can be filled from.

One pass over the collection makes them, in the background. A grid then costs the same whatever
the size of the collection.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewtag.learn.odds import log_odds
from fewtag.learn.records import UNKNOWN
from fewtag.pipeline.predicting import in_chunks

SAMPLE = 4000
EDGE = 1000
"""The number of likeliest rows, and of rows at the threshold, kept beside a random sample."""
REACH = 1200
"""The number of a shortlist's rows that are scored again for a newer model."""
_TAGS_AT_FULL_LENGTH = 1000

Scored = tuple[np.ndarray, np.ndarray]
"""The probabilities and the answers of some rows, both (rows, tags)."""


@dataclass(frozen=True, eq=False)
class Shortlist:
    rows: np.ndarray
    probabilities: np.ndarray

    def in_reach(self, is_open: np.ndarray, threshold: float) -> np.ndarray:
        """The open rows that a refit could bring to the top of a view: `REACH` in all."""
        rows, odds = self.rows[is_open], log_odds(self.probabilities[is_open])
        costs = -odds, np.abs(odds), np.abs(odds - log_odds(np.asarray(threshold)))
        best_ranks = np.argsort(np.argsort(costs)).min(axis=0)
        return np.sort(rows[np.argsort(best_ranks)[:REACH]])


def make_shortlists(
    shuffled: np.ndarray, score: Callable[[np.ndarray], Scored], thresholds: np.ndarray
) -> list[Shortlist]:
    """Shortlists out of rows in a random order, each of which is scored once."""
    m = len(thresholds)
    share = min(1, _TAGS_AT_FULL_LENGTH / m)
    sample, edge = round(SAMPLE * share), round(EDGE * share)
    sampled = [score(rows)[0] for rows in in_chunks(shuffled[:sample], m)]
    likeliest, nearest = _Best(edge, m), _Best(edge, m)
    for rows in in_chunks(shuffled[sample:], m):
        probabilities, answers = score(rows)
        by_tag, answered = np.ascontiguousarray(probabilities.T), (answers != UNKNOWN).T
        doubt = np.abs(by_tag - thresholds[:, None].astype(np.float32))
        likeliest.offer(rows, by_tag, np.where(answered, np.inf, -by_tag))
        nearest.offer(rows, by_tag, np.where(answered, np.inf, doubt))
    shortlists = []
    for tag, own in enumerate(np.vstack(sampled).T):
        rows = np.concatenate([shuffled[:sample], likeliest.rows[tag], nearest.rows[tag]])
        probabilities = np.hstack([own, likeliest.probabilities[tag], nearest.probabilities[tag]])
        rows, first = np.unique(rows.astype(np.int32), return_index=True)
        shortlists.append(Shortlist(rows, probabilities[first]))
    return shortlists


class _Best:
    """For each tag, the rows of least cost among those offered so far."""

    def __init__(self, size: int, tags: int) -> None:
        self._size = size
        self.rows = np.empty((tags, 0), np.int32)
        self.probabilities = self._costs = np.empty((tags, 0), np.float32)

    def offer(self, rows: np.ndarray, probabilities: np.ndarray, costs: np.ndarray) -> None:
        parts = [
            np.hstack([self.rows, np.broadcast_to(rows.astype(np.int32), costs.shape)]),
            np.hstack([self.probabilities, probabilities]),
            np.hstack([self._costs, costs]),
        ]
        if parts[2].shape[1] > self._size:
            kept = np.argpartition(parts[2], self._size, axis=1)[:, : self._size]
            parts = [np.take_along_axis(part, kept, axis=1) for part in parts]
        self.rows, self.probabilities, self._costs = parts
