"""The model of Loeff et al. 2009 as published: hinge, trace norm, manifold term, no names."""

import numpy as np
from scipy.special import expit

from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.summary import VectorSummary
from fewtag.learn.papers.loeff.calibration import Classifiers, fit_slopes
from fewtag.learn.papers.loeff.design import Design
from fewtag.learn.papers.loeff.path import RegularisationPath, margins
from fewtag.learn.papers.loeff.tuning import FOLDS, Tuner
from fewtag.learn.records import UNKNOWN, Evidence, Fit


def fit_published(evidence: Evidence, summary: VectorSummary, *, seed: int) -> Fit:
    """Choose the weights by cross-validation, fit, and turn the margins into probabilities.

    A tag that lacks a yes or a no gets one probability for every image, from its count of answers.
    """
    rows, answers = summary.space(evidence.vectors), _with_presumed_noes(evidence)
    sample = summary.space(summary.sample)
    design = Design.padded(rows, summary.smoothness)
    splits = make_splits(evidence.groups, seed, FOLDS)
    tuner = Tuner(design, answers, splits)
    setting = tuner.choose()
    partial_fits = [
        (test, Classifiers.of(weights, answers[train], sample))
        for (train, test), weights in zip(splits, tuner.fold_weights(setting), strict=True)
    ]
    slopes, held_out = _calibrate(partial_fits, rows, answers)
    weights = RegularisationPath(design, answers).solve(*setting)
    weights = Classifiers.of(weights, answers, sample).calibrated(slopes)
    scorer = LinearScorer(summary.space, weights[:-1], weights[-1])
    return Fit(scorer, held_out if splits else None, setting._asdict())


def _with_presumed_noes(evidence: Evidence) -> np.ndarray:
    """Keywords give only yeses, so a missing keyword counts as a no where noes are too few."""
    answers = evidence.answers
    short = (answers == 0).sum(0) < (answers == 1).sum(0)
    return np.where(evidence.partial[:, None] & short & (answers == UNKNOWN), 0, answers)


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
        slopes = fit_slopes(np.delete(covariates, held, 1), np.delete(usable, held, 0))
        weights = classifiers.calibrated(slopes)
        held_out[held] = expit(margins(rows[held], weights))
    return fit_slopes(covariates, usable), held_out
