"""Calibration: a monotone map from scores to probabilities, fitted to held-out answers."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, log_expit

from fewtag.learn.optim.solver import minimise

_KNOTS = np.array([-64.0, -6, -3, -1, 1, 64])
_ANCHOR = 2
_BINS_PER_UNIT = 8

# What is expected before any label, as a mean and a deviation. Slopes are logarithms.
_SHIFT = 0.0, 0.5
_COMMON_SLOPE = 0.0, 0.3
_OWN_SLOPES = np.array([0, 0, 0, -0.1, -0.2]), 0.3
_LABEL_FREQUENCY_LOG_ODDS = 0.0, 1.0
_WIDEST_GAP = 6
"""No number of labels moves a value by more deviations than this."""


@dataclass(frozen=True)
class Link:
    """A rising map from scores to probabilities: straight in log odds between the given points."""

    scores: tuple[float, ...]
    log_odds: tuple[float, ...]

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        log_odds = np.interp(scores, self.scores, self.log_odds).astype(np.float32)
        # As `expit`, in a fifth of the time.
        return 1 / (1 + np.exp(-np.maximum(log_odds, -87)))

    def to_array(self) -> np.ndarray:
        return np.array([self.scores, self.log_odds], np.float32)

    @classmethod
    def from_array(cls, array: np.ndarray) -> Self:
        return cls(*map(tuple, array.tolist()))


IDENTITY = Link((-128.0, 128.0), (-128.0, 128.0))


class Calibration(NamedTuple):
    """A link, the share of true tags that partial sources write down, and the log loss left."""

    link: Link
    label_frequency: float
    loss: float


def calibrate(
    scores: np.ndarray, answers: np.ndarray, silent: np.ndarray, *, adapt: float = 1.0
) -> Calibration:
    """Fit one link for all the tags to (n, m) held-out scores.

    `silent` marks where a source of yeses alone says nothing. A larger `adapt` lets the link stray
    further from the usual one.
    """
    partial = silent.any(1, keepdims=True)
    bins = np.rint((np.clip(scores, -30, 30) + 30) * _BINS_PER_UNIT).astype(np.intp)
    size = 60 * _BINS_PER_UNIT + 1
    # A tag that has only yeses is left out: it would raise every tag's probabilities.
    kinds = (answers == 1) & ((answers == 0) | silent).any(0), answers == 0, silent
    counts = np.array([np.bincount(bins[kind], minlength=size) for kind in kinds])
    sums = np.array([np.bincount(bins[kind], scores[kind], size) for kind in kinds])
    used = counts.any(0)
    counts, centres = counts[:, used], sums[:, used] / np.maximum(counts[:, used], 1)
    written = (kinds[0] & partial).sum()

    # How far each centre lies from the anchor, along each straight piece of the link.
    pieces = _KNOTS[:-1], _KNOTS[1:]
    spans = np.clip(centres[..., None], *pieces) - np.clip(_KNOTS[_ANCHOR], *pieces)

    def surprise(point: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior, and its gradient."""
        gaps = _WIDEST_GAP * np.sin(point)
        heights, frequency = _unpack(gaps, adapt)
        yes, no, quiet = np.interp(centres, _KNOTS, heights)
        unwritten = 1 - frequency * expit(quiet)
        logs = log_expit(yes), log_expit(-no), np.log(unwritten)
        value = gaps @ gaps / 2 - np.vdot(counts, logs) - written * np.log(frequency)
        hidden = frequency * expit(quiet) / unwritten
        errors = counts * np.array([-expit(-yes), expit(no), hidden * expit(-quiet)])
        by_slope = np.einsum("kn,knp->p", errors, spans) * np.diff(heights) / np.diff(_KNOTS)
        by_frequency = (counts[2] @ hidden - written) * (1 - frequency)
        shared = adapt * _SHIFT[1] * errors.sum(), adapt * _COMMON_SLOPE[1] * by_slope.sum()
        rest = _LABEL_FREQUENCY_LOG_ODDS[1] * by_frequency, _OWN_SLOPES[1] * by_slope
        return value, (gaps + np.hstack([*shared, *rest])) * _WIDEST_GAP * np.cos(point)

    # The sine keeps the gaps within bounds, and this makes the first step a short one.
    curvature = _WIDEST_GAP**2 * (1 + counts.sum())
    best = minimise(surprise, np.zeros(2 + len(_KNOTS)), curvature=curvature, tol=1e-8)
    heights, label_frequency = _unpack(_WIDEST_GAP * np.sin(best.point), adapt)
    return Calibration(_link(heights), label_frequency, float(best.history[-1]))


def _unpack(gaps: np.ndarray, adapt: float) -> tuple[np.ndarray, float]:
    """The log odds at the knots, and the label_frequency, from standard scores under the prior."""
    shift = _SHIFT[0] + adapt * _SHIFT[1] * gaps[0]
    common = _COMMON_SLOPE[0] + adapt * _COMMON_SLOPE[1] * gaps[1]
    slopes = np.exp(common + _OWN_SLOPES[0] + _OWN_SLOPES[1] * gaps[3:])
    heights = np.append(0, np.cumsum(slopes * np.diff(_KNOTS)))
    label_frequency = expit(_LABEL_FREQUENCY_LOG_ODDS[0] + _LABEL_FREQUENCY_LOG_ODDS[1] * gaps[2])
    return heights - heights[_ANCHOR] + _KNOTS[_ANCHOR] + shift, float(label_frequency)


def _link(heights: np.ndarray) -> Link:
    return Link(tuple(_KNOTS.tolist()), tuple(heights.astype(np.float32).tolist()))


USUAL_LINK = _link(_unpack(np.zeros(2 + len(_KNOTS)), 1)[0])
"""For a model that has not been validated."""
