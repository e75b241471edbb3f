"""Each folder's shares of some exclusive classes, by the EM of Saerens et al. (2002).

Probabilities are right for one make-up of classes. A folder with another make-up needs them
weighted by its own shares, and those are the means of the weighted probabilities.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_MOST_STEPS, _TOLERANCE = 100, 0.002
_WEAKEST, _STRONGEST = 1.0, 200.0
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


def adjust_to_folders(
    chances: np.ndarray, folders: Folders, strength: float, fitted_shares: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted (n, classes) `chances`, and each folder's shares.

    `chances` are right where the classes have `fitted_shares`. With None they are right for these
    items as a whole, and each class keeps its total.
    """
    totals, sizes = chances.sum(0) + _TINY, folders.sizes[:, None]
    start, counts = totals / len(chances), folders.sums(chances)
    base = start if fitted_shares is None else fitted_shares
    for _ in range(_MOST_STEPS):
        overall = (counts.sum(0) + start) / (len(chances) + 1)
        shares = (counts + strength * overall) / (sizes + strength)
        weighted = chances * folders.spread(shares / base)
        weighted /= weighted.sum(1, keepdims=True)
        before, counts = counts, folders.sums(weighted)
        if fitted_shares is None:
            base = base * (counts.sum(0) + _TINY) / totals
        if (np.abs(counts - before) < _TOLERANCE * np.sqrt(sizes)).all():
            break
    return weighted, shares


def prior_strength(chances: np.ndarray, folders: Folders) -> float:
    """For how many items the collection's shares count in each folder: many, if all are alike.

    This is the concentration of a Dirichlet prior, by the method of moments.
    """
    count, mean, variance = len(folders.sizes), chances.mean(0), chances.var(0)
    if count < 2 or count == len(chances):
        return _WEAKEST if count < 2 else _STRONGEST
    gaps = folders.sums(chances) / folders.sizes[:, None] - mean
    between = folders.sizes @ gaps**2
    # A difference of shares shows in the mean probabilities only as far as those tell the classes.
    sharpness = variance / (mean * (1 - mean) + _TINY)
    noise = (len(chances) * variance - between) * (count - 1) / (len(chances) - count)
    size = len(chances) - folders.sizes @ folders.sizes / len(chances)
    # One standard error less of noise, so that a few folders are not taken for alike too soon.
    excess = (between - noise * (1 - np.sqrt(2 / (count - 1)))).sum()
    correlation = excess / (size * (sharpness * variance).sum() + _TINY)
    return float(np.clip(1 / max(correlation, _TINY) - 1, _WEAKEST, _STRONGEST))
