"""The multi-task tagger, with its weights chosen from the labelled rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, check_random_state, check_scalar
from sklearn.utils.extmath import row_norms

from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.graphs.choice import Graph
from fewtag.learn.papers.loeff.design import Design
from fewtag.learn.papers.loeff.multitask import BaseTagger
from fewtag.learn.papers.loeff.tuning import ALPHAS, FOLDS, MANIFOLDS, Setting, Tuner
from fewtag.learn.parameters import check_weight
from fewtag.learn.records import Split


class MultiTaskTaggerCV(BaseTagger):
    """`MultiTaskTagger` with `alpha` and `manifold` chosen by cross-validation.

    The tuner is that of `--method multitask`. It starts at the candidates nearest to alpha 0.3,
    scaled to the spread of the rows, and manifold 10, and climbs to neighbouring candidates while
    the held-out score rises. The start is kept unless a gain over it exceeds two standard errors.
    The graph is built once, over all rows, and each fit starts from the one before.

    Parameters
    ----------
    alphas : sequence of float, or None
        The candidates. None takes seven, over three decades, scaled to the spread of the rows.
    manifolds : sequence of float
        The candidates. They do not depend on the scale of the features.
    cv : int or splitter
        The number of folds over the labelled rows, which shrinks if those are fewer, or any
        scikit-learn splitter or iterable of (train, test) row numbers. Where the labelled rows
        times the tags exceed 100,000, only the first fold is scored.
    random_state : int, RandomState or None
        Shuffles the folds.
    tol, max_iter
        As for `MultiTaskTagger`, in the final fit. The folds' fits stop sooner.
    loss, penalty, graph, fit_intercept, name_vectors, smoothing
        As for `MultiTaskTagger`.

    Attributes
    ----------
    alpha_, manifold_ : float
        The chosen weights: the start, if the labels are too few to compare any.
    alphas_, manifolds_ : ndarray
        The candidates, alphas falling and manifolds rising.
    cv_scores_ : ndarray of shape (len(manifolds_), len(alphas_))
        Every pair's held-out average precision, averaged over tags and folds, or accuracy.

    See Also
    --------
    MultiTaskTagger : The model, whose attributes this estimator has too.

    Examples
    --------
    >>> import numpy as np
    >>> from fewtag import MultiTaskTaggerCV
    >>> X = np.random.default_rng(0).normal(size=(80, 4))
    >>> truth = (X[:, :2] > 0).astype(int)
    >>> y = truth.copy()
    >>> y[40:] = -1  # unlabelled rows
    >>> tagger = MultiTaskTaggerCV(alphas=[0.1, 1], manifolds=[0, 1]).fit(X, y)
    >>> tagger.cv_scores_.shape
    (2, 2)
    >>> tagger.score(X[40:], truth[40:]) > 0.9
    True
    """

    def __init__(
        self,
        loss: str = "hinge",
        penalty: str = "trace",
        alphas: Sequence[float] | None = None,
        manifolds: Sequence[float] = MANIFOLDS,
        graph: Graph = "knn",
        fit_intercept: bool = True,
        *,
        name_vectors: ArrayLike | None = None,
        cv: Any = FOLDS,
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
        """Choose the weights, and fit with them to labelled and unlabelled rows.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples, n_tags) or (n_samples,)
            A matrix of 1, 0 and -1 for unknown, or a vector of classes with -1 for unlabelled.
        groups : array of shape (n_samples,), optional
            Rows of one group stay on one side of every fold.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.manifolds_ = _candidates(self.manifolds, "manifolds")
        design, answers, labelled = self._prepare(X, y, with_graph=self.manifolds_[-1] > 0)
        scale = self._alpha_scale(design)
        alphas = scale * np.array(ALPHAS) if self.alphas is None else self.alphas
        self.alphas_ = _candidates(alphas, "alphas")[::-1]
        splits, classes = self._splits(X, y, groups, labelled), not self.multilabel_
        tuner = Tuner(design, answers, splits, self.loss, self._penalty, classes=classes)
        alphas, manifolds = self.alphas_.tolist(), self.manifolds_.tolist()
        self.alpha_, self.manifold_ = tuner.choose(alphas, manifolds, scale)
        self.cv_scores_ = np.array(
            [[tuner.score(Setting(a, m)) for a in alphas] for m in manifolds]
        )
        return self._fit_at(design, answers, self.alpha_, self.manifold_)

    def _alpha_scale(self, design: Design) -> float:
        """The rows' spread, rounded to a power of 2 so that it is 1 for centred unit rows."""
        if design.features.shape[0] < 2:
            return 1.0
        mean = np.asarray(design.features.mean(0)).ravel()
        energy = row_norms(design.features, squared=True).mean()
        variance = max(energy - mean @ mean, 1e-4 * energy) or 1.0
        return 2.0 ** (round(np.log2(variance) / 2) * (1 if self.penalty == "trace" else 2))

    def _splits(self, X: Any, y: Any, groups: Any, labelled: np.ndarray) -> list[Split]:
        """Training and test rows, numbered among the labelled ones."""
        check_consistent_length(labelled, groups)
        rows, seed = np.flatnonzero(labelled), self.random_state
        if isinstance(self.cv, int | np.integer):
            check_scalar(self.cv, "cv", (int, np.integer), min_val=2)
            seed = seed if isinstance(seed, int) else check_random_state(seed).randint(2**31 - 1)
            members = rows if groups is None else np.asarray(groups)[rows]
            return make_splits(members, seed, int(self.cv))
        pairs = self.cv.split(X, y, groups) if hasattr(self.cv, "split") else self.cv
        splits = [[np.flatnonzero(np.isin(rows, side)) for side in pair] for pair in pairs]
        return [(train, test) for train, test in splits if len(train) and len(test)]


def _candidates(values: Sequence[float] | np.ndarray, name: str) -> np.ndarray:
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(f"{name} must be a sequence of at least one number, not {values!r}")
    for value in values:
        check_weight(value, name)
    return np.unique(np.asarray(values, float))
