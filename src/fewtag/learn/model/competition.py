"""Softmax competition: a high score for one tag lowers the scores of the others."""

import numpy as np

_ODDS_FLOOR = 0.02
"""Added to the other tags' summed odds, so that unlikely tags have no effect."""
_NEWTON_STEPS = 4


def odds_of(scores: np.ndarray) -> np.ndarray:
    """exp(scores), kept to a range in which float32 can add and subtract them."""
    clipped = np.clip(scores, -30, 12)
    return np.exp(clipped, out=clipped)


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
    rest = odds.sum(1) + _ODDS_FLOOR
    others = np.subtract((rest + leading)[:, None], odds, out=odds)
    others[leader] = rest
    np.log(others, out=others)
    others *= -competition
    return np.add(others, scores, out=others)


def offsets_for(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(m,) shifts of the log odds, after which each tag is expected on `counts` of the rows."""
    offsets, odds = np.zeros_like(counts), odds_of(scores)
    chances = np.empty_like(odds)
    for _ in range(_NEWTON_STEPS):
        np.divide(odds, np.add(odds, np.exp(-offsets), out=chances), out=chances)
        expected = chances.sum(0)
        slope = 1 - np.einsum("nm,nm->m", chances, chances) / expected
        offsets += np.clip(np.log(counts / expected) / np.maximum(slope, 0.05), -2, 2)
    return offsets
