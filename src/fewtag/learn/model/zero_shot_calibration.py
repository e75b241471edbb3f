"""Calibration with no labels, from how the names' scores lie among the unlabelled images.

The weights are a logistic regression over the training rows of the benchmarks, with their whole
vocabularies, parts of them, translations and tags that occur nowhere. No tag's ranking changes.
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
"""Fuller agreement is no better sign: self-training leaves a name alone if it finds nothing."""
_LEAST_AGREEMENT = 0.86
_SHIFT, _PER_CROWDING, _LEAST_CROWDING = 0.67, -0.55, -0.7
_COHERENCES, _OWN_SHIFTS = (0.7, 1.0), (0.55, -0.55)
_LIKELY = 0.2
_IMAGES, _STRENGTHS = (20, 200), (0, 1)
"""Few images say little about any of this."""


def calibrated_without_labels(
    fit: Fit, summary: VectorSummary, directions: np.ndarray, linear: Scorer
) -> Fit:
    """A fit that rests on names alone, with a link and offsets of its own."""
    strength = float(np.interp(len(summary.sample), _IMAGES, _STRENGTHS))
    scorer, rows = cast(CombinedScorer, fit.scorer), summary.flat.rows
    scores = cast(LinearScorer, linear).scores(rows)
    chances = expit(scores)
    finds = (chances > _LIKELY).sum(0) + 1e-3

    # Where tags are barely visible, self-training moves far from the names, and neither is sure.
    agreement = _correlations(rows @ directions, scores)
    agreement = np.average(np.maximum(agreement, _LEAST_AGREEMENT), weights=finds)
    slope = 1 + strength * (float(np.interp(agreement, _AGREEMENTS, _SLOPES)) - 1)
    # Where many tags fit the same images, people give only some of them.
    crowding = max(float(np.average(_crowding(chances), weights=finds)), _LEAST_CROWDING)
    shift = strength * (_SHIFT + _PER_CROWDING * crowding)
    # A tag that an image's neighbours do not share is a detail, which whole images understate.
    coherence = _correlations(chances, summary.averaging @ chances)
    offsets = (strength / slope * np.interp(coherence, _COHERENCES, _OWN_SHIFTS)).astype(np.float32)

    link = _tilted(scorer.link, slope, shift)
    scorer = replace(scorer, intercepts=scorer.intercepts + offsets, link=link)
    return Fit(scorer, None, fit.settings | {SLOPE: slope})


def _correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(m,) between the columns of two (n, m) arrays."""
    return ((a - a.mean(0)) * (b - b.mean(0))).mean(0) / (a.std(0) * b.std(0) + 1e-12)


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
