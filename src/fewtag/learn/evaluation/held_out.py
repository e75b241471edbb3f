"""The held-out probabilities that a model keeps, to count its figures at any threshold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewtag.learn.evaluation.fair_sample import FairSample
from fewtag.learn.evaluation.reference import Reference

_MOST_CELLS, _ALWAYS_KEPT = 5_000_000, 2_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """n labelled items, each scored by a model that was fitted without it. See `Evidence`."""

    answers: np.ndarray
    probabilities: np.ndarray
    thresholds: np.ndarray
    """(folds, m): those of each such model."""
    folds: np.ndarray
    """(n,) rows of `thresholds`."""
    groups: np.ndarray
    picked: np.ndarray
    partial: np.ndarray
    counted: np.ndarray
    """(n,) booleans: the items that stand for the collection. See `FairSample`."""
    basis: str
    missing: float
    needed: int
    unlabelled: int
    """The number of items whose tags are all the model's."""

    @classmethod
    def of(
        cls, labels: Reference, thresholds: np.ndarray, fair: FairSample, unlabelled: int
    ) -> Self:
        """From (n, m) thresholds. It keeps as many items as a model file has room for."""
        room = max(_MOST_CELLS // labels.answers.shape[1], _ALWAYS_KEPT)
        rows = np.sort(np.argsort(~fair.rows, kind="stable")[:room])
        kept = labels[rows]
        by_fold, folds = np.unique(thresholds[rows], axis=0, return_inverse=True)
        return cls(
            answers=kept.answers,
            probabilities=kept.probabilities,
            thresholds=by_fold,
            folds=folds.ravel(),
            groups=kept.groups,
            picked=kept.chosen & ~kept.random,
            partial=kept.partial,
            counted=fair.rows[rows],
            basis=fair.basis,
            missing=fair.missing,
            needed=fair.needed,
            unlabelled=unlabelled,
        )

    def with_thresholds(self, own: np.ndarray) -> Self:
        """With these (m,) thresholds in every fold, but where they are NaN."""
        return replace(self, thresholds=np.where(np.isnan(own), self.thresholds, own))
