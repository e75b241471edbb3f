"""Calibration with no labels, from how the names' scores lie among the unlabelled images.

The weights were fitted on the training rows of the photo benchmarks. No tag's ranking changes.
"""

from dataclasses import replace
from functools import partial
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
_SHIFT, _PER_CROWDING, _LEAST_CROWDING = 0.67, -0.55, -0.7
_COHERENCES, _OWN_SHIFTS = (0.7, 1.0), (0.55, -0.55)
_IMAGES = 20, 200
"""The correction fades in between these sizes of a collection."""


def calibrated_without_labels(fit: Fit, summary: VectorSummary, directions: np.ndarray) -> Fit:
    """A fit that rests on names alone, with a link of its own: a flat one if they do not fit."""
    scorer = cast(CombinedScorer, fit.scorer)
    slope, shift, offsets = _SLOPES[0], 0.0, np.zeros_like(scorer.intercepts)
    if fit.names_fit:
        rows, strength = summary.flat.rows, float(np.interp(len(summary.sample), _IMAGES, (0, 1)))
        scores = cast(LinearScorer, scorer.expert(VECTOR)).scores(rows)
        chances = expit(scores)
        mean = partial(np.average, weights=(chances > 0.2).sum(0) + 1e-3)
        # Where tags are barely visible, self-training moves far from the names: neither is sure.
        agreement = mean(np.maximum(correlations(rows @ directions, scores), _LEAST_AGREEMENT))
        slope = 1 + strength * (float(np.interp(agreement, _AGREEMENTS, _SLOPES)) - 1)
        # Where many tags fit the same images, people give only some of them.
        crowding = max(float(mean(_crowding(chances))), _LEAST_CROWDING)
        shift = strength * (_SHIFT + _PER_CROWDING * crowding)
        # A tag that an image's neighbours do not share is a detail, which whole images understate.
        coherence = correlations(chances, summary.averaging @ chances)
        offsets += strength / slope * np.interp(coherence, _COHERENCES, _OWN_SHIFTS)
    link = _tilted(scorer.link, slope, shift)
    scorer = replace(scorer, intercepts=scorer.intercepts + offsets, link=link)
    return replace(fit, scorer=scorer, settings=fit.settings | {SLOPE: slope}, on_sample=None)


def _crowding(chances: np.ndarray) -> np.ndarray:
    """(m,) the logarithm of how many other tags are expected on a tag's likely images."""
    weights, others = np.square(chances) + 1e-12, chances.sum(1, keepdims=True) - chances
    return np.log(0.1 + np.average(others, axis=0, weights=weights))


def _tilted(link: Link, slope: float, shift: float) -> Link:
    """The link with its log odds turned about the pivot, and then shifted."""
    scores = np.union1d(link.scores, np.interp(_STEEP_RANGE, link.log_odds, link.scores))
    log_odds = np.interp(scores, link.scores, link.log_odds)
    within = np.clip(log_odds, *_STEEP_RANGE)
    tilted = _PIVOT + shift + slope * (within - _PIVOT) + min(slope, 1) * (log_odds - within)
    return Link(*(tuple(x.astype(np.float32).tolist()) for x in (scores, tilted)))
