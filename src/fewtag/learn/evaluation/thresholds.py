"""Where each tag's probability is cut."""

import numpy as np

from fewtag.core.exclusion import NO_GROUPS, TagGroups
from fewtag.learn.records import UNKNOWN, Evidence, Fit

_LOWEST_CUT = 0.1
_LEAST_GAIN = 1.02
"""Over giving the tag to everything. With less, the model tells nothing apart."""
_STRICTNESS = np.linspace(1, 0.1, 10)
"""Shares of the allowed mistakes that are planned for, the most lenient first."""
_PRIOR_ANSWERS = 5
"""How many held-out answers the probabilities count for, when one tag's precision is judged."""


def choose_thresholds(
    sample: np.ndarray,
    held_out: np.ndarray | None,
    evidence: Evidence,
    *,
    min_precision: float | None = None,
    groups: TagGroups = NO_GROUPS,
) -> np.ndarray:
    """(m,) cuts at the best expected F1 over a sample's probabilities, or for `min_precision`.

    A tag is given where its probability is at least its cut. In one of the `groups` the
    likeliest tag is given, so only `min_precision` sets a cut there.
    """
    probabilities = groups.normalise(sample.copy())
    ranked = np.sort(np.ascontiguousarray(probabilities.T))[:, ::-1]
    hits, given = ranked.cumsum(1), np.arange(1, len(sample) + 1, dtype=np.float32)
    if min_precision is None:
        # For calibrated probabilities, the cut with the best F1 is half that F1.
        halves = hits / (given + hits[:, -1:])
        best = halves.max(1).astype(float)
        best = np.where(best > _LEAST_GAIN * halves[:, -1], np.maximum(best, _LOWEST_CUT), 0.5)
        best[groups.columns] = 0
        return best
    aims = 1 - (1 - min_precision) * _STRICTNESS
    cuts = np.array([_precise_cuts(ranked, hits / given, aim) for aim in aims])
    if held_out is None:
        return cuts[len(cuts) // 2]
    return _first_confirmed(cuts, aims, held_out, evidence, min_precision)


def held_out_thresholds(
    fit: Fit, evidence: Evidence, thresholds: np.ndarray, groups: TagGroups = NO_GROUPS
) -> np.ndarray:
    """(n, m) cuts at the best F1 for `fit.held_out`: its fold's own, or else `thresholds`.

    An image's yes raises its tag's final cut, which its held-out probability would then miss.
    """
    cuts = np.tile(thresholds, (len(evidence.answers), 1))
    for rows, on_sample in fit.folds:
        cuts[rows] = choose_thresholds(on_sample, None, evidence, groups=groups)
    return cuts


def _precise_cuts(ranked: np.ndarray, precisions: np.ndarray, aim: float) -> np.ndarray:
    """Midway between the last probability that keeps the expected precision, and the next."""
    kept, tags = (precisions >= aim).sum(1), np.arange(len(ranked))
    last, following = ranked[tags, kept - 1], ranked[tags, np.minimum(kept, ranked.shape[1] - 1)]
    middle = (last.astype(float) + np.where(kept < ranked.shape[1], following, 0)) / 2
    # Without a floor, many sure images would let very unlikely ones through.
    return np.where(kept > 0, np.maximum(middle, aim / 2), aim)


def _first_confirmed(
    cuts: np.ndarray, aims: np.ndarray, held_out: np.ndarray, evidence: Evidence, wanted: float
) -> np.ndarray:
    """Each tag's most lenient cut that the held-out answers bear out, for it and for all tags."""
    known = (evidence.answers != UNKNOWN) & ~evidence.partial[:, None]
    given = np.array([((held_out >= cut) & known).sum(0) for cut in cuts])
    hits = np.array([((held_out >= cut) & known & (evidence.answers == 1)).sum(0) for cut in cuts])
    prior_hits = _PRIOR_ANSWERS * aims
    own = (hits + prior_hits[:, None]) / (given + _PRIOR_ANSWERS)
    count = given.sum(1) + _PRIOR_ANSWERS
    overall = (hits.sum(1) + prior_hits) / count - np.sqrt(wanted * (1 - wanted) / count)
    confirmed = (own >= wanted) & (overall >= wanted)[:, None]
    confirmed[-1] = True
    return cuts[confirmed.argmax(0), np.arange(cuts.shape[1])]
