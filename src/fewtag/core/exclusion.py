"""The rules of groups: tags that exclude each other, so that an item has at most one of them.

A group is the children of one parent, or the tags at the top. Its probabilities sum to 1, its
likeliest tag is given, and a yes to one tag is a no to the rest. A group that lies below a tag of
another shares out that tag's probability, and is decided only where that tag is given.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from fewtag.core.hierarchy import Hierarchy
from fewtag.core.tags import ancestors, tag_key

TOP = ""
"""Stands for the parent of the tags that have none."""
_TINY = 1e-30


class TagGroup(NamedTuple):
    """Tags of which an item has at most one."""

    parent: str
    """The tag above them, or `TOP`."""
    columns: list[int]
    allows_none: bool = False
    """Whether "none of them" is a class too. It has the probability that the tags leave over."""


class _Placed(NamedTuple):
    """A group, and the columns around it."""

    group: TagGroup
    parent: int | None
    nested: bool
    below: list[int]
    owners: list[int]
    """For each column `below` the group's tags, the place in the group of the one above it."""


def _lines(tags: Sequence[str]) -> list[list[str]]:
    """The keys of the tags above each one."""
    return [ancestors(tag_key(tag)) for tag in tags]


class TagGroups:
    """The rules for (items, tags) matrices whose columns are these tags."""

    def __init__(self, tags: Sequence[str] = (), groups: Iterable[TagGroup] = ()) -> None:
        self._tags, self._placed = tags, list[_Placed]()
        self._hierarchy = Hierarchy(tags)
        lines, inside = _lines(tags), set[int]()
        column_of = {tag_key(tag): column for column, tag in enumerate(tags)}
        for group in sorted(groups, key=lambda group: len(lines[group.columns[0]])):
            places = {tag_key(tags[column]): place for place, column in enumerate(group.columns)}
            depth = len(lines[group.columns[0]])
            owners = {
                column: places[line[depth]]
                for column, line in enumerate(lines)
                if len(line) > depth and line[depth] in places
            }
            parent = column_of.get(tag_key(group.parent))
            self._placed.append(
                _Placed(group, parent, parent in inside, list(owners), list(owners.values()))
            )
            inside.update(group.columns, owners)

    @classmethod
    def under(cls, tags: Sequence[str], parents: Iterable[str]) -> Self:
        """A group of the children of each parent that has some."""
        children: dict[str, list[int]] = {}
        for column, line in enumerate(_lines(tags)):
            children.setdefault(line[-1] if line else TOP, []).append(column)
        found = (name for name in dict.fromkeys(parents) if tag_key(name) in children)
        return cls(tags, [TagGroup(name, children[tag_key(name)]) for name in found])

    @classmethod
    def one(cls, classes: int) -> Self:
        """All of so many unnamed classes."""
        return cls.under(list(map(str, range(classes))), [TOP])

    def __len__(self) -> int:
        return len(self._placed)

    def __iter__(self) -> Iterator[TagGroup]:
        return (placed.group for placed in self._placed)

    @property
    def columns(self) -> list[int]:
        """The tags that are in a group."""
        return [column for group in self for column in group.columns]

    def by_parent(self) -> dict[str, list[str]]:
        """The names of each group's tags."""
        return {group.parent: [self._tags[column] for column in group.columns] for group in self}

    def fitted_to(self, answers: np.ndarray) -> Self:
        """These groups, with "none of them" as a class where an item's answers say so."""
        groups = []
        for group, parent, nested, *_ in self._placed:
            has_none = (answers[:, group.columns] == 0).all(1)
            if nested:
                has_none &= answers[:, parent] == 1
            groups.append(group._replace(allows_none=bool(has_none.any())))
        return type(self)(self._tags, groups)

    def normalise(self, probabilities: np.ndarray) -> np.ndarray:
        """Scale each group's probabilities, and those below them, in place."""
        if self._placed:
            self._hierarchy.raise_parents(probabilities)
        for group, parent, nested, below, owners in self._placed:
            whole = probabilities[:, parent, None] if nested else 1
            own = probabilities[:, group.columns] + np.float64(_TINY)
            factor = whole / own.sum(1, keepdims=True)
            shares = own * (np.minimum(factor, 1) if group.allows_none else factor)
            probabilities[:, group.columns] = shares
            probabilities[:, below] *= (shares / own)[:, owners]
            if parent is not None and not nested:
                probabilities[:, parent] = np.maximum(probabilities[:, parent], shares.sum(1))
        return probabilities

    def decide(
        self, probabilities: np.ndarray, thresholds: np.ndarray, answers: np.ndarray | None = None
    ) -> np.ndarray:
        """Which tags are given, from normalised probabilities. People's answers come first.

        A tag must reach its threshold and, in a group, be the likeliest that is not ruled out by a
        no or by a threshold above 1.
        """
        if answers is None:
            answers = np.broadcast_to(np.int8(-1), probabilities.shape)
        given = np.where(answers < 0, probabilities >= thresholds, answers == 1)
        rows = np.arange(len(given))
        for group, parent, nested, below, owners in self._placed:
            own, said = probabilities[:, group.columns], answers[:, group.columns]
            yes, ruled_out = said == 1, (said == 0) | (thresholds[..., group.columns] > 1)
            best = np.select([yes, ruled_out], [own + np.float64(2), -1], own).argmax(1)
            stands = given[:, group.columns][rows, best]
            if group.allows_none:
                left = (probabilities[:, parent] if nested else 1) - own.sum(1)
                stands &= yes[rows, best] | (own[rows, best] >= left)
            if nested:
                stands &= given[:, parent]
            chosen = (best[:, None] == np.arange(len(group.columns))) & stands[:, None]
            given[:, group.columns] = chosen
            given[:, below] &= chosen[:, owners]
        return given

    def propagate_answers(self, values: np.ndarray, strength: np.ndarray) -> None:
        """Apply the rules of nested tags, then make each group's strongest yes a no to the rest.

        Works in place. Equal yeses all stay. A yes below the winning tag falls too if it is weaker
        than the yes to another tag of the group, which corrected it.
        """
        self._hierarchy.propagate_answers(values, strength)
        for group, _, _, below, owners in self._placed:
            if len(group.columns) == 1:
                continue
            of_yeses = np.where(values[:, group.columns] == 1, strength[:, group.columns], -1)
            second, first = np.hsplit(np.partition(of_yeses, -2, axis=1)[:, -2:], 2)
            rival = np.where(of_yeses == first, second, first)
            columns, rival = [*group.columns, *below], np.hstack([rival, rival[:, owners]])
            own, said = values[:, columns], strength[:, columns]
            falls = (own == 1) & (said < rival)
            falls[:, : len(group.columns)] |= (of_yeses < first) & (values[:, group.columns] < 0)
            values[:, columns] = np.where(falls, 0, own)
            strength[:, columns] = np.where(falls, rival, said)
        if self._placed:
            self._hierarchy.pass_noes_down(values, strength)


NO_GROUPS = TagGroups()
