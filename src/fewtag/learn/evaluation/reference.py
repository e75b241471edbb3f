"""The answers that thresholds and counts are checked against."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import chdtrc, ndtr

from fewtag.learn.records import Evidence

ENOUGH_RANDOM = 50
"""From this many random images on, labels of unknown origin are not needed."""
FEWEST_LABELS = 20
_LEVEL, _LEVEL_IF_RANDOM = 0.02, 0.001
"""Of each test of being typical. Even random labels go stale when other folders are added."""
_MOST_TESTED = 200
"""More labels would find the slight gap between the final model and those of the folds."""


def doubt_of(probabilities: np.ndarray) -> np.ndarray:
    """(n,) each item's variance, summed over the tags."""
    return (probabilities * (1 - probabilities)).sum(1)


@dataclass(frozen=True, eq=False)
class Reference:
    """n labelled items, each scored by a model that did not learn from it. See `Evidence`."""

    probabilities: np.ndarray
    answers: np.ndarray
    groups: np.ndarray
    random: np.ndarray
    chosen: np.ndarray
    partial: np.ndarray

    @staticmethod
    def of(evidence: Evidence, probabilities: np.ndarray | None) -> "Reference":
        """It is empty if there are no `probabilities`."""
        rest = evidence.answers, evidence.groups, evidence.random, evidence.chosen, evidence.partial
        if probabilities is None:
            return Reference(evidence.answers[:0].astype(np.float32), *(part[:0] for part in rest))
        return Reference(probabilities.astype(np.float32), *rest)

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: np.ndarray) -> "Reference":
        return Reference(*(getattr(self, field.name)[rows] for field in fields(Reference)))

    @property
    def weights(self) -> np.ndarray:
        """(n,), so that a burst, or a set of copies, counts once."""
        _, members, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        return 1 / sizes[members]

    def samples(self) -> list["Reference"]:
        """The parts that may stand for the collection, best first. No model picked their items."""
        random, unpicked = self[self.random], self[self.random | ~self.chosen]
        is_enough = random.weights.sum() >= ENOUGH_RANDOM and len(random) < len(unpicked)
        return [random, unpicked] if is_enough else [unpicked]

    def is_typical(self, probabilities: np.ndarray) -> bool:
        """Whether its mean probabilities are those of the collection, and it is no clearer."""
        if len(self) < FEWEST_LABELS:
            return True
        own, root = self.probabilities, np.sqrt(min(len(self), len(probabilities), _MOST_TESTED))
        variances = np.maximum(probabilities.var(0), own.var(0)) + 1e-4
        gaps = root * (own.mean(0) - probabilities.mean(0)) / np.sqrt(variances)
        here, there = doubt_of(own), doubt_of(probabilities)
        clearer = root * (here.mean() - there.mean()) / (max(here.std(), there.std()) + 1e-3)
        level = _LEVEL_IF_RANDOM if self.random.all() else _LEVEL
        return bool(min(chdtrc(len(gaps), gaps @ gaps), ndtr(clearer)) > level)

    def without_untypical(self, probabilities: np.ndarray) -> Self:
        """Mark as chosen the items that are measurably unlike a collection with these scores."""
        if self.samples()[-1].is_typical(probabilities):
            return self
        random = self.random & self[self.random].is_typical(probabilities)
        return replace(self, random=random, chosen=~random)
