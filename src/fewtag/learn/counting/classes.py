"""Tags as exclusive classes, which is how EM needs them.

A group is such a set of classes already. Independent tags become one class for each combination
that occurs, so that a folder full of one tag does not inflate another that looks like it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logit

from fewtag.core.exclusion import TagGroups
from fewtag.learn.records import UNKNOWN

_MOST_COMBINATIONS = 64
_LEAST_COMPLETE = 0.5
"""The share of labelled items that must answer every tag, for combinations to be calibrated."""
_FLOOR = 1e-6


class Classes(NamedTuple):
    columns: list[int]
    tags: np.ndarray
    """(classes, columns): 1 where a class has the tag."""
    is_group: bool

    def logs(self, probabilities: np.ndarray) -> np.ndarray:
        """(n, classes) log probabilities, from (n, m)."""
        own = probabilities[:, self.columns].astype(float)
        if self.is_group:
            return np.log(np.maximum(np.column_stack([own, 1 - own.sum(1)]), _FLOOR))
        return log_softmax(logit(own.clip(_FLOOR, 1 - _FLOOR)) @ self.tags.T, axis=1)

    def possible(self, answers: np.ndarray) -> np.ndarray:
        """(n, classes): those that contradict the fewest of an item's answers."""
        own = answers[:, self.columns]
        clashes = (own == 0) @ self.tags.T + (own == 1) @ (1 - self.tags.T)
        return clashes == clashes.min(1, keepdims=True)


def as_classes(
    probabilities: np.ndarray, answers: np.ndarray, held_out: np.ndarray, groups: TagGroups
) -> Iterator[Classes]:
    """Sets that cover every tag once. `held_out` are the answers that will calibrate them."""
    for group in groups:
        yield Classes(group.columns, np.eye(len(group.columns) + 1)[:, :-1], is_group=True)
    free = sorted(set(range(answers.shape[1])) - set(groups.columns))
    complete = (held_out[:, free] != UNKNOWN).all(1)
    if 1 < len(free) < _MOST_COMBINATIONS and complete.sum() >= _LEAST_COMPLETE * len(complete):
        own = answers[:, free]
        likeliest = np.where(own == UNKNOWN, probabilities[:, free] > 0.5, own == 1)
        single = np.eye(len(free) + 1, dtype=bool)[:, :-1]
        combinations = np.unique(np.vstack([likeliest, held_out[:, free] == 1, single]), axis=0)
        if len(combinations) <= _MOST_COMBINATIONS:
            yield Classes(free, combinations.astype(float), is_group=False)
            return
    for column in free:
        yield Classes([column], np.eye(2)[:, :1], is_group=False)
