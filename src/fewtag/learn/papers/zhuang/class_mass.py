"""Class-mass normalisation: rescaling class scores so that each class gets its share."""

import numpy as np

from fewtag.learn.parameters import check_choice

_FLOOR_QUANTILE = 0.1
"""A class's floor is this quantile among the rows that are expected not to belong to it."""


def as_distributions(scores: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Scale scores to sum to 1 along the last axis. Where none is positive, take `fallback`."""
    scores = np.maximum(scores, 0)
    totals = scores.sum(axis=-1, keepdims=True)
    result = np.broadcast_to(fallback, scores.shape).astype(scores.dtype)
    return np.divide(scores, totals, out=result, where=totals > 0)


def normalise_mass(
    distributions: np.ndarray, prior: np.ndarray, how: str | None, slack: np.ndarray | float = 0.0
) -> np.ndarray:
    """Rescale (n, ..., classes) distributions to the (..., classes) shares in `prior`.

    "mass" is the rule of Zhu, Ghahramani and Lafferty (2003): each class's scores are scaled to
    sum to its share. On a well-connected graph the scores are nearly flat, so that this gives
    every row to the largest class. "excess" first takes off each class's floor, the level that
    it has where it is absent. Sharp scores have no floor, and the two rules then agree.

    A class's mass is moved only until it is within `slack` of its share.
    """
    check_choice(how, "normalisation", ("excess", "mass", None))
    if how is None:
        return distributions
    if how == "excess":
        ranks = (_FLOOR_QUANTILE * (1 - prior) * (len(distributions) - 1)).astype(int)
        floors = np.take_along_axis(np.sort(distributions, axis=0), ranks[None], axis=0)
        distributions = np.maximum(distributions - floors, 0)
    masses = distributions.sum(axis=0)
    shares = np.clip(as_distributions(masses, prior), prior - slack, prior + slack)
    scales = np.divide(shares, masses, out=np.zeros_like(masses), where=masses > 0)
    return as_distributions(distributions * scales, prior)
