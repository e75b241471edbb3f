"""The model of Loeff et al. 2009 as published: hinge, trace norm, manifold term, no names."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fewtag.learn.evaluation.folds import group_folds
from fewtag.learn.evaluation.ranking import average_precisions
from fewtag.learn.linear import LinearScorer
from fewtag.learn.loeff.published.calibration import Classifiers, fit_slopes
from fewtag.learn.loeff.published.problem import Problem, margins
from fewtag.learn.records import UNKNOWN, Evidence, Fit
from fewtag.learn.summary import Summary


class Setting(NamedTuple):
    """The weights of the trace norm and of the manifold term."""

    alpha: float
    manifold: float


DEFAULT = Setting(0.3, 10)
# Each is next to the one before, from whose optimum its search starts.
CANDIDATES = (
    DEFAULT,
    Setting(0.3, 100),
    Setting(1, 10),
    Setting(1, 0),
    Setting(0.3, 0),
    Setting(0.1, 1),
    Setting(0.1, 10),
)
_FOLDS = 3
_ENOUGH_ANSWERS = 100_000  # beyond this, one fold is enough to choose the weights by
_ROUGH = 5e-4  # the tolerance of fits that are only compared, or calibrated on


@dataclass(frozen=True)
class _Fold:
    held: np.ndarray
    """Which rows the problem has not seen."""
    problem: Problem


def fit_published(evidence: Evidence, summary: Summary, *, seed: int) -> Fit:
    """Choose the weights by cross-validation, fit, and turn the margins into probabilities.

    A tag that lacks a yes or a no gets one probability for every image, from its count of answers.
    """
    rows, answers = summary.space(evidence.vectors), _with_presumed_noes(evidence)
    sample = summary.space(summary.sample)
    numbers = group_folds(evidence.groups, _FOLDS, seed)
    masks = [numbers == number for number in np.unique(numbers)] if numbers.any() else []
    folds = [
        _Fold(held, Problem(rows[~held], answers[~held], summary.smoothness)) for held in masks
    ]
    setting = _choose(folds[:1] if answers.size > _ENOUGH_ANSWERS else folds, rows, answers)

    partial_fits = []
    for fold in folds:
        weights = fold.problem.solve(*setting, tol=_ROUGH)
        partial_fits.append((fold.held, Classifiers.of(weights, answers[~fold.held], sample)))
    slopes, held_out = _calibrate(partial_fits, rows, answers)
    weights = Problem(rows, answers, summary.smoothness).solve(*setting)
    weights = Classifiers.of(weights, answers, sample).calibrated(slopes)
    scorer = LinearScorer(summary.space, weights[:-1], weights[-1])
    return Fit(scorer, held_out if folds else None, setting._asdict())


def _with_presumed_noes(evidence: Evidence) -> np.ndarray:
    """Keywords give only yeses. Where a tag is short of noes, their silence has to stand in."""
    answers = evidence.answers
    short = (answers == 0).sum(0) < (answers == 1).sum(0)
    return np.where(evidence.partial[:, None] & short & (answers == UNKNOWN), 0, answers)


def _choose(folds: list[_Fold], rows: np.ndarray, answers: np.ndarray) -> Setting:
    """The candidate whose gain in average precision over the default most exceeds its error."""
    parts = [np.empty((len(CANDIDATES), 0))]
    for fold in folds:
        truth = answers[fold.held]
        tags = fold.problem.learnable & (truth == 1).any(0) & (truth == 0).any(0)
        if tags.any():
            fits = (fold.problem.solve(*setting, tol=_ROUGH) for setting in CANDIDATES)
            outputs = (margins(rows[fold.held], weights) for weights in fits)
            parts.append(
                np.array([average_precisions(truth[:, tags], o[:, tags]) for o in outputs])
            )
    precisions = np.hstack(parts)
    if precisions.shape[1] < 2:
        return DEFAULT
    gains = precisions - precisions[CANDIDATES.index(DEFAULT)]
    errors = gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
    return CANDIDATES[np.argmax(gains.mean(axis=1) - 2 * errors)]


def _calibrate(
    partial_fits: list[tuple[np.ndarray, Classifiers]], rows: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes from all folds, and each fold's probabilities by slopes from the others."""
    covariates = np.zeros((4, *answers.shape), np.float32)
    usable = np.full_like(answers, UNKNOWN)
    for held, classifiers in partial_fits:
        covariates[:, held] = classifiers.covariates(rows[held])
        usable[held] = np.where(classifiers.learned, answers[held], UNKNOWN)
    held_out = np.zeros(answers.shape, np.float32)
    for held, classifiers in partial_fits:
        weights = classifiers.calibrated(fit_slopes(covariates[:, ~held], usable[~held]))
        held_out[held] = expit(margins(rows[held], weights))
    return fit_slopes(covariates, usable), held_out
