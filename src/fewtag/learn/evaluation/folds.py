"""Folds that keep copies and bursts together."""

import numpy as np

from fewtag.learn.records import Split

_FOLDS = 5
_MANY_ROWS, _FOLDS_FOR_MANY = 10_000, 3
_ENOUGH_HELD_OUT, _ENOUGH_YESES = 800, 500


def group_folds(groups: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0. Folds are about equal in size, and fewer if the groups are."""
    # GroupKFold gives the same folds, but importing it takes over a second of every run.
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    folds, filled = np.empty(len(sizes), int), [0] * n_folds
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        folds[group] = emptiest = filled.index(min(filled))
        filled[emptiest] += sizes[group]
    return folds[members]


def make_splits(groups: np.ndarray, seed: int, n_folds: int | None = None) -> list[Split]:
    """`group_folds` as splits. There are none if a single group holds every row."""
    n_folds = n_folds or (_FOLDS if len(groups) < _MANY_ROWS else _FOLDS_FOR_MANY)
    folds = group_folds(groups, n_folds, seed)
    splits = [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]
    return splits if len(splits) > 1 else []


def with_enough_held_out(splits: list[Split], answers: np.ndarray | None = None) -> list[Split]:
    """The first few splits: as many as a comparison of two models needs.

    With the (n, m) `answers`, they also end once they hold enough yeses, for a costly comparison.
    """
    shares = np.cumsum([len(test) for _, test in splits]) / _ENOUGH_HELD_OUT
    if answers is not None:
        yeses = np.cumsum([(answers[test] == 1).sum() for _, test in splits])
        shares = np.maximum(shares, yeses / _ENOUGH_YESES)
    return splits[: 1 + np.searchsorted(shares, 1)]
