"""Supervised latent Dirichlet allocation, as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from fewtag.learn.graphs.neighbours import Rows
from fewtag.learn.papers.zhuang.topics.corpus import Corpus
from fewtag.learn.papers.zhuang.topics.em import TopicModel, fit_topics, starting_topics
from fewtag.learn.papers.zhuang.topics.responses import Classes
from fewtag.learn.parameters import check_weight
from fewtag.learn.sklearn_api.classifier import ClassLabels, PartlyLabelledClassifier

_LARGEST_COUNT = 1e15
"""Beyond this the single-precision updates could overflow."""


class SupervisedLDA(
    PartlyLabelledClassifier, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """Topics and a softmax classifier over them, fitted together (Wang, Blei and Fei-Fei 2009).

    A document draws topic proportions θ from Dirichlet(α), each token a topic z from θ and a word
    from that topic, and its class from softmax(η · mean z). The fit is variational EM.

    X holds counts, dense or sparse, which need not be whole. An empty document has equal shares
    of all topics. A row whose class is -1, unknown, shapes the topics only.

    Parameters
    ----------
    n_topics : int
    doc_topic_prior : float
        α.
    penalty : float
        The log-likelihood of the labels, summed, loses `penalty` ‖η - η₀‖² / 2, where η₀ gives
        every document the classes' frequencies.
    max_iter : int
        The rounds of EM. All of them are run.
    random_state : int, RandomState or None
        Draws the first topics.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    components_ : array of shape (n_topics, n_features)
        The topics: each row is a distribution over the words.
    coef_ : array of shape (n_classes, n_topics)
        η.
    n_iter_ : int

    Examples
    --------
    >>> from fewtag import SupervisedLDA
    >>> counts = [[9, 8, 0, 0], [8, 9, 1, 0], [0, 1, 9, 8], [0, 0, 8, 9]]
    >>> model = SupervisedLDA(n_topics=2, max_iter=10).fit(counts, ["sea", "sea", "town", "town"])
    >>> model.predict([[7, 7, 0, 1]]).tolist()
    ['sea']
    >>> model.transform(counts).shape
    (4, 2)
    """

    def __init__(
        self,
        n_topics: int = 30,
        *,
        doc_topic_prior: float = 0.5,
        penalty: float = 0.01,
        max_iter: int = 50,
        random_state: Any = 0,
    ) -> None:
        self.n_topics = n_topics
        self.doc_topic_prior = doc_topic_prior
        self.penalty = penalty
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn the topics and the classifier.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Counts of words.
        y : array of shape (n_samples,)
            The classes, with -1 for unlabelled.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_scalar(self.n_topics, "n_topics", Integral, min_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_weight(self.doc_topic_prior, "doc_topic_prior", zero=False)
        check_weight(self.penalty, "penalty", zero=False)
        X = self._read_counts(X, reset=True)
        return self._fit_labels(X, ClassLabels.read(X, y))

    def transform(self, X: Any) -> np.ndarray:
        """The share of each document's tokens that each topic has.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Counts of words.

        Returns
        -------
        ndarray of shape (n_samples, n_topics)
        """
        check_is_fitted(self)
        return self._shares(self._read_counts(X, reset=False))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Counts of words.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        return Classes.probabilities(self._shares(self._read_counts(X, reset=False)) @ self.coef_.T)

    def _read_counts(self, X: Any, *, reset: bool) -> Rows:
        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=reset)
        check_non_negative(X, f"{type(self).__name__}, which takes counts")
        if X.max() > _LARGEST_COUNT:
            raise ValueError(f"X must hold counts, of at most {_LARGEST_COUNT:g}")
        if reset and np.allclose(X.sum(axis=1), 1) and 0 < X.max() < 1:
            raise ValueError(
                "each row of X sums to 1, as a document of one word would: pass counts"
            )
        return X

    def _fit_labels(self, X: Rows, labels: ClassLabels) -> Self:
        corpus = Corpus(X)
        response = Classes(labels.one_hot, labels.known[:, None])
        topics = starting_topics(corpus, self.n_topics, check_random_state(self.random_state))
        start = TopicModel(topics, float(self.doc_topic_prior))
        model = fit_topics(corpus, start, self.max_iter, response, self.penalty)
        self.classes_ = labels.classes
        self.components_ = model.topics
        # EM's shares have seen the labels. η must suit those inferred without, as in `predict`.
        self.coef_ = response.regress(model.shares(corpus), self.penalty)
        self.n_iter_ = self.max_iter
        return self

    def _shares(self, X: Rows) -> np.ndarray:
        return TopicModel(self.components_, float(self.doc_topic_prior)).shares(Corpus(X, X.dtype))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        # As for MultinomialNB: the checks' blobs are not counts.
        tags.classifier_tags.poor_score = True
        return tags
