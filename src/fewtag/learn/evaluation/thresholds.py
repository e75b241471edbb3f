"""Where each tag's probability is cut."""

import numpy as np

from fewtag.core.exclusion import NO_GROUPS, TagGroups
from fewtag.learn.records import Evidence, Fit

_LOWEST_CUT = 0.1
_LEAST_GAIN = 1.02
"""Over giving the tag to everything. With less, the model tells nothing apart."""


def choose_thresholds(sample: np.ndarray, groups: TagGroups = NO_GROUPS) -> np.ndarray:
    """(m,) cuts at the best expected F1 over a sample's probabilities.

    A tag is given where its probability is at least its cut. In one of the `groups` the
    likeliest tag is given, so the cut there is 0.
    """
    probabilities = groups.normalise(sample.copy())
    ranked = np.sort(np.ascontiguousarray(probabilities.T))[:, ::-1]
    hits, given = ranked.cumsum(1), np.arange(1, len(sample) + 1, dtype=np.float32)
    # For calibrated probabilities, the cut with the best F1 is half that F1.
    halves = hits / (given + hits[:, -1:])
    best = halves.max(1).astype(float)
    best = np.where(best > _LEAST_GAIN * halves[:, -1], np.maximum(best, _LOWEST_CUT), 0.5)
    best[groups.columns] = 0
    return best


def held_out_thresholds(
    fit: Fit, evidence: Evidence, thresholds: np.ndarray, groups: TagGroups = NO_GROUPS
) -> np.ndarray:
    """(n, m) cuts at the best F1 for `fit.held_out`: its fold's own, or else `thresholds`.

    An image's yes raises its tag's final cut, which its held-out probability would then miss.
    """
    cuts = np.tile(thresholds, (len(evidence.answers), 1))
    for rows, on_sample in fit.folds:
        cuts[rows] = choose_thresholds(on_sample, groups)
    return cuts
