"""Softmax competition: a high score for one tag lowers the scores of the others."""

import numpy as np

_ODDS_FLOOR = 0.02
"""Added to the other tags' summed odds, so that unlikely tags have no effect."""
_NEWTON_STEPS = 4


def odds_of(scores: np.ndarray) -> np.ndarray:
    """exp(scores), kept to a range in which float32 can add and subtract them."""
    return np.exp(np.clip(scores, -30, 12))


def chances_of(scores: np.ndarray) -> np.ndarray:
    """The sigmoid, within that range. scipy's `expit` takes several times as long."""
    odds = odds_of(scores)
    return np.divide(odds, 1 + odds, out=odds)


def with_competition(scores: np.ndarray, competition: float) -> np.ndarray:
    """(n, m) log odds, less `competition` times the logarithm of the other tags' summed odds.

    At 0 the tags are independent, and at 1 they are close to the classes of a softmax.
    """
    if not competition:
        return scores
    odds, leader = odds_of(scores), (np.arange(len(scores)), scores.argmax(1))
    # Subtracting the largest odds from the total would lose all precision.
    leading, odds[leader] = odds[leader], 0
    rest = odds.sum(1)
    others = (rest + leading)[:, None] - odds
    others[leader] = rest
    return scores - np.float32(competition) * np.log(others + np.float32(_ODDS_FLOOR))


def offsets_for(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(m,) shifts of the log odds, after which each tag is expected on `counts` of the rows."""
    offsets = np.zeros_like(counts)
    for _ in range(_NEWTON_STEPS):
        chances = chances_of(scores + offsets)
        expected = chances.sum(0)
        slope = 1 - np.einsum("nm,nm->m", chances, chances) / expected
        offsets += np.clip(np.log(counts / expected) / np.maximum(slope, 0.05), -2, 2)
    return offsets
