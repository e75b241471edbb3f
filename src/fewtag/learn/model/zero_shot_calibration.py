"""Calibration with no labels. No tag's ranking changes.

Where tags are plain to see, self-training stays near their names, and the scores can be believed.
Where they are barely visible it moves far from the names, and neither is sure. Names that
do not fit the pictures at all get the lowest slope.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import expit

from fewtag.core.features import VECTOR
from fewtag.learn.calibration import Link
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.summary import VectorSummary
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.learn.odds import correlations
from fewtag.learn.records import Fit

SLOPE = "zero_shot_slope"
"""The setting of a fit that was calibrated here. Its link does not suit a fit with labels."""

_PIVOT, _STEEP_RANGE = -2.0, (-4.0, 1.0)
"""Log odds. Beyond the range no slope is over 1, or probabilities would round to 0 and 1."""
_AGREEMENTS, _SLOPES = (0.924, 0.976), (0.4, 1.35)
_LEAST_AGREEMENT = 0.86
_SHIFT = 0.5
_IMAGES = 20, 200
"""The correction fades in between these sizes of a collection."""


def calibrated_without_labels(fit: Fit, summary: VectorSummary, directions: np.ndarray) -> Fit:
    """A fit that rests on names alone, with a link of its own."""
    slope, shift = _SLOPES[0], 0.0
    if fit.names_fit:
        rows, strength = summary.flat.rows, float(np.interp(len(summary.sample), _IMAGES, (0, 1)))
        scores = cast(LinearScorer, fit.scorer.expert(VECTOR)).scores(rows)
        agreements = np.maximum(correlations(rows @ directions, scores), _LEAST_AGREEMENT)
        agreement = np.average(agreements, weights=(expit(scores) > 0.2).sum(0) + 1e-3)
        slope = 1 + strength * (float(np.interp(agreement, _AGREEMENTS, _SLOPES)) - 1)
        shift = strength * _SHIFT
    scorer = replace(cast(CombinedScorer, fit.scorer), link=_tilted(fit.scorer.link, slope, shift))
    return replace(fit, scorer=scorer, settings=fit.settings | {SLOPE: slope}, on_sample=None)


def _tilted(link: Link, slope: float, shift: float) -> Link:
    """The link with its log odds turned about the pivot, and then shifted."""
    scores = np.union1d(link.scores, np.interp(_STEEP_RANGE, link.log_odds, link.scores))
    log_odds = np.interp(scores, link.scores, link.log_odds)
    within = np.clip(log_odds, *_STEEP_RANGE)
    tilted = _PIVOT + shift + slope * (within - _PIVOT) + min(slope, 1) * (log_odds - within)
    return Link(*(tuple(x.astype(np.float32).tolist()) for x in (scores, tilted)))
