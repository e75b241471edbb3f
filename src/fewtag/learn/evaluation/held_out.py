"""The held-out answers that a model keeps, for its figures, its promises and its counts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewtag.learn.evaluation.fair_sample import FairSample
from fewtag.learn.evaluation.reference import Reference

_MOST_CELLS, _ALWAYS_KEPT = 5_000_000, 2_000


@dataclass(frozen=True, eq=False)
class HeldOut(Reference):
    """Only items that still stand for the collection are marked as random."""

    thresholds: np.ndarray
    """(folds, m): those of each model that scored some items."""
    folds: np.ndarray
    """(n,) rows of `thresholds`."""
    counted: np.ndarray
    """(n,) booleans: the items of the estimate. See `FairSample`."""
    basis: str
    missing: float
    needed: int
    unlabelled: int
    """The number of items whose tags are all the model's."""

    @classmethod
    def keeping(
        cls, labels: Reference, thresholds: np.ndarray, fair: FairSample, unlabelled: int
    ) -> Self:
        """From (n, m) thresholds. It keeps as many items as a model file has room for."""
        chosen = labels.chosen & ~labels.random
        labels = replace(labels, random=labels.random & ~fair.stale, chosen=chosen)
        room = max(_MOST_CELLS // labels.answers.shape[1], _ALWAYS_KEPT)
        rows = np.sort(np.lexsort((chosen, ~fair.rows))[:room])
        by_fold, folds = np.unique(thresholds[rows], axis=0, return_inverse=True)
        return cls(
            **vars(labels[rows]),
            thresholds=by_fold,
            folds=folds.ravel(),
            counted=fair.rows[rows],
            basis=fair.basis,
            missing=fair.missing,
            needed=fair.needed,
            unlabelled=unlabelled,
        )

    def with_thresholds(self, own: np.ndarray) -> Self:
        """With these (m,) thresholds in every fold, but where they are NaN."""
        return replace(self, thresholds=np.where(np.isnan(own), self.thresholds, own))
