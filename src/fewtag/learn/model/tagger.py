"""The default model as a scikit-learn estimator."""

from numbers import Real
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from fewtag.core.exclusion import NO_GROUPS, TagGroups
from fewtag.core.features import VECTOR, Features
from fewtag.learn.evaluation.groups import group_near_copies
from fewtag.learn.evaluation.promise import promised_thresholds
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.learn.joint_space import can_name, features_among, names_among
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names
from fewtag.learn.records import UNKNOWN, Evidence
from fewtag.learn.sklearn_api.classifier import PartlyLabelledClassifier
from fewtag.learn.space import unit_rows


class FewShotTagger(PartlyLabelledClassifier, BaseEstimator):
    """The model of `fewtag tag`: it learns from labels, unlabelled rows and the tags' names.

    A logistic classifier for each tag, with a zero-shot prior from its name, is refined by
    self-training, softmax competition, a kernel ridge residual and graph propagation.
    Cross-validation on the labelled rows weighs those parts and calibrates the probabilities, so
    there is nothing to tune. Rows are compared by direction, as suits an encoder's vectors.
    After an `ImageEncoder` it also learns from the encoder's middle layers, which that array
    carries. Rows that have lost them, as in `numpy.asarray`, are scored by their vectors alone.

    Parameters
    ----------
    name_vectors : array of shape (n_tags, n_features), optional
        A text vector for each tag, or for each class in sorted order, from the encoder that made
        X. A tag then needs no label, and a name counts only as far as the labels bear it out.
        After an `ImageEncoder`, the default is those of y's classes or columns, if they are words.
    background_vectors : array of shape (n_words, n_features), optional
        Text vectors of everyday words, against which the names' similarities are measured.
    min_precision : float, optional
        For a tag matrix, set the thresholds so that this share of the given tags is right.
    min_recall : float, optional
        The same for the share of the true tags that is found. With both, that is at `unsure_from_`.
    standardise : bool
        Even out the columns first: for hand-made features, whose scales differ.
    n_jobs : int, optional
        Threads that fit folds side by side, to the same result.
    random_state : int, RandomState or None
        Shuffles the folds, and draws the sample that stands for a large X.

    Attributes
    ----------
    classes_ : ndarray
        The classes, or for a tag matrix its column numbers.
    multilabel_ : bool
        Whether y was a tag matrix.
    thresholds_ : ndarray of shape (n_tags,)
        For a tag matrix, `predict` gives a tag where its probability reaches this.
    unsure_from_ : ndarray of shape (n_tags,)
        From here up to its threshold, a tag is neither given nor ruled out.
    promise_ : Promise or None
        With `min_precision` or `min_recall`: whether it `is_proven`, and `more_labels` if not.
    settings_ : dict
        The weights that validation chose.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from fewtag import FewShotTagger
    >>> X, digits = load_digits(return_X_y=True)
    >>> y = digits.copy()
    >>> y[100:] = -1
    >>> FewShotTagger().fit(X, y).score(X[100:], digits[100:]) > 0.8
    True
    """

    def __init__(
        self,
        name_vectors: ArrayLike | None = None,
        *,
        background_vectors: ArrayLike | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        standardise: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.name_vectors = name_vectors
        self.background_vectors = background_vectors
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.standardise = standardise
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to labelled and unlabelled rows.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
        y : array of shape (n_samples, n_tags) or (n_samples,)
            A tag matrix of 1, 0 and -1 for unknown, or a vector of classes with -1 for unlabelled.
        groups : array of shape (n_samples,), optional
            Rows of one group stay on one side of every fold. By default, near copies do.

        Returns
        -------
        self
        """
        levels = {"min_precision": self.min_precision, "min_recall": self.min_recall}
        for name, level in levels.items():
            if level is not None:
                check_scalar(level, name, Real, min_val=0, max_val=1, include_boundaries="neither")
        given, X = X, validate_data(self, X, dtype=np.float32)
        headings = list(getattr(y, "columns", ()))
        named = self.name_vectors is not None or can_name(given, headings)
        answers = self._read_labels(y, named=named)
        check_consistent_length(X, answers, groups)
        rows = np.flatnonzero((answers != UNKNOWN).any(1))
        if groups is None:
            members = group_near_copies(X[rows], np.full(len(rows), np.nan))
        else:
            members = np.unique(np.asarray(groups)[rows], return_inverse=True)[1]
        state = self.random_state
        seed = state if isinstance(state, int) else check_random_state(state).randint(2**31 - 1)
        features = features_among(given) or Features.of_vectors(X)
        evidence = Evidence.plain(features.take(rows), answers[rows], members)
        shuffled = features.take(np.random.default_rng(seed).permutation(len(X)))
        summary = Summary.of(shuffled, seed=seed, standardise=self.standardise)
        threads = joblib.effective_n_jobs(self.n_jobs)
        names = self._names(given, headings if self.multilabel_ else self.classes_.tolist())
        fit = fit_default(evidence, summary, names, seed=seed, threads=threads)
        self._scorer, self.settings_ = fit.scorer, fit.settings
        self._exclusive = NO_GROUPS if self.multilabel_ else TagGroups.one(len(self.classes_))
        sample = fit.expected(summary.sample)
        self.thresholds_ = self.unsure_from_ = choose_thresholds(sample)
        self.promise_ = None
        if self.multilabel_ and any(levels.values()):
            reference, tags = Reference.of(evidence, fit.held_out), [*map(str, self.classes_)]
            self.thresholds_, lenient, self.promise_ = promised_thresholds(
                self.thresholds_, sample, reference, tags, NO_GROUPS, **levels
            )
            self.unsure_from_ = np.minimum(lenient, self.thresholds_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities, which depend on no other row.

        Returns
        -------
        ndarray of shape (n_samples, n_tags) or (n_samples, n_classes)
            A row of classes sums to 1.
        """
        check_is_fitted(self)
        carried = features_among(X)
        vectors = validate_data(self, X, dtype=np.float64, reset=False)
        features, scorer = (
            Features({**(carried.blocks if carried else {}), VECTOR: vectors}),
            self._scorer,
        )
        if not scorer.blocks <= features.blocks.keys():
            # A plain array, such as one that was saved and loaded, has only the vectors.
            scorer = scorer.expert(VECTOR) or scorer
        probabilities = scorer.probabilities(features)
        return self._exclusive.normalise(probabilities.astype(float))

    def predict(self, X: Any) -> np.ndarray:
        """The tags that reach their thresholds, or the likeliest class.

        Returns
        -------
        ndarray of shape (n_samples, n_tags), of 0 and 1, or of shape (n_samples,)
        """
        check_is_fitted(self)
        if self.multilabel_:
            return (self.predict_proba(X) >= self.thresholds_).astype(int)
        return super().predict(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _names(self, X: Any, labels: list[Any]) -> Names | None:
        if self.name_vectors is None:
            return names_among(X, labels)
        names = Names.checked(self.name_vectors, (len(self.classes_), self.n_features_in_))
        if self.background_vectors is None:
            return names
        background = check_array(self.background_vectors, input_name="background_vectors")
        return Names(names.vectors, unit_rows(background))
