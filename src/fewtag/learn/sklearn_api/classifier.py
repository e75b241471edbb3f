"""What the estimators share: labels in which -1 is unknown."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length

from fewtag.learn.sklearn_api.targets import column_names, read_targets
from fewtag.learn.sklearn_api.validation import masked_scorer


@dataclass(frozen=True)
class ClassLabels:
    """The labels of n rows, of c classes."""

    classes: np.ndarray
    known: np.ndarray
    """(n,) booleans."""
    one_hot: np.ndarray
    """(n, c), with zeros in the rows that have no label."""

    @classmethod
    def read(cls, X: Any, y: ArrayLike | None) -> Self:
        """Check an estimator's `y` against its X."""
        answers, classes, multilabel = read_targets(y, named=False)
        check_consistent_length(X, answers)
        if multilabel:
            raise ValueError("y has a column for each tag, and a vector of two classes is needed")
        return cls(classes, answers.max(1) == 1, (answers == 1).astype(float))

    def prior(self, given: ArrayLike | None) -> np.ndarray:
        """The classes' shares: those given, or the labels' own with one more of each class."""
        shares = self.one_hot.sum(axis=0) + 1 if given is None else np.asarray(given, float)
        if shares.shape != self.classes.shape or not (np.isfinite(shares) & (shares > 0)).all():
            raise ValueError(
                f"class_prior needs a positive share for each of the {len(self.classes)} classes"
            )
        return shares / shares.sum()

    def kept_in(self, scores: np.ndarray) -> np.ndarray:
        """The (n, c) scores, with each given label in place of its row."""
        return np.where(self.known[:, None], self.one_hot, scores)


class PartlyLabelledClassifier(ClassifierMixin):
    """`predict` and `score`, for a class that has `classes_` and `predict_proba`."""

    def _read_labels(self, y: Any, *, named: bool) -> np.ndarray:
        """The (n, m) answers in `y`. Its classes, or the names of its columns, are kept."""
        answers, self.classes_, self.multilabel_ = read_targets(y, named)
        self._tag_names = column_names(y) if self.multilabel_ else None
        return answers

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy for classes, or mean average precision for tags, over the known labels.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_tags)
            As in `fit`, with -1 for unknown.
        sample_weight : array of shape (n_samples,), optional

        Returns
        -------
        float
        """
        return masked_scorer(self, X, y, sample_weight)
