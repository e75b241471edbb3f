"""Softmax competition: a high score for one tag lowers the scores of the others."""

import numpy as np

from fewtag.learn.odds import odds_of

_ODDS_FLOOR = 0.02
"""Added to the other tags' summed odds, so that unlikely tags have no effect."""


def with_competition(scores: np.ndarray, competition: float) -> np.ndarray:
    """(n, m) log odds, less `competition` times the logarithm of the other tags' summed odds.

    At 0 the tags are independent, and at 1 they are close to the classes of a softmax.
    """
    if not competition:
        return scores
    odds, leader = odds_of(scores), (np.arange(len(scores)), scores.argmax(1))
    # Subtracting the largest odds from the total would lose all precision.
    leading, odds[leader] = odds[leader], 0
    rest = odds.sum(1) + _ODDS_FLOOR
    others = np.subtract((rest + leading)[:, None], odds, out=odds)
    others[leader] = rest
    np.log(others, out=others)
    others *= -competition
    return np.add(others, scores, out=others)
