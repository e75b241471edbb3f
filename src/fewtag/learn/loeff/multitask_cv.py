"""The multi-task tagger, with its weights chosen from the labelled rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, check_random_state, check_scalar
from sklearn.utils.extmath import row_norms

from fewtag.learn.evaluation.folds import group_folds
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.graphs import Graph
from fewtag.learn.loeff.design import Design
from fewtag.learn.loeff.multitask import BaseTagger
from fewtag.learn.optim.losses import LOSSES
from fewtag.learn.optim.objective import scores
from fewtag.learn.parameters import check_weight
from fewtag.learn.records import UNKNOWN

_RELATIVE_ALPHAS = np.array([3, 1, 0.3, 0.1, 0.03, 0.01, 0.003])


class MultiTaskTaggerCV(BaseTagger):
    """`MultiTaskTagger` with `alpha` and `manifold` chosen by cross-validation.

    The graph is built once, over all rows, and each fit starts from the one before. The weights
    with the best `score` over the pooled held-out rows win, and the held-out loss breaks ties.

    Parameters
    ----------
    alphas : sequence of float, or None
        The candidates. None takes seven, over three decades, scaled to the spread of the rows.
    manifolds : sequence of float
        The candidates. They do not depend on the scale of the features.
    cv : int or splitter
        The number of folds over the labelled rows, which shrinks if those are fewer, or any
        scikit-learn splitter or iterable of (train, test) row numbers.
    random_state : int, RandomState or None
        Shuffles the folds.
    loss, penalty, graph, fit_intercept, name_vectors, smoothing, tol, max_iter
        As for `MultiTaskTagger`.

    Attributes
    ----------
    alpha_, manifold_ : float
        The chosen weights. With one labelled row, the middle alpha and the least manifold.
    alphas_, manifolds_ : ndarray
        The candidates, alphas falling and manifolds rising.
    cv_scores_ : ndarray of shape (len(manifolds_), len(alphas_))

    It also has the attributes of `MultiTaskTagger`.
    """

    def __init__(
        self,
        loss: str = "hinge",
        penalty: str = "trace",
        alphas: Sequence[float] | None = None,
        manifolds: Sequence[float] = (0, 1, 10, 100),
        graph: Graph = "knn",
        fit_intercept: bool = True,
        *,
        name_vectors: ArrayLike | None = None,
        cv: Any = 3,
        smoothing: float = 0.05,
        tol: float = 1e-5,
        max_iter: int = 2000,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alphas = alphas
        self.manifolds = manifolds
        self.graph = graph
        self.fit_intercept = fit_intercept
        self.name_vectors = name_vectors
        self.cv = cv
        self.smoothing = smoothing
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """As `MultiTaskTagger.fit`. Rows of one group stay on one side of every fold."""
        self.manifolds_ = _candidates(self.manifolds, "manifolds")
        design, answers, labelled = self._prepare(X, y, with_graph=self.manifolds_[-1] > 0)
        alphas = self._default_alphas(design) if self.alphas is None else self.alphas
        self.alphas_ = _candidates(alphas, "alphas")[::-1]
        self.cv_scores_ = np.zeros((len(self.manifolds_), len(self.alphas_)))
        row, column = 0, len(self.alphas_) // 2
        if splits := self._splits(X, y, groups, labelled):
            losses = self._validate(design, answers, splits)
            best = np.lexsort((losses.ravel(), -self.cv_scores_.ravel()))[0]
            row, column = divmod(int(best), len(self.alphas_))
        self.manifold_, self.alpha_ = float(self.manifolds_[row]), float(self.alphas_[column])
        design = design.trusting(answers)
        return self._keep(design, self._solve(design, answers, self.alpha_, self.manifold_))

    def _default_alphas(self, design: Design) -> np.ndarray:
        if not design.features.shape[0]:
            return _RELATIVE_ALPHAS
        mean = np.asarray(design.features.mean(0)).ravel()
        energy = row_norms(design.features, squared=True).mean()
        spread = max(energy - mean @ mean, 1e-4 * energy) or 1.0
        return _RELATIVE_ALPHAS * (np.sqrt(spread) if self.penalty == "trace" else spread)

    def _splits(
        self, X: Any, y: Any, groups: ArrayLike | None, labelled: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Training and test masks over the labelled rows."""
        check_consistent_length(labelled, groups)
        rows = np.flatnonzero(labelled)
        if isinstance(self.cv, int | np.integer):
            check_scalar(self.cv, "cv", (int, np.integer), min_val=2)
            seed = check_random_state(self.random_state).randint(2**31 - 1)
            members = rows if groups is None else np.asarray(groups)[rows]
            folds = group_folds(members, int(self.cv), seed)
            masks = [(folds != fold, folds == fold) for fold in np.unique(folds)]
        else:
            pairs = self.cv.split(X, y, groups) if hasattr(self.cv, "split") else self.cv
            masks = [(np.isin(rows, train), np.isin(rows, test)) for train, test in pairs]
        return [(train, test) for train, test in masks if train.any() and test.any()]

    def _validate(
        self, design: Design, answers: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]]
    ) -> np.ndarray:
        """Fill `cv_scores_`, and give the held-out losses in the same shape."""
        truth = np.vstack([answers[test] for _, test in splits])
        loss = LOSSES[self.loss](truth, design.features.dtype)
        losses = np.zeros_like(self.cv_scores_)
        seen = [np.where(train[:, None], answers, UNKNOWN) for train, _ in splits]
        designs = [design.trusting(fold) for fold in seen]
        for row, manifold in enumerate(self.manifolds_):
            points: list[Any] = [None] * len(splits)
            for column, alpha in enumerate(self.alphas_):
                parts = []
                for fold, (its, (_, test)) in enumerate(zip(designs, splits, strict=True)):
                    points[fold] = self._solve(its, seen[fold], alpha, manifold, points[fold]).point
                    parts.append(scores(points[fold], its.features, its.covariates)[test])
                held_out = np.vstack(parts)
                self.cv_scores_[row, column] = self._held_out_score(truth, held_out)
                losses[row, column] = loss(held_out)[0]
        return losses

    def _held_out_score(self, truth: np.ndarray, held_out: np.ndarray) -> float:
        if self.multilabel_:
            return mean_average_precision(truth, held_out)
        if truth.shape[1] == 1:
            return float(np.mean((held_out > 0) == truth))
        return float(np.mean(held_out.argmax(1) == truth.argmax(1)))


def _candidates(values: Sequence[float] | np.ndarray, name: str) -> np.ndarray:
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(f"{name} must be a sequence of at least one number, not {values!r}")
    for value in values:
        check_weight(value, name)
    return np.unique(np.asarray(values, float))
