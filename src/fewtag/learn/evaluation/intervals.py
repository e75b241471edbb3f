"""95% intervals for figures that are counted on items whose errors are not independent.

Each is Clopper and Pearson's at an effective count, as Korn and Graubard proposed for surveys: the
number of independent trials that would give the variance that is seen between groups.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from fewtag.learn.records import Interval

_UPPER = 0.975
_Z = float(ndtri(_UPPER))
_JACKKNIFE_BLOCKS = 20


@dataclass(frozen=True)
class SampleDesign:
    """How n items hang together."""

    groups: np.ndarray
    """(n,) numbers from 0, equal for copies and bursts, which count once."""
    inflation: float = 1.0
    """A factor on every variance, for what varies beside the items."""

    def share(self, successes: np.ndarray, trials: np.ndarray) -> Interval | None:
        """The share of all trials that succeed, from each item's count of both. None of none."""
        if not (total := float(trials.sum())):
            return None
        value = float(successes.sum()) / total
        residuals = np.bincount(self.groups, successes - value * trials)
        variance = (residuals @ residuals) / total**2 * self._count / max(self._count - 1, 1)
        return self._interval(value, float(variance), trials, self._count)

    def f1(self, hits: np.ndarray, errors: np.ndarray) -> Interval | None:
        """F1 from each item's right tags, and its wrong and missed ones."""
        # The Jaccard index is a share of trials, which F1 is not, and F1 rises with it.
        if (jaccard := self.share(hits, hits + errors)) is None:
            return None
        return Interval(*(2 * x / (1 + x) for x in (jaccard.value, jaccard.low, jaccard.high)))

    def jackknife(
        self, value: float, on_rows: Callable[[np.ndarray], float], trials: np.ndarray
    ) -> Interval:
        """For any figure, by working it out on masks that each leave some groups out."""
        count = min(self._count, _JACKKNIFE_BLOCKS)
        blocks = np.unique(self.groups, return_inverse=True)[1] % count
        values = [on_rows(blocks != block) for block in range(count)] if count > 1 else [value]
        return self._interval(value, float(np.var(values)) * (count - 1), trials, count)

    @cached_property
    def _count(self) -> int:
        return count_groups(self.groups)

    def _interval(
        self, value: float, variance: float, trials: np.ndarray, clusters: int
    ) -> Interval:
        if clusters < 2:
            return Interval(value, 0.0, 1.0)
        sizes = np.bincount(self.groups[trials > 0])
        # At most Kish's count of the items, times the trials of each.
        count = most = float(sizes.sum() / (sizes @ sizes) * trials.sum())
        if variance > 1e-12:
            t = float(stdtrit(clusters - 1, _UPPER))
            count = min(value * (1 - value) / variance * (_Z / t) ** 2, most)
        return _clopper_pearson(value, max(count / self.inflation, 1e-9))


def count_groups(groups: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def _clopper_pearson(share: float, count: float) -> Interval:
    """scipy's takes whole counts, and effective counts are not."""
    hits, misses = share * count, (1 - share) * count
    low = betaincinv(hits, misses + 1, 1 - _UPPER) if hits > 0 else 0
    high = betaincinv(hits + 1, misses, _UPPER) if misses > 0 else 1
    return Interval(share, min(float(low), share), max(float(high), share))
