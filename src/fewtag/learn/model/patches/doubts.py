"""What the patches say about names: one that means something matches a patch of each yes."""

import numpy as np

from fewtag.core.features import PATCHES
from fewtag.learn.model.patches.scorer import PatchScorer
from fewtag.learn.records import Evidence

_CHECKED_YESES = 6
_MATCHES, _DOUBTS = (0.5, 3.0), (2.5, -2.5)
_CHANCE_PEAK = 2.0
"""The usual score of an image's best patch for a useless name."""
_CLEAR_SHARES, _UNPOINTED_WEIGHTS = (0.6, 0.85), (0, 0.65)
"""What a yes without a pointer counts, by the share of other tags' yeses that their names find."""


def doubts_about_names(evidence: Evidence, names: PatchScorer) -> np.ndarray:
    """(n, m) log odds that a tag's name is useless, from each yes. `names` scores the names."""
    is_yes, is_pointed = evidence.answers == 1, np.zeros(evidence.answers.shape, bool)
    for cell in evidence.pointers:
        is_pointed[cell] = True
    checked = is_pointed | (is_yes & (is_yes.cumsum(0, np.int32) <= _CHECKED_YESES))
    doubts = np.zeros(checked.shape, np.float32)
    for row in np.flatnonzero(checked.any(1)).tolist():
        item, tags = evidence.features.read(PATCHES, [row]), np.flatnonzero(checked[row])
        scores = np.vstack(item.vectors() @ names.directions[:, tags]) - names.centres[tags]
        # A click can miss the telling part, so a clear match elsewhere counts too.
        matches = scores.max(0) - _CHANCE_PEAK
        for at in np.flatnonzero(is_pointed[row, tags]):
            inside = item.overlap(evidence.pointers[row, tags[at]]).ravel() + 1e-9
            matches[at] = max(matches[at], np.average(scores[:, at], weights=inside))
        doubts[row, tags] = np.interp(matches, _MATCHES, _DOUBTS)
    # No patch shows a genre or a mood, so a miss proves little unless the other tags are things.
    clear, counts = (doubts < 0).sum(0), checked.sum(0)
    shares = (clear.sum() - clear) / (counts.sum() - counts + 1)
    return doubts * np.where(is_pointed, 1, np.interp(shares, _CLEAR_SHARES, _UNPOINTED_WEIGHTS))
