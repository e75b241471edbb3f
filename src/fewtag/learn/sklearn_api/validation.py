"""Model selection with unknown labels, where scikit-learn's own scorers and splitters fail."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d

from fewtag.learn.evaluation.folds import group_folds
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.sklearn_api.targets import (
    class_vector,
    column_names,
    is_tag_matrix,
    labelled_rows,
    refuse_signs,
    tag_matrix,
)


def masked_scorer(estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
    """Score any classifier or pipeline on the known labels alone: pass it as `scoring`.

    For a tag matrix this is the mean average precision over the tags that have a yes, and for a
    class vector the accuracy. -1 marks what is unknown.

    Parameters
    ----------
    estimator : fitted classifier or pipeline
    X : array or sparse matrix of shape (n_samples, n_features)
    y : array of shape (n_samples, n_tags) or (n_samples,)
        A matrix of 1, 0 and -1 for unknown, or a vector of classes with -1 for unlabelled.
    sample_weight : array of shape (n_samples,), optional

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fewtag import masked_scorer
    >>> model = LogisticRegression().fit([[0], [10]], [0, 1])
    >>> masked_scorer(model, [[1], [9], [5]], [0, 1, -1])
    1.0
    """
    check_consistent_length(X, y, sample_weight)
    weights = None if sample_weight is None else np.asarray(sample_weight)
    refuse_signs(y)
    if not labelled_rows(y).any():
        raise ValueError("no label is known, so there is nothing to score: see LabelledKFold")
    if not is_tag_matrix(y):
        known, classes = class_vector(y)
        right = column_or_1d(estimator.predict(X))[known] == classes
        return float(np.average(right, weights=None if weights is None else weights[known]))
    scores = _tag_scores(estimator, X)[:, _columns_for(y, estimator)]
    return mean_average_precision(tag_matrix(y), scores, weights)


def _columns_for(y: Any, estimator: Any) -> list[int] | slice:
    """The estimator's column for each of y's: by name, if both come from a DataFrame."""
    while hasattr(estimator, "steps") or hasattr(estimator, "best_estimator_"):
        estimator = estimator[-1] if hasattr(estimator, "steps") else estimator.best_estimator_
    fitted, given = getattr(estimator, "_tag_names", None), column_names(y)
    if fitted is None or given in (None, fitted):
        return slice(None)
    if unknown := [name for name in given or () if name not in fitted]:
        raise ValueError(f"y has tags that the model was not fitted to: {unknown}")
    return [fitted.index(name) for name in given or ()]


def _tag_scores(estimator: Any, X: Any) -> np.ndarray:
    scores = (getattr(estimator, "decision_function", None) or estimator.predict_proba)(X)
    if isinstance(scores, list):
        # Forests and neighbours give each tag a table of its own classes.
        tables = zip(scores, estimator.classes_, strict=True)
        return np.column_stack([table @ (classes == 1) for table, classes in tables])
    return np.asarray(scores).reshape(len(scores), -1)


class LabelledKFold(BaseCrossValidator):
    """K folds over the labelled rows. Unlabelled rows are in every training set.

    Rows with the same value in `groups`, such as copies and bursts, stay on one side.

    Parameters
    ----------
    n_splits : int
        At least 2, and at most the number of labelled rows or groups.
    random_state : int, RandomState or None
        Shuffles the rows. With an int, every call gives the same folds.

    Examples
    --------
    >>> from fewtag import LabelledKFold
    >>> X, y = [[0], [1], [2], [3], [4]], [0, 1, 0, 1, -1]
    >>> [(len(test), 4 in train) for train, test in LabelledKFold(2).split(X, y)]
    [(2, True), (2, True)]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, n_splits: int = 5, *, random_state: Any = 0) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds.

        Parameters
        ----------
        X, y, groups
            Ignored.

        Returns
        -------
        int
        """
        return self.n_splits

    def _iter_test_indices(
        self, X: Any = None, y: Any = None, groups: ArrayLike | None = None
    ) -> Iterator[np.ndarray]:
        if y is None:
            raise ValueError("LabelledKFold needs y, to tell which rows are labelled")
        rows = np.flatnonzero(labelled_rows(y))
        members = rows if groups is None else np.asarray(groups)[rows]
        if not 2 <= self.n_splits <= (available := len(np.unique(members))):
            kind = "rows" if groups is None else "groups"
            raise ValueError(f"cannot make {self.n_splits} folds of {available} labelled {kind}")
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        folds = group_folds(members, self.n_splits, seed)
        for fold in range(self.n_splits):
            yield rows[folds == fold]
