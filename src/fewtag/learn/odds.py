"""Between probabilities and log odds, in float32."""

import numpy as np

_NEWTON_STEPS = 4


def odds_of(scores: np.ndarray) -> np.ndarray:
    """exp(scores), kept to a range in which float32 can add and subtract them."""
    clipped = np.clip(scores, -30, 12)
    return np.exp(clipped, out=clipped)


def chances_of(scores: np.ndarray) -> np.ndarray:
    """The sigmoid, within that range. scipy's `expit` takes several times as long."""
    odds = odds_of(scores)
    return np.divide(odds, 1 + odds, out=odds)


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """The logit, which stays finite at 0 and 1."""
    clipped = np.clip(probabilities, np.float32(1e-12), np.float32(1 - 1e-7))
    return np.log(clipped / (1 - clipped))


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


def correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(m,) between the columns of two (n, m) tables of scores."""
    return ((a - a.mean(0)) * (b - b.mean(0))).mean(0) / (a.std(0) * b.std(0) + 1e-12)
