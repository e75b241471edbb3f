"""Which classes of a group are taken for which."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewtag.core.exclusion import TagGroups

NONE_OF_THEM = "(none)"


@dataclass(frozen=True)
class Confusion:
    """`counts[i][j]` items are of `classes[i]`, and were given `classes[j]`."""

    group: str
    """The classes' parent, or "" for the tags at the top."""
    classes: list[str]
    """The last is `NONE_OF_THEM` if any item is of none, or was given none."""
    counts: list[list[int]]

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / np.sum(self.counts))


def confusions(
    groups: TagGroups, tags: Sequence[str], truth: np.ndarray, given: np.ndarray
) -> list[Confusion]:
    """A matrix for each group, over the items that have one yes in it, or only noes."""
    found = []
    for group in groups:
        answers, none = truth[:, group.columns], len(group.columns)
        known = ((answers == 1).sum(axis=1) == 1) | (answers == 0).all(axis=1)
        if not known.any():
            continue
        true, guessed = (
            np.where(yes.any(axis=1), yes.argmax(axis=1), none)[known]
            for yes in (answers == 1, given[:, group.columns])
        )
        size = none + int(none in true or none in guessed)
        counts = np.bincount(true * size + guessed, minlength=size**2).reshape(size, size)
        classes = [*(tags[column] for column in group.columns), NONE_OF_THEM][:size]
        found.append(Confusion(group.parent, classes, counts.tolist()))
    return found
