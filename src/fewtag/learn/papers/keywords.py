"""Noes for the published methods, which need some and have no notion of a missing keyword."""

import numpy as np
from scipy import linalg

from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.records import UNKNOWN, Evidence

_DENSITY = 1 / 3
"""If half of all true tags are written down, an image without one is then as likely a yes."""
_FEWEST_YESES = 3
_MOST_SPARED = 0.5
"""Of the missing ones, so that a very common tag still gets noes."""


def with_reliable_noes(evidence: Evidence, rows: np.ndarray, seed: int) -> np.ndarray:
    """The answers, with a no for each missing keyword, unless the image looks like a yes.

    It does if a held-out ridge regression on the `rows` ranks it among images of which at least a
    third have the keyword.
    """
    answers, silent = np.where(evidence.silent, 0, evidence.answers), evidence.silent
    if not (silent.any() and (splits := make_splits(evidence.groups, seed))):
        return answers
    rows, yes, scores = rows - rows.mean(0, float), answers == 1, np.zeros(answers.shape)
    ridge = np.eye(rows.shape[1]) * ((rows**2).sum(1).mean() + 1e-9)
    for train, test in splits:
        products = rows[train].T @ (yes[train] - yes[train].mean(0))
        weights = linalg.solve(rows[train].T @ rows[train] + ridge, products, assume_a="pos")
        scores[test] = rows[test] @ weights
    for tag in np.flatnonzero(yes.sum(0) >= _FEWEST_YESES):
        order = np.argsort(-scores[:, tag], kind="stable")
        best = order[: np.append(0, np.cumsum(yes[order, tag] - _DENSITY)).argmax()]
        best = best[silent[best, tag]]
        answers[best[: int(_MOST_SPARED * silent[:, tag].sum())], tag] = UNKNOWN
    return answers
