"""Label propagation over a graph, as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_array, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from fewtag.learn.graphs.adaptive import interpolation_weights
from fewtag.learn.graphs.choice import Graph, resolve_graph
from fewtag.learn.graphs.diffusion import SOLVERS, diffuse
from fewtag.learn.graphs.neighbours import Rows
from fewtag.learn.graphs.weights import normalised_laplacian
from fewtag.learn.papers.zhuang.class_mass import as_distributions, normalise_mass
from fewtag.learn.parameters import check_choice, check_weight
from fewtag.learn.sklearn_api.classifier import ClassLabels, PartlyLabelledClassifier

_GRAPHS_OF_DIRECTIONS = ("low_rank", "l1")


class GraphPropagation(PartlyLabelledClassifier, BaseEstimator):
    """Spread a few labels over a graph: section 3.1 of Zhuang et al. (2013), for any classes.

    With L the normalised Laplacian, each class's scores f minimise

        f' L f + μ Σ_labelled (f_i - y_i)² + ν Σ_unlabelled (f_i - p_i)²

    where y is 1 for the class and 0 for others, and p is an initial classifier's probability.
    Without the last term this is equation 12. Rows that no path joins to a label get the initial
    classifier's answer or, with none, the class prior.

    Parameters
    ----------
    graph : {"adaptive", "knn", "lle", "l1", "low_rank"}, function or matrix
        See `fewtag.graphs`. A matrix has a row and a column for each row of X in `fit`.
    fit_weight : float
        μ. The paper has 1/9.
    initial_estimator : classifier with `predict_proba`, optional
        A copy is fitted on the labelled rows. It gives p, and the solver's start.
    prior_weight : float
        ν, used only where there is a p. The paper has 0: p is then no more than a start.
    normalisation : {"excess", "mass"} or None
        "mass" scales each class's scores to sum to its share. "excess" does so to what they
        have above the class's floor, which also works with unequal shares. None is the paper's
        rule: the largest score wins.
    class_prior : array of shape (n_classes,), optional
        The classes' shares of all rows. By default the labels' own, with the graph "adaptive"
        to within a standard error. Give it, or turn the normalisation off, if the labelled rows
        are not a fair sample.
    solver : {"cg", "iteration"}
        Conjugate gradients on equation 14, or the slower iteration of equation 15.
    tol, max_iter
        The solver stops at this relative residual, or warns after this many steps.
    n_neighbors : int
        A new row takes the answers of this many fitted rows, weighted by inverse distance and,
        with the graph "adaptive", by its affinities too.
    metric : {"auto", "euclidean", "cosine"}
        For that search. "auto" is the cosine for the graphs "low_rank" and "l1".

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_ : array of shape (n_samples,)
        A class for every fitted row. Given labels are kept.
    label_distributions_ : array of shape (n_samples, n_classes)
        The normalised scores behind `transduction_`.
    scores_ : array of shape (n_samples, n_classes)
        The minimiser. With two classes, the paper's f is the second column minus the first.
    n_iter_ : int

    Examples
    --------
    >>> from functools import partial
    >>> from fewtag import GraphPropagation
    >>> from fewtag.graphs import knn_graph
    >>> X, y = [[0], [1], [2], [10], [11], [12]], [0, -1, -1, -1, -1, 1]
    >>> model = GraphPropagation(partial(knn_graph, n_neighbors=2)).fit(X, y)
    >>> model.transduction_
    array([0, 0, 0, 1, 1, 1])
    >>> model.predict([[10.5]])
    array([1])
    """

    def __init__(
        self,
        graph: Graph = "adaptive",
        *,
        fit_weight: float = 1.0,
        initial_estimator: Any = None,
        prior_weight: float = 1 / 9,
        normalisation: str | None = "excess",
        class_prior: ArrayLike | None = None,
        solver: str = "cg",
        tol: float = 1e-6,
        max_iter: int = 5000,
        n_neighbors: int = 10,
        metric: str = "auto",
    ) -> None:
        self.graph = graph
        self.fit_weight = fit_weight
        self.initial_estimator = initial_estimator
        self.prior_weight = prior_weight
        self.normalisation = normalisation
        self.class_prior = class_prior
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_neighbors = n_neighbors
        self.metric = metric

    def fit(self, X: Any, y: ArrayLike, initial_scores: ArrayLike | None = None) -> Self:
        """Label every row of X.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            The classes, with -1 for unlabelled.
        initial_scores : array of shape (n_samples, n_classes), optional
            Used in place of `initial_estimator`'s probabilities.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_parameters()
        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32])
        labels = ClassLabels.read(X, y)
        prior = labels.prior(self.class_prior)
        initial = self._initial_scores(X, labels, initial_scores)
        weights = resolve_graph(self.graph, X)

        start = labels.kept_in(np.zeros_like(prior) if initial is None else initial)
        prior_weight = 0.0 if initial is None else self.prior_weight
        strengths = np.where(labels.known, self.fit_weight, prior_weight)[:, None]
        self.scores_, self.n_iter_ = diffuse(
            normalised_laplacian(weights),
            start,
            strengths,
            solver=self.solver,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        distributions = as_distributions(start, prior)
        reached = _joined_to(labels.known, weights)
        adaptive = isinstance(self.graph, str) and self.graph == "adaptive"
        # That graph's scores are sharp, so they tell the classes' shares as well as few labels do.
        doubt = np.sqrt(prior * (1 - prior) / labels.known.sum())
        slack = doubt if adaptive and self.class_prior is None else 0.0
        distributions[reached] = normalise_mass(
            as_distributions(self.scores_[reached], prior), prior, self.normalisation, slack
        )

        self.classes_ = labels.classes
        self.label_distributions_ = labels.kept_in(distributions)
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        self._nearest = KNeighborsRegressor(
            min(self.n_neighbors, len(start)),
            weights=interpolation_weights if adaptive else "distance",
            algorithm="brute",
        ).fit(self._as_searched(X), self.label_distributions_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The weighted mean of the nearest fitted rows' class distributions.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=False)
        return self._nearest.predict(self._as_searched(X))

    def _check_parameters(self) -> None:
        check_weight(self.fit_weight, "fit_weight", zero=False)
        check_weight(self.prior_weight, "prior_weight")
        check_weight(self.tol, "tol")
        check_choice(self.solver, "solver", SOLVERS)
        check_choice(self.metric, "metric", ("auto", "euclidean", "cosine"))
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)

    def _initial_scores(
        self, X: Rows, labels: ClassLabels, given: ArrayLike | None
    ) -> np.ndarray | None:
        if given is None:
            if self.initial_estimator is None:
                return None
            codes = labels.one_hot[labels.known].argmax(axis=1)
            estimator = clone(self.initial_estimator).fit(X[labels.known], labels.classes[codes])
            given = estimator.predict_proba(X)
        scores = check_array(given, dtype=np.float64, input_name="initial_scores")
        if scores.shape != labels.one_hot.shape:
            raise ValueError(
                f"initial_scores must have shape {labels.one_hot.shape}, not {scores.shape}"
            )
        return scores

    def _as_searched(self, X: Rows) -> Rows:
        of_directions = isinstance(self.graph, str) and self.graph in _GRAPHS_OF_DIRECTIONS
        cosine = of_directions if self.metric == "auto" else self.metric == "cosine"
        return normalize(X) if cosine else X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _joined_to(sources: np.ndarray, weights: sparse.csr_array) -> np.ndarray:
    """Which rows lie in a component that has one of the `sources`."""
    _, components = connected_components(weights > 0, directed=False)
    return np.isin(components, components[sources])
