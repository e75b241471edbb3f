"""Each folder's shares of some exclusive classes, by the EM of Saerens et al. (2002).

Probabilities are right for one make-up of classes. A folder with another make-up needs them
weighted by its own shares, and those are the means of the weighted probabilities. A Dirichlet
prior spreads each class over the folders by their sizes, and its strength is learned on the way.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

_MOST_STEPS, _TOLERANCE = 100, 0.002
_USUAL_STRENGTH, _STRENGTH_DEVIATION = 0.5, 3.0
"""Of the prior, in items of one class for a folder of the mean size, and of its logarithm."""
_LEAST_STRIDE = 0.2
_TINY = 1e-9


@dataclass(frozen=True)
class Folders:
    """Items that are sorted by folder. Every folder has some."""

    sizes: np.ndarray

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._starts, dtype=float)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Each folder's row, for each of its items."""
        return np.repeat(values, self.sizes, axis=0)


class Adjusted(NamedTuple):
    chances: np.ndarray
    """(n, classes), given each item's folder."""
    prior: np.ndarray
    """(folders, 1): the items of each class that the prior adds."""


def adjust_to_folders(
    chances: np.ndarray, folders: Folders, fitted_shares: np.ndarray | None
) -> Adjusted:
    """The (n, classes) `chances` are right where the classes have `fitted_shares`.

    With None, they are right for these items as a whole.
    """
    sizes, start = folders.sizes[:, None], chances.mean(0)
    prior, stride = _USUAL_STRENGTH * sizes / sizes.mean(), 1.0
    weighted, counts = chances, folders.sums(chances)
    for _ in range(_MOST_STEPS):
        # Walk uphill on the logarithm of the strength, with half the stride after each turn.
        if stride * _pull_on_strength(prior, weighted, counts, folders) < 0:
            stride /= -2
        prior = prior * np.exp(stride)
        weights = counts + prior
        weights /= weights.sum(0)
        if fitted_shares is not None:
            weights *= (counts.sum(0) + start + _TINY) / fitted_shares
        weighted = chances * folders.spread(weights)
        weighted /= weighted.sum(1, keepdims=True)
        before, counts = counts, folders.sums(weighted)
        is_still = (np.abs(counts - before) < _TOLERANCE * np.sqrt(sizes)).all()
        if is_still and abs(stride) < _LEAST_STRIDE:
            break
    return Adjusted(weighted, prior)


def _pull_on_strength(
    prior: np.ndarray, chances: np.ndarray, counts: np.ndarray, folders: Folders
) -> float:
    """The gradient, by log strength, of how well the other items predict each item's folder."""
    here = np.vdot(folders.sums(chances / (folders.spread(counts + prior) - chances)).sum(1), prior)
    anywhere = prior.sum() * (chances / (counts.sum(0) + prior.sum() - chances)).sum()
    return float(here - anywhere - np.log(prior.mean() / _USUAL_STRENGTH) / _STRENGTH_DEVIATION**2)
