"""Calibration with no labels. No tag's ranking changes.

Where tags are plain to see, self-training stays near their names, and the scores can be believed.
Where they are barely visible it moves far from the names, and neither is sure.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import expit

from fewtag.learn.calibration import Link
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.summary import VectorSummary
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.learn.records import Fit
from fewtag.learn.scorer import Scorer

SLOPE = "zero_shot_slope"
"""The setting of a fit that was calibrated here. Its link does not suit a fit with labels."""

_PIVOT, _STEEP_RANGE = -2.0, (-4.0, 1.0)
"""Log odds. Beyond the range no slope is over 1, or probabilities would round to 0 and 1."""
_AGREEMENTS, _SLOPES = (0.924, 0.976), (0.4, 1.35)
_SHIFT = 0.45
_IMAGES = 20, 200
"""The correction fades in between these sizes of a collection."""


def calibrated_without_labels(
    fit: Fit, summary: VectorSummary, directions: np.ndarray, linear: Scorer
) -> Fit:
    """A fit that rests on names alone, with a link of its own."""
    rows, strength = summary.flat.rows, float(np.interp(len(summary.sample), _IMAGES, (0, 1)))
    scores = cast(LinearScorer, linear).scores(rows)
    finds = (expit(scores) > 0.2).sum(0) + 1e-3
    agreement = np.average(
        np.maximum(_correlations(rows @ directions, scores), 0.86), weights=finds
    )
    slope = 1 + strength * (float(np.interp(agreement, _AGREEMENTS, _SLOPES)) - 1)
    link = _tilted(fit.scorer.link, slope, strength * _SHIFT)
    return Fit(
        replace(cast(CombinedScorer, fit.scorer), link=link), None, fit.settings | {SLOPE: slope}
    )


def _correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(m,) between the columns of two (n, m) arrays."""
    return ((a - a.mean(0)) * (b - b.mean(0))).mean(0) / (a.std(0) * b.std(0) + 1e-12)


def _tilted(link: Link, slope: float, shift: float) -> Link:
    """The link with its log odds turned about the pivot, and then shifted."""
    scores = np.union1d(link.scores, np.interp(_STEEP_RANGE, link.log_odds, link.scores))
    log_odds = np.interp(scores, link.scores, link.log_odds)
    within = np.clip(log_odds, *_STEEP_RANGE)
    tilted = _PIVOT + shift + slope * (within - _PIVOT) + min(slope, 1) * (log_odds - within)
    return Link(*(tuple(x.astype(np.float32).tolist()) for x in (scores, tilted)))
