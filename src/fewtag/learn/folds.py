"""Folds that keep copies and bursts together."""

import numpy as np


def group_folds(groups: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0. Folds are about equal in size, and fewer if the groups are."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    folds, filled = np.empty(len(sizes), int), [0] * n_folds
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        folds[group] = emptiest = filled.index(min(filled))
        filled[emptiest] += sizes[group]
    return folds[members]
