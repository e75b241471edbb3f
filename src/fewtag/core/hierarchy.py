"""The rules of nested tags, such as `animal|bird`.

A yes to a child is a yes to its parent, and a no to a parent is a no to its children. A parent is
at least as likely as each child, and is given wherever a child is.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fewtag.core.tags import LEVEL_SEPARATOR, ancestors, tag_key


def is_below(tag: str, ancestor: str) -> bool:
    return tag_key(tag).startswith(tag_key(ancestor) + LEVEL_SEPARATOR)


def moved(tag: str, old_root: str, new_root: str) -> str:
    """The name of `old_root`, or of a tag below it, once `old_root` is called `new_root`."""
    depth = len(ancestors(old_root)) + 1
    return LEVEL_SEPARATOR.join([new_root, *tag.split(LEVEL_SEPARATOR)[depth:]])


def with_ancestors(tags: Iterable[str]) -> list[str]:
    """The tags and all above them, each once, parents first."""
    return list(dict.fromkeys(name for tag in tags for name in [*ancestors(tag), tag]))


def nearest_ancestor(tag: str, column_of: Callable[[str], int | None]) -> int | None:
    """The column of the closest tag above this one that has a column."""
    columns = map(column_of, reversed(ancestors(tag)))
    return next((column for column in columns if column is not None), None)


class Hierarchy:
    """The rules for (items, tags) matrices whose columns are these tags."""

    def __init__(self, tags: Sequence[str]) -> None:
        columns = {tag_key(tag): column for column, tag in enumerate(tags)}
        deepest_first = sorted(enumerate(tags), key=lambda pair: -len(ancestors(pair[1])))
        self._links = [
            (child, parent)
            for child, tag in deepest_first
            if (parent := nearest_ancestor(tag, lambda x: columns.get(tag_key(x)))) is not None
        ]

    def raise_parents(self, values: np.ndarray) -> np.ndarray:
        """Raise each parent's probability or decision to its largest child's, in place."""
        for child, parent in self._links:
            np.maximum(values[:, parent], values[:, child], out=values[:, parent])
        return values

    def implied(self, yeses: np.ndarray) -> np.ndarray:
        """Where a tag has a child with a yes."""
        found = np.zeros_like(yeses)
        for child, parent in self._links:
            found[:, parent] |= yeses[:, child]
        return found

    def propagate_answers(self, values: np.ndarray, strength: np.ndarray) -> None:
        """Pass yeses up and noes down, in place.

        A yes that is weaker than a no above it becomes a no first, so that it stays corrected when
        a still stronger yes to another child overrules that no.
        """
        strongest_no = np.where(values == 0, strength, -1) if self._links else strength
        for child, parent in reversed(self._links):
            above = strongest_no[:, parent]
            np.maximum(strongest_no[:, child], above, out=strongest_no[:, child])
            beaten = (values[:, child] == 1) & (above > strength[:, child])
            values[beaten, child], strength[beaten, child] = 0, above[beaten]
        for child, parent in self._links:
            rises = (values[:, child] == 1) & (
                (strength[:, child] >= strength[:, parent]) | (values[:, parent] < 0)
            )
            values[rises, parent], strength[rises, parent] = 1, strength[rises, child]
        self.pass_noes_down(values, strength)

    def pass_noes_down(self, values: np.ndarray, strength: np.ndarray) -> None:
        for child, parent in reversed(self._links):
            falls = (values[:, parent] == 0) & (values[:, child] != 0)
            values[falls, child], strength[falls, child] = 0, strength[falls, parent]
