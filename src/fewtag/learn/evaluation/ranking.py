"""Average precision for many tags at once, over the answers that are known."""

import numpy as np

from fewtag.learn.records import UNKNOWN


def mean_average_precision(
    answers: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The mean of `average_precisions` over the tags that have a yes, or 0 if none has."""
    if answers.shape != scores.shape:
        raise ValueError(f"the labels have shape {answers.shape} but the scores {scores.shape}")
    seen = (answers == 1).any(0)
    if not seen.any():
        return 0.0
    return float(average_precisions(answers[:, seen], scores[:, seen], weights).mean())


def average_precisions(
    answers: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each column's average precision over its known entries, with ties as in scikit-learn.

    Tuning calls this for every candidate, and `average_precision_score` takes 11 times as long
    on 450 rows of 260 tags.
    """
    keys = np.where(answers == UNKNOWN, np.inf, -scores).T
    order = np.argsort(keys, axis=1)
    keys, yes = np.take_along_axis(keys, order, 1), np.take_along_axis(answers.T, order, 1) == 1
    places = np.arange(len(answers))
    ends_tie = np.ones(keys.shape, bool)
    ends_tie[:, :-1] = keys[:, :-1] != keys[:, 1:]
    tie_end = np.minimum.accumulate(np.where(ends_tie, places, len(places))[:, ::-1], 1)[:, ::-1]
    given = places + 1
    if weights is not None:
        yes, given = yes * weights[order], np.maximum(weights[order].cumsum(1), 1e-300)
    precision = np.take_along_axis(yes.cumsum(1) / given, tie_end, 1)
    return (precision * yes).sum(1) / np.maximum(yes.sum(1), 1e-300)
