"""Regularised semi-supervised LDA (r-SSLDA), as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import normalize

from fewtag.learn.graphs.choice import Graph, resolve_graph
from fewtag.learn.graphs.neighbours import Rows
from fewtag.learn.graphs.weights import strongest_edges
from fewtag.learn.papers.zhuang.class_mass import normalise_mass
from fewtag.learn.papers.zhuang.propagation import GraphPropagation
from fewtag.learn.papers.zhuang.supervised_lda import SupervisedLDA
from fewtag.learn.records import UNKNOWN
from fewtag.learn.sklearn_api.classifier import ClassLabels


def graph_features(counts: Rows) -> Rows:
    """The Hellinger map: square roots of word shares, so that frequent words do not dominate."""
    return normalize(np.sqrt(counts) if isinstance(counts, np.ndarray) else counts.sqrt())


class SemiSupervisedLDA(SupervisedLDA):
    """r-SSLDA (Zhuang et al. 2013): supervised LDA from a few labels and many unlabelled rows.

    An initial `SupervisedLDA` is fitted on the labelled rows, `GraphPropagation` refines its
    answers for the others, and the final model is fitted on all rows. In `y`, -1 is unknown.

    The paper's literal rule is `fit_weight=1/9, prior_weight=0, normalisation=None`, and its
    s-SSLDA is `graph=None, normalisation=None`.

    Parameters
    ----------
    n_topics : int
    graph : {"low_rank", "l1", "lle", "knn"}, function, matrix or None
        A name or a function is given the square roots of the counts, scaled to unit length.
        With None, the initial model labels the other rows alone.
    n_edges : int or None
        Thins the graph to the edges that are among this many heaviest of either end.
    fit_weight, prior_weight, normalisation, class_prior
        As for `GraphPropagation`.
    doc_topic_prior, penalty, max_iter, random_state
        As for `SupervisedLDA`.

    Attributes
    ----------
    classes_, components_, coef_, n_iter_
        Those of the final `SupervisedLDA`.
    transduction_ : array of shape (n_samples,)
        The classes that it was fitted on. Given labels are kept.

    Examples
    --------
    >>> from fewtag import SemiSupervisedLDA
    >>> counts = [[9, 8, 0, 0], [8, 9, 1, 0], [0, 1, 9, 8], [0, 0, 8, 9]]
    >>> SemiSupervisedLDA(n_topics=2, max_iter=10).fit(counts, [0, -1, -1, 1]).transduction_
    array([0, 0, 1, 1])
    """

    def __init__(
        self,
        n_topics: int = 30,
        graph: Graph | None = "low_rank",
        *,
        n_edges: int | None = 10,
        fit_weight: float = 1.0,
        prior_weight: float = 1 / 9,
        normalisation: str | None = "excess",
        class_prior: ArrayLike | None = None,
        doc_topic_prior: float = 0.5,
        penalty: float = 0.01,
        max_iter: int = 50,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            n_topics,
            doc_topic_prior=doc_topic_prior,
            penalty=penalty,
            max_iter=max_iter,
            random_state=random_state,
        )
        self.graph = graph
        self.n_edges = n_edges
        self.fit_weight = fit_weight
        self.prior_weight = prior_weight
        self.normalisation = normalisation
        self.class_prior = class_prior

    def _fit_labels(self, X: Rows, labels: ClassLabels) -> Self:
        prior = labels.prior(self.class_prior)
        codes = labels.one_hot.argmax(axis=1)
        if not labels.known.all():
            codes = self._guess(X, np.where(labels.known, codes, UNKNOWN), prior)
        self.transduction_ = labels.classes[codes]
        return super()._fit_labels(X, ClassLabels.read(X, self.transduction_))

    def _guess(self, X: Rows, codes: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """The class numbers, with a guess in place of each UNKNOWN."""
        known = codes != UNKNOWN
        settings = {name: getattr(self, name) for name in SupervisedLDA().get_params()}
        initial = SupervisedLDA(**settings).fit(X[known], codes[known]).predict_proba(X)
        if self.graph is None:
            guesses = normalise_mass(initial, prior, self.normalisation).argmax(axis=1)
            return np.where(known, codes, guesses)
        features = graph_features(X)
        propagation = GraphPropagation(
            strongest_edges(resolve_graph(self.graph, features), self.n_edges),
            fit_weight=self.fit_weight,
            prior_weight=self.prior_weight,
            normalisation=self.normalisation,
            class_prior=prior,
        )
        return propagation.fit(features, codes, initial).transduction_
