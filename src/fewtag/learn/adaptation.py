"""Going on from an earlier model: a correction to it, learned from new answers.

The correction is logistic regression with the earlier log odds as an offset. Its penalty keeps the
weights near the earlier ones, so a tag about which the new answers say nothing stays as it was.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_expit

from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.linear import LinearScorer
from fewtag.learn.model.patches.scorer import PatchClassifier, PatchScorer, apply_scorer, log_odds
from fewtag.learn.optim.losses import Logistic, Loss, PositiveUnlabelled
from fewtag.learn.optim.objective import Objective
from fewtag.learn.optim.penalties import SlopePrior
from fewtag.learn.records import UNKNOWN, Evidence, Fit

Adaptable = LinearScorer | PatchScorer

NEW = -1
"""In place of a column, for a tag that the earlier model lacks."""

_RIDGES = (0.05, 0.01, 0.25, 2.0)
"""The first serves when there are too few answers to choose."""
_NEW_LOG_ODDS = -3
_LABEL_FREQUENCY = 0.5
_SHIFT = SlopePrior(*np.array([0, 0.01, 1], np.float32).reshape(3, 1, 1))


@dataclass(frozen=True)
class _WithOffset:
    loss: Loss
    offset: np.ndarray

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        return self.loss(scores + self.offset)

    def curvature(self) -> np.ndarray:
        return self.loss.curvature()


def adapt(earlier: Adaptable, columns: np.ndarray, evidence: Evidence, *, seed: int) -> Fit:
    """`columns` holds, for each tag of the evidence, its column in `earlier` or `NEW`."""
    scorer, vectors, patches = _with_tags(earlier, columns), evidence.vectors, evidence.patches
    if not len(vectors):
        return Fit(scorer, None)
    features = (scorer.whole if isinstance(scorer, PatchScorer) else scorer).space(vectors)
    offset = log_odds(apply_scorer(scorer, vectors, patches))
    yes, known = (evidence.answers == 1).astype(np.float32), evidence.answers != UNKNOWN
    # Yeses alone say nothing against a tag that they never use.
    silent = evidence.partial[:, None] & ~known & yes.any(0)
    weights = (known | silent).astype(np.float32)

    def corrected(rows: np.ndarray, ridge: float) -> Adaptable:
        loss: Loss = Logistic(yes[rows], weights[rows])
        if silent[rows].any():
            loss = PositiveUnlabelled(yes[rows], weights[rows], silent[rows], _LABEL_FREQUENCY)
        objective = Objective(
            features[rows],
            _WithOffset(loss, offset[rows]),
            alpha=ridge,
            covariates=np.ones_like(yes[rows])[None],
            slope_prior=_SHIFT,
        )
        return _plus(scorer, objective.solve(tol=1e-4).point)

    def held_out(ridge: float) -> np.ndarray:
        result = np.empty_like(offset)
        for train, test in splits:
            its_patches = patches.take(test) if patches else None
            result[test] = apply_scorer(corrected(train, ridge), vectors[test], its_patches)
        return result

    ridge, validated = _RIDGES[0], None
    if splits := make_splits(evidence.groups, seed):
        tried = {ridge: held_out(ridge) for ridge in _RIDGES}
        ridge = max(
            tried, key=lambda x: (weights * log_expit(log_odds(tried[x]) * (2 * yes - 1))).sum()
        )
        validated = tried[ridge]
    return Fit(corrected(np.arange(len(vectors)), ridge), validated, {"ridge": ridge})


def _plus(scorer: Adaptable, point: np.ndarray) -> Adaptable:
    """With (d + 1, m) changes to the weights and, below them, the intercepts."""
    if isinstance(scorer, PatchScorer):
        return replace(scorer, whole=_linear_plus(scorer.whole, point / scorer.slopes[1]))
    return _linear_plus(scorer, point)


def _linear_plus(scorer: LinearScorer, point: np.ndarray) -> LinearScorer:
    weights, intercept = scorer.weights + point[:-1], scorer.intercept + point[-1]
    return replace(scorer, weights=weights, intercept=intercept)


def _with_tags(scorer: Adaptable, columns: np.ndarray) -> Adaptable:
    """The same model for other columns. A new tag is equally unlikely everywhere."""

    def taken(array: np.ndarray, new: float | list[list[int]] = 0) -> np.ndarray:
        return np.where(columns == NEW, np.asarray(new, np.float32), array[..., columns])

    whole = scorer.whole if isinstance(scorer, PatchScorer) else scorer
    residual, graph = whole.kernel_residual, whole.graph
    if graph:
        graph = replace(
            graph, probabilities=taken(graph.probabilities), weights=taken(graph.weights)
        )
    whole = replace(
        whole,
        weights=taken(whole.weights),
        intercept=taken(whole.intercept, _NEW_LOG_ODDS),
        offsets=taken(np.broadcast_to(whole.offsets, whole.intercept.shape)),
        kernel_residual=replace(residual, weights=taken(residual.weights)) if residual else None,
        graph=graph,
    )
    if not isinstance(scorer, PatchScorer):
        return whole
    classifier = PatchClassifier(
        *map(taken, (scorer.classifier.directions, scorer.classifier.centres))
    )
    return PatchScorer(whole, classifier, taken(scorer.slopes, [[0], [1], [0]]), scorer.link)
