"""Neighbour averaging: pictures that look alike in the middle layers share their scores.

With few labels, one picture's score is noisy, and the mean over its unlabelled look-alikes is less
so. That fails where look-alikes share only a background, so a tag gets a weight only as far as
neighbours agree on it already.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from fewtag.core.features import Features
from fewtag.learn.experts import Learned, Task, Vote
from fewtag.learn.model.layers.space import LayerSpace
from fewtag.learn.odds import correlations
from fewtag.learn.scorer import Arrays, Scorer, prefixed, under
from fewtag.learn.space import unit_rows

_NEIGHBOURS, _TEMPERATURE = 10, 0.05
_ITSELF = 0.999
"""A node with a greater cosine is the same picture."""
_WEIGHT, _ENOUGH_YESES = 0.7, 10
"""The usual weight for a tag without a yes. With that many yeses it is half as large."""
FEWEST_NODES = 100


@dataclass(frozen=True)
class NeighbourScorer(Scorer):
    """An item's log odds are a weighted mean of those of the nearest nodes."""

    kind: ClassVar[str] = "neighbours"

    space: LayerSpace
    nodes: np.ndarray
    """(N, axes): items of the collection, of length 1."""
    scores: np.ndarray
    """(N, m)."""

    @property
    def blocks(self) -> frozenset[str]:
        return frozenset(self.space.blocks)

    def probabilities(self, features: Features) -> np.ndarray:
        return expit(self.log_odds(features))

    def log_odds(self, features: Features) -> np.ndarray:
        return _averaging(self.space(features), self.nodes) @ self.scores

    def to_arrays(self) -> Arrays:
        own = {"nodes": self.nodes.astype(np.float16), "scores": self.scores}
        return own | prefixed("layers", self.space.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        space = LayerSpace.from_arrays(under("layers", arrays))
        return cls(space, arrays["nodes"].astype(np.float32), arrays["scores"])


def learn_neighbours(task: Task, space: LayerSpace, scores: list[np.ndarray]) -> Learned:
    """`scores` are the other experts' log odds for the task's sample, in each of its subsets."""
    points, answers = space(task.sample), task.evidence.answers
    nodes = unit_rows(points).astype(np.float16).astype(np.float32)
    among = {size: _averaging(points[:size], nodes[:size]) for size in {len(x) for x in scores}}

    def vote(rows: np.ndarray, own: np.ndarray) -> Vote:
        averaging, chances = among[len(own)], expit(own)
        agreement = np.maximum(correlations(chances, averaging @ chances), 0) ** 2
        need = task.narrowness / (1 + np.square((answers[rows] == 1).sum(0) / _ENOUGH_YESES))
        scorer = NeighbourScorer(space, nodes[: len(own)], np.ascontiguousarray(own, np.float32))
        return Vote(
            scorer,
            averaging @ own,
            lambda _: np.full_like(need, _WEIGHT),
            (agreement * need).astype(np.float32),
        )

    votes = [vote(rows, own) for (rows, _), own in zip(task.subsets, scores, strict=True)]
    held_out, labelled = np.empty(answers.shape, np.float32), space(task.evidence.features)
    for (_, test), own in zip(task.splits, scores[1:], strict=True):
        held_out[test] = _averaging(labelled[test], nodes[: len(own)]) @ own
    return Learned(votes, held_out if task.splits else None)


def _averaging(points: np.ndarray, nodes: np.ndarray) -> sparse.csr_array:
    """(n, N) weights on each point's nearest nodes, itself aside. Rows sum to 1."""
    cosines = unit_rows(points) @ nodes.T
    cosines[cosines > _ITSELF] = -1
    nearest = np.argpartition(cosines, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:]
    weights = softmax(np.take_along_axis(cosines, nearest, axis=1) / _TEMPERATURE, axis=1)
    starts = np.arange(len(points) + 1) * _NEIGHBOURS
    return sparse.csr_array((weights.ravel(), nearest.ravel(), starts), cosines.shape)
