"""An estimator's `y`, a class vector or a tag matrix, as answers of 1, 0 or UNKNOWN."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fewtag.learn.records import UNKNOWN


def is_tag_matrix(y: Any) -> bool:
    """A single column counts only if it holds answers; otherwise it is a class vector."""
    y = _dense(y)
    return y.ndim == 2 and (y.shape[1] != 1 or _as_answers(y) is not None)


def tag_matrix(y: Any) -> np.ndarray:
    """(n, m) int8 answers. NaN, as pandas leaves in empty cells, is unknown too."""
    answers = _as_answers(_dense(y))
    if answers is None or not answers.shape[1]:
        raise ValueError("a tag matrix has a column per tag, of 1 (yes), 0 (no) or -1 (unknown)")
    return answers


def class_vector(y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a class, and their classes."""
    classes = column_or_1d(y, warn=True)
    if classes.dtype == object:
        classes = np.array([UNKNOWN if _is_missing(c) else c for c in classes], object)
    assert_all_finite(classes, input_name="y")
    # numpy makes text of the -1 in a list of class names.
    is_text = classes.dtype.kind in "OU"
    known = classes.astype(str) != str(UNKNOWN) if is_text else classes != UNKNOWN
    if known.any():
        check_classification_targets(classes[known])
    return known, classes[known]


def read_targets(y: Any, named: bool) -> tuple[np.ndarray, np.ndarray, bool]:
    """(n, m) answers with a column for each tag or class, the classes, and whether y held tags.

    Tags that are `named` need no label.
    """
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    refuse_signs(y)
    if multilabel := is_tag_matrix(y):
        answers = tag_matrix(y)
        classes = np.arange(answers.shape[1])
    else:
        known, labels = class_vector(y)
        classes, codes = np.unique(labels, return_inverse=True)
        answers = np.full((len(known), len(classes)), UNKNOWN, np.int8)
        answers[known] = codes[:, None] == np.arange(len(classes))
    if (answers == UNKNOWN).all() and not (named and multilabel):
        raise ValueError("no row is labelled: every entry of y is -1 (unknown)")
    if len(classes) == 1 and not multilabel:
        raise ValueError("y has only one class, and two classes are needed (-1 means unknown)")
    return answers, classes, multilabel


def refuse_signs(y: Any) -> None:
    """The papers write yes and no as +1 and -1. Read here, every no would be unknown."""
    values = _as_numbers(_dense(y))
    if values is not None and np.unique(values[~np.isnan(values)]).tolist() == [UNKNOWN, 1]:
        raise ValueError(
            "y holds only +1 and -1, and -1 means unknown, so it has no second class. Write no "
            "as 0, as in (y > 0).astype(int). For a tag matrix of yeses alone, write unknown as NaN"
        )


def column_names(y: Any) -> list[Any] | None:
    """Those of a DataFrame."""
    return list(y.columns) if hasattr(y, "columns") else None


def labelled_rows(y: Any) -> np.ndarray:
    """(n,) booleans: whether anything is known about the row."""
    return (tag_matrix(y) != UNKNOWN).any(1) if is_tag_matrix(y) else class_vector(y)[0]


def _is_missing(label: object) -> bool:
    """None, NaN and pandas' NA. The last compares equal to nothing, not even to itself."""
    return label is None or str(label == label) != "True"


def _dense(y: Any) -> np.ndarray:
    if hasattr(y, "isna") and y.ndim == 2:  # pandas' own NA does not convert to a number
        y = y.astype(object).where(~y.isna(), np.nan)
    return y.toarray() if sparse.issparse(y) else np.asarray(y)


def _as_numbers(y: np.ndarray) -> np.ndarray | None:
    try:
        return y.astype(np.float32)
    except (TypeError, ValueError):
        return None


def _as_answers(y: np.ndarray) -> np.ndarray | None:
    if (numbers := _as_numbers(y)) is None:
        return None
    numbers[np.isnan(numbers)] = UNKNOWN
    return numbers.astype(np.int8) if np.isin(numbers, (1, 0, UNKNOWN)).all() else None
