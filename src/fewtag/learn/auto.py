"""The default method: logistic loss, with the tags' names as a prior."""

import numpy as np
from scipy.special import expit

from fewtag.learn.folds import group_folds
from fewtag.learn.linear import LinearScorer
from fewtag.learn.losses import Logistic
from fewtag.learn.names import Names
from fewtag.learn.objective import Objective, principal_axes, scores
from fewtag.learn.penalties import SlopePrior
from fewtag.learn.records import Evidence, Fit
from fewtag.learn.space import unit_rows
from fewtag.learn.summary import Summary

_ALPHA = 0.1
_MANIFOLD = 0.1
_FOLDS = 3


def fit_auto(
    evidence: Evidence,
    summary: Summary,
    names: Names | None,
    *,
    seed: int,
    previous: Fit | None = None,
) -> Fit:
    """Fit every tag from its answers, its name, or both. A refit skips the validation."""
    rows, answers = summary.space(evidence.vectors), evidence.answers
    directions, offsets = _cues(summary, names, answers.shape[1])
    cues = rows @ directions + offsets[:, None]
    mean, shared, own = np.array([[-4.5, 4, 3], [1.8, 1, 0.5]])[: len(cues)].T[..., None]
    precision = _ALPHA * np.eye(rows.shape[1]) + 2 * _MANIFOLD * summary.smoothness
    whiten = np.linalg.inv(np.linalg.cholesky(precision)).T.astype(np.float32)
    axes = whiten @ principal_axes(rows @ whiten)
    features = rows @ axes

    def solve(known: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        loss, prior = Logistic.of(known), SlopePrior(mean, shared, own)
        return Objective(features, loss, cues=cues, slope_prior=prior).solve(start, tol=1e-4).point

    point, held_out = solve(answers), None
    if previous is None:
        held_out = np.zeros(answers.shape, np.float32)
        folds = group_folds(evidence.groups, _FOLDS, seed)
        for fold in np.unique(folds):
            out = folds == fold
            fitted = solve(np.where(out[:, None], -1, answers))
            held_out[out] = expit(scores(fitted, features[out], cues[:, out]))
    weights, slopes = np.split(point, [features.shape[1]])
    scorer = LinearScorer(
        summary.space,
        axes @ weights + np.einsum("kdm,km->dm", directions, slopes),
        (offsets * slopes).sum(0),
    )
    return Fit(scorer, held_out, {"ridge": _ALPHA, "manifold": _MANIFOLD})


def _cues(summary: Summary, names: Names | None, m: int) -> tuple[np.ndarray, np.ndarray]:
    """(k, d, m) directions and (k, m) offsets: the intercept, then each name's standard score."""
    sample = summary.space(summary.sample)
    flat, ones = np.zeros((sample.shape[1], m), np.float32), np.ones(m, np.float32)
    if names is None:
        return flat[None], ones[None]

    def standardised(directions: np.ndarray) -> np.ndarray:
        return directions / np.maximum((sample @ directions).std(0), 1e-3)

    centre = np.vstack([names.vectors, names.background]).mean(0)
    plain = standardised(unit_rows(names.vectors - centre).T)
    peaks = np.maximum(sample @ plain - sample.mean(0) @ plain - 1.5, 0) ** 2
    gram = sample.T @ sample + 10 * np.eye(len(plain), dtype=np.float32)
    refined = standardised(np.linalg.solve(gram, sample.T @ (peaks - peaks.mean(0))))
    both = standardised(plain + refined / 2)
    return np.stack([flat, both]), np.stack([ones, -sample.mean(0) @ both])
