"""What an expert of the default model takes and gives.

An expert learns every tag from one block of the features. It is fitted once to all the labelled
rows, and once to the training rows of each fold. The combiner weighs it by the folds' results.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from fewtag.core.features import Features
from fewtag.learn.records import Evidence, Fit, Split
from fewtag.learn.scorer import Arrays, Scorer

FOLD_SHARE = 4
"""A fold's model is measured against one in so many of the sample's items, which saves time."""
_FEWEST_FOR_A_FOLD = 500


@dataclass(frozen=True)
class Task:
    """What every expert learns from."""

    evidence: Evidence
    sample: Features
    """Items of the collection, in a random order."""
    splits: list[Split]
    """There are none if the fit is not validated."""
    trust: Callable[[np.ndarray], np.ndarray]
    """For some labelled rows, (m,) how far they bear out each tag's name, from 0 to 1."""
    name_directions: np.ndarray | None
    """(d, m), among the items' vectors."""
    narrowness: float
    """From 0, for a collection of everyday photos, to 1, for pictures all of one kind."""
    seed: int
    threads: int = 1
    previous: Fit | None = None
    """A fit whose settings and calibration are to be kept."""

    @property
    def subsets(self) -> list[tuple[np.ndarray, int]]:
        """The labelled rows and the number of sample items of each fit: all, then each fold's."""
        fewer = min(max(len(self.sample) // FOLD_SHARE, _FEWEST_FOR_A_FOLD), len(self.sample))
        everything = np.arange(len(self.evidence.answers)), len(self.sample)
        return [everything, *((train, fewer) for train, _ in self.splits)]

    @cached_property
    def labelled_in_sample(self) -> np.ndarray:
        """For each item of the sample, its row among the labelled ones, or -1."""
        labelled = self.evidence.vectors.astype(self.sample.vectors.dtype)
        row_of = {vector.tobytes(): row for row, vector in enumerate(labelled)}
        return np.array([row_of.get(vector.tobytes(), -1) for vector in self.sample.vectors])


@dataclass(frozen=True)
class Vote:
    """An expert as fitted to one subset, and the terms on which it enters the sum.

    At a weight w, the log odds x of the experts before it become
    `(1 - displaces * w) * x + w * slopes * score`, plus an offset that keeps each tag as common.
    """

    scorer: Scorer
    sample: np.ndarray
    """(sample items, m) its scores."""
    usual_weights: Callable[[np.ndarray], np.ndarray] = lambda before: np.ones_like(before[0])
    """(m,) before any held-out answer, given the first expert's scores for the sample."""
    reliability: np.ndarray | float = 1.0
    """(m,) factors on the weights: 0 for a tag of which it has learned nothing."""
    slopes: np.ndarray | float = 1.0
    displaces: float = 1.0
    greatest_weight: float = 1.0
    unseen: np.ndarray | bool = True
    """(sample items, m): false where it learned from the item, and so scores it too well."""
    guessed: np.ndarray | float = 0.0
    """(m,) how far it was the name, and not the answers, that said how common a tag is."""


@dataclass(frozen=True)
class Learned:
    votes: list[Vote]
    """One for each of the task's subsets."""
    held_out: np.ndarray | None
    """(n, m) scores of the labelled rows, each from the fold that did not see it."""
    settings: dict[str, float] = field(default_factory=dict)


class Expert(ABC):
    """An expert before any label: what it knows of the unlabelled items."""

    @classmethod
    @abstractmethod
    def of(cls, features: Features, sample: Features, arrays: Arrays, seed: int) -> Self:
        """`sample` is the first of the items. `arrays` are those of `to_arrays`, or empty."""

    def to_arrays(self) -> Arrays:
        """What is slow to work out, to be kept in the state."""
        return {}

    def doubts(self, evidence: Evidence, name_directions: np.ndarray) -> np.ndarray:
        """(n, m) log odds that a tag's name is useless, from what only this expert can see."""
        return np.zeros(evidence.answers.shape, np.float32)

    @abstractmethod
    def learn(self, task: Task) -> Learned | None:
        """None if it has nothing to add."""

    def smooth(self, task: Task, scores: Callable[[], list[np.ndarray]]) -> Learned | None:
        """A further vote, from all the experts' log odds for the sample in each subset."""
        return None


def pooled(values: np.ndarray, shares: np.ndarray | float, among: np.ndarray | bool) -> np.ndarray:
    """(m,) values, each drawn by its share towards the median of those that have a share."""
    members = np.broadcast_to((np.asarray(shares) > 0) & among, values.shape)
    return values + shares * (np.median(values[members]) - values) if members.any() else values
