"""Loeff, Farhadi, Endres and Forsyth 2009 as a scikit-learn estimator."""

import warnings
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, softmax
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from fewtag.learn.graphs.choice import Graph, resolve_graph
from fewtag.learn.graphs.neighbours import Rows
from fewtag.learn.model.linear.zero_shot import ZeroShotPrior
from fewtag.learn.names import Names
from fewtag.learn.optim.losses import LOSSES
from fewtag.learn.optim.penalties import PENALTIES, Penalty, frobenius, trace_norm
from fewtag.learn.optim.solver import Solution
from fewtag.learn.papers.loeff.design import Design
from fewtag.learn.parameters import check_choice, check_weight
from fewtag.learn.records import UNKNOWN
from fewtag.learn.sklearn_api.classifier import PartlyLabelledClassifier
from fewtag.learn.space import Sample, Space, unit_rows

_INPUT: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class BaseTagger(PartlyLabelledClassifier, BaseEstimator):
    """All that the tagger and its cross-validated form share."""

    loss: str
    penalty: str
    graph: Graph
    fit_intercept: bool
    name_vectors: ArrayLike | None
    smoothing: float
    tol: float
    max_iter: int

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Score each tag or class. Above 0 is yes.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_tags), or (n_samples,) for two classes
        """
        check_is_fitted(self)
        X = self._rows(X, reset=False)
        scores = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if not self.multilabel_ and len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each row's tags or class.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_tags) or (n_samples,)
            A 0/1 matrix, or the classes.
        """
        scores = self.decision_function(X)
        if self.multilabel_:
            return (scores > 0).astype(int)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The sigmoid of each score; a row of classes is then scaled to sum to 1.

        Only the logistic loss makes these probabilities. With the hinge they just rank.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_tags) or (n_samples, n_classes)
        """
        scores = self.decision_function(X)
        if self.multilabel_:
            return expit(scores)
        if scores.ndim == 1:
            return expit(np.column_stack([-scores, scores]))
        return softmax(log_expit(scores), axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def _prepare(
        self, X: Any, y: Any, *, with_graph: bool
    ) -> tuple[Design, np.ndarray, np.ndarray]:
        """The design, the answers of the labelled rows, and which rows those are."""
        self._check_parameters()
        X = self._rows(X, reset=True)
        answers = self._read_labels(y, named=self.name_vectors is not None)
        check_consistent_length(X, answers)
        if not self.multilabel_ and len(self.classes_) == 2:
            answers = answers[:, 1:]
        labelled = (answers != UNKNOWN).any(1)
        graph = resolve_graph(self.graph, X) if with_graph else None
        if self.name_vectors is None:
            design = Design.of(X, labelled, graph, intercept=self.fit_intercept)
        else:
            sample = Sample.flat(X, Space.of(X))
            self._space = sample.space
            design = Design.of(sample.rows, labelled, graph, intercept=False)
            design = design.named(self._zero_shot_prior(sample), sample.rows[labelled])
        return design, answers[labelled], labelled

    def _rows(self, X: Any, *, reset: bool) -> Rows:
        if self.name_vectors is None:
            return validate_data(self, X, reset=reset, **_INPUT)
        return unit_rows(validate_data(self, X, reset=reset))

    def _zero_shot_prior(self, sample: Sample) -> ZeroShotPrior:
        vectors, none = Names.checked(self.name_vectors, (len(self.classes_), self.n_features_in_))
        if not self.multilabel_ and len(vectors) == 2:
            return ZeroShotPrior.of(Names(vectors[1:], vectors[:1]), sample).even()
        return ZeroShotPrior.of(Names(vectors, none), sample)

    def _check_parameters(self) -> None:
        check_choice(self.loss, "loss", LOSSES)
        check_choice(self.penalty, "penalty", PENALTIES)
        check_weight(self.smoothing, "smoothing", zero=False)
        check_weight(self.tol, "tol")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)

    @property
    def _penalty(self) -> Penalty:
        return partial(trace_norm, width=self.smoothing) if self.penalty == "trace" else frobenius

    def _fit_at(self, design: Design, answers: np.ndarray, alpha: float, manifold: float) -> Self:
        design = design.trusting(answers)
        loss = LOSSES[self.loss](answers, design.features.dtype)
        objective = design.objective(loss, self._penalty, alpha, manifold)
        solution = objective.solve(tol=self.tol, max_iter=self.max_iter)
        # The trace norm leaves rounding errors in unanswered tags, which would count as yeses.
        solution.point[: design.features.shape[1], (answers == UNKNOWN).all(0)] = 0
        if not -1 < solution.history[-1] < np.inf or not np.isfinite(solution.point).all():
            raise ValueError("the objective overflowed: scale the features down")
        if not solution.converged:
            message = f"no convergence in {self.max_iter} steps: raise max_iter, or scale X"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        weights = design.weights(solution.point)
        if design.names is None:
            self.coef_ = weights[: self.n_features_in_].T
            self.intercept_ = weights[-1] if self.fit_intercept else np.zeros_like(weights[-1])
        else:
            from_names, intercept = design.names.linear(solution.point[design.features.shape[1] :])
            self.coef_ = (weights + from_names).T * self._space.scale
            self.intercept_ = intercept - self.coef_ @ self._space.mean
        self.n_iter_ = solution.iterations
        self.objective_ = solution.history[-1]
        _, self.singular_values_, basis = np.linalg.svd(self.coef_, full_matrices=False)
        self.rank_ = int((self.singular_values_ > self._rank_floor(design, solution)).sum())
        self.components_ = basis[: self.rank_]
        return self

    def _rank_floor(self, design: Design, solution: Solution) -> float:
        largest = self.singular_values_[0]
        noise = np.finfo(largest.dtype).eps * max(self.coef_.shape) * largest
        if self.penalty != "trace":
            return noise
        if largest <= self.smoothing:
            # With large features, small weights can still separate the rows.
            scores = design.features @ solution.point[: design.features.shape[1]]
            if scores.size and np.ptp(scores, axis=0).max() > 1:
                return largest / 10
        return max(noise, self.smoothing)


class MultiTaskTagger(BaseTagger):
    """Linear classifiers for many tags that share features and use unlabelled rows.

    Minimises, over W of shape (n_features, n_tags), equation 7 of Loeff et al. 2009::

        sum of loss(XW) over known labels + alpha * penalty(W) + manifold * tr(W'X'LXW) / N

    L is the normalised Laplacian of a graph over all N rows, labelled or not. The loss is a sum,
    so the penalties act as a prior whose good weights change little with the number of rows.

    Parameters
    ----------
    loss : "hinge" or "logistic"
        The paper's smoothed hinge, which gives a tag's yeses and noes equal total weight, or the
        logistic loss, which gives probabilities. A tag with no yes is predicted nowhere, a tag
        with no no is predicted everywhere, as far as the intercept allows; one with neither
        scores 0.
    penalty : "trace" or "frobenius"
        The sum of W's singular values, which favours a basis shared by the tags, or half its
        squared entries.
    alpha : float
        The weight of the penalty. Its effect depends on the scale of the features.
    manifold : float
        The weight of the differences between neighbours' scores. At 0 no graph is built.
    graph : str, callable or matrix of shape (n_samples, n_samples)
        A name from `fewtag.graphs`, a function from X to weights, or the weights.
    fit_intercept : bool
        Append a constant 1 to each row. As in the paper, it is penalised like any feature.
    name_vectors : array of shape (n_tags, n_features), or None
        A text vector for each tag or class, from the encoder that made X, which must be dense.
        Rows are then scaled to unit length and centred, there is always an intercept, and each
        score gains a term for the name's match, as far as the labels bear the name out. A tag needs
        no label. With the logistic loss this is the linear part of `FewShotTagger`.
    smoothing : float
        Singular values below this are penalised quadratically, and count as zero in `rank_`. If
        all are below it in a model that tells the rows apart, the cut is a tenth of the largest.
        The paper uses 1, which is quicker to solve and further from the trace norm.
    tol : float
        Stop when a step gains less than this share of the objective.
    max_iter : int
        Stop after this many steps, with a ConvergenceWarning.

    Attributes
    ----------
    coef_ : ndarray of shape (n_tags, n_features)
        Two classes share one row.
    intercept_ : ndarray of shape (n_tags,)
    components_ : ndarray of shape (rank_, n_features)
        The orthonormal basis that the tags share, strongest first.
    singular_values_ : ndarray of shape (min(n_tags, n_features),)
    rank_ : int
    classes_ : ndarray
        The classes, or for a tag matrix its column numbers.
    multilabel_ : bool
        Whether y was a tag matrix.
    objective_ : float
    n_iter_ : int

    Examples
    --------
    >>> import numpy as np
    >>> from fewtag import MultiTaskTagger
    >>> X = np.random.default_rng(0).normal(size=(80, 4))
    >>> truth = (X[:, :2] > 0).astype(int)
    >>> y = truth.copy()
    >>> y[40:] = -1  # unlabelled rows
    >>> tagger = MultiTaskTagger().fit(X, y)
    >>> tagger.predict([[2, -2, 0, 0]])
    array([[1, 0]])
    >>> tagger.score(X[40:], truth[40:]) > 0.9
    True
    """

    def __init__(
        self,
        loss: str = "hinge",
        penalty: str = "trace",
        alpha: float = 1.0,
        manifold: float = 1.0,
        graph: Graph = "knn",
        fit_intercept: bool = True,
        *,
        name_vectors: ArrayLike | None = None,
        smoothing: float = 0.05,
        tol: float = 1e-7,
        max_iter: int = 2000,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.manifold = manifold
        self.graph = graph
        self.fit_intercept = fit_intercept
        self.name_vectors = name_vectors
        self.smoothing = smoothing
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to labelled and unlabelled rows.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples, n_tags) or (n_samples,)
            A matrix of 1, 0 and -1 for unknown, or a vector of classes with -1 for unlabelled.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_weight(self.alpha, "alpha")
        check_weight(self.manifold, "manifold")
        design, answers, _ = self._prepare(X, y, with_graph=self.manifold > 0)
        return self._fit_at(design, answers, self.alpha, self.manifold)
