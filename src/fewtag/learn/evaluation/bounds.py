"""Cuts at which a precision or a recall holds on new images, by a binomial bound.

Held-out answers are counted at each of many cuts, over all tags together. A cut is proven if the
low end of the exact 95% interval (Clopper and Pearson) reaches the level that was asked for. Each
tag's own answers can then move its cut, but only to the safe side.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, expit

from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.records import UNKNOWN

CUTS = np.concatenate([[1e-30], expit(np.arange(-14, 14, 0.05)), [1.0]])
"""Nothing reaches the last one in `_Curves`."""
_NEVER = len(CUTS) - 1
_RISK = 0.025
_MARGIN = 1 / 3
"""Without a proof, the share of the allowed mistakes that are planned for."""
_PRIOR_ANSWERS = 5
"""How many held-out answers the model's own probabilities count for."""
_FEWEST_SEEN = 10
_LOWEST_RANK = 2
_TRIALS = np.unique(np.geomspace(1, 20_000, 200).round())


class Bound(NamedTuple):
    cuts: np.ndarray
    """(m,) probabilities. Above 1, a tag is never given."""
    is_proven: bool
    checked_on: Reference
    more_labels: int | None
    """About how many random images a proof still needs. None if no number would do."""


class _Curves(NamedTuple):
    """(cuts, m): how many guesses reach each cut, and how many of those are right."""

    given: np.ndarray
    hits: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray, truth: np.ndarray) -> Self:
        tags = scores.shape[1]
        bins = (np.searchsorted(CUTS[1:-1], scores, "right") * tags + np.arange(tags)).ravel()
        counts = (
            np.bincount(bins, x.ravel(), len(CUTS) * tags) for x in (weights, weights * truth)
        )
        return cls(*(x.reshape(-1, tags)[::-1].cumsum(0)[::-1] for x in counts))

    @classmethod
    def seen(cls, reference: Reference) -> Self:
        weights = (reference.answers != UNKNOWN) * reference.weights[:, None]
        return cls.of(reference.probabilities, weights, reference.answers == 1)

    def pooled(self) -> Self:
        return type(self)(self.given.sum(1), self.hits.sum(1))

    @property
    def precision(self) -> np.ndarray:
        """1 where nothing is given."""
        return (self.hits + 1e-9) / (self.given + 1e-9)


def precision_bound(
    level: float, scores: np.ndarray, chances: np.ndarray, reference: Reference
) -> Bound:
    """The lowest cuts at which `level` of the given tags are right.

    `scores` are what is cut, and `chances` the probabilities, both for a sample of the collection.
    """
    expected = _Curves.of(scores, np.ones_like(scores), chances)
    # Without a floor, many sure images would let very unlikely ones through.
    allowed = (expected.pooled().precision >= level) & (level / 2 <= CUTS)
    # Yeses alone cannot show a wrong tag, and would make every guess look right.
    reference = reference[~reference.partial & (reference.answers == 0).any()]
    more: int | None = 0
    for sample in reference.samples():
        seen = _Curves.seen(sample).pooled()
        if (proven := allowed & (_low_end(seen.hits, seen.given) >= level)).any():
            start = int(proven.argmax())
            break
    else:
        aim, every = _with_margin(level), _Curves.seen(reference).pooled()
        likely = allowed & (expected.pooled().precision >= aim) & (every.precision >= aim)
        likely &= every.given >= min(_FEWEST_SEEN, len(reference) // _FEWEST_SEEN)
        start = int(likely.argmax()) if likely.any() else _NEVER
        more = _more_for_precision(level, expected.pooled(), len(scores), seen)
    own = _Curves.seen(sample)
    smoothed = (own.hits + _PRIOR_ANSWERS * expected.precision) / (own.given + _PRIOR_ANSWERS)
    cuts = start + (smoothed[start:] >= level).argmax(0)
    return Bound(np.where(cuts == _NEVER, 2, CUTS[cuts]), bool(proven.any()), sample, more)


def recall_bound(
    level: float, scores: np.ndarray, chances: np.ndarray, reference: Reference
) -> Bound:
    """The highest cuts that `level` of the true tags reach. The arguments are as for precision."""
    expected = _Curves.of(scores, np.ones_like(scores), chances).pooled().hits
    more: int | None = 0
    for sample in reference.samples():
        found = _Curves.seen(sample).pooled().hits
        proven = (_low_end(found, found[0]) >= level) & (expected >= level * expected[0])
        if proven.any():
            end = _last(proven)
            break
    else:
        aim, every = _with_margin(level), _Curves.seen(reference).pooled().hits
        end = _last((expected >= aim * expected[0]) & (every >= aim * every[0]) & (CUTS < 1))
        rate = (found[0] + expected[0] / len(scores)) / (len(sample) + 1)
        more = _rounded_up((_trials_needed(level, np.ones(1))[0] - found[0]) / max(rate, 1e-3))
    # Split conformal prediction: a new yes is as likely to take any rank among a tag's n yeses.
    own = _Curves.seen(sample).hits
    rank = np.floor((1 - level) * (own[0] + 1) + 1e-6)
    # One odd image, or one wrong answer, must not take a tag's cut down to nothing.
    misses = np.maximum(rank, _LOWEST_RANK) - 1
    ends = np.where(rank >= 1, (own[0] - own <= misses + 1e-6).sum(0) - 1, end)
    return Bound(CUTS[np.minimum(ends, end)], bool(proven.any()), sample, more)


def yeses_for_own_recall(level: float) -> int:
    """From how many held-out yeses on a tag has a conformal cut of its own."""
    return int(np.ceil(_LOWEST_RANK / (1 - level) - 1 - 1e-6))


def _low_end(successes: np.ndarray, trials: np.ndarray) -> np.ndarray:
    return betaincinv(successes + 1e-9, np.maximum(trials - successes, 0) + 1, _RISK)


def _with_margin(level: float) -> float:
    return 1 - _MARGIN * (1 - level)


def _last(mask: np.ndarray) -> int:
    return int(np.flatnonzero(mask)[-1])


def _trials_needed(level: float, rates: np.ndarray) -> np.ndarray:
    """To prove `level`, if trials succeed at each of these rates. Infinite if too many."""
    passes = _low_end(rates[:, None] * _TRIALS, _TRIALS) >= level
    return np.where(passes.any(1), _TRIALS[passes.argmax(1)], np.inf)


def _more_for_precision(level: float, expected: _Curves, items: int, seen: _Curves) -> int | None:
    """At the most promising cut, if guesses go on being right as often as so far."""
    rates = (seen.hits + _PRIOR_ANSWERS * expected.precision) / (seen.given + _PRIOR_ANSWERS)
    tried = np.flatnonzero((rates > level) & (expected.given > 0) & (level / 2 <= CUTS))[::4]
    lacking = _trials_needed(level, rates[tried]) - seen.given[tried]
    return _rounded_up((lacking * items / expected.given[tried]).min(initial=np.inf))


def _rounded_up(labels: float) -> int | None:
    return 10 * max(int(np.ceil(labels / 10)), 1) if np.isfinite(labels) else None
