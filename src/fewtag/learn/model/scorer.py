"""Scorers that are made of others: the default model, and a model under other tags."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from fewtag.core.errors import InputError
from fewtag.core.features import Features
from fewtag.learn.calibration import IDENTITY, Link
from fewtag.learn.model.layers.neighbours import NeighbourScorer
from fewtag.learn.model.layers.scorer import LayerScorer
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.patches.scorer import PatchScorer
from fewtag.learn.scorer import Arrays, Peak, Scorer, prefixed, under

DROPPED = -1
"""In place of a column, for a tag that is no longer in use."""


@dataclass(frozen=True)
class CombinedScorer(Scorer):
    """Gives link(intercepts + the sum over the experts of slopes * their log odds)."""

    kind: ClassVar[str] = "experts"

    experts: tuple[Scorer, ...]
    slopes: np.ndarray
    """(experts, m)."""
    intercepts: np.ndarray
    link: Link = IDENTITY

    @property
    def blocks(self) -> frozenset[str]:
        return frozenset().union(*(expert.blocks for expert in self.experts))

    def probabilities(self, features: Features) -> np.ndarray:
        if lacking := sorted(block for block in self.blocks if block not in features):
            raise InputError(f"this model looks at {' and '.join(lacking)}, and was given none")
        return self.link(self.sum_of([expert.log_odds(features) for expert in self.experts]))

    def sum_of(self, scores: list[np.ndarray]) -> np.ndarray:
        """The log odds before the link, from each expert's."""
        return sum(map(np.multiply, self.slopes, scores), self.intercepts)

    def evidence(
        self, features: Features, items: np.ndarray, tags: np.ndarray
    ) -> list[Peak | None]:
        """From the expert that counts most for the tag, among those that can say."""
        found = [expert.evidence(features, items, tags) for expert in self.experts]
        orders = np.argsort(-self.slopes[:, tags], axis=0, kind="stable").T.tolist()
        peaks = ((found[expert][pair] for expert in order) for pair, order in enumerate(orders))
        return [next(filter(None, its), None) for its in peaks]

    def expert(self, block: str) -> Scorer | None:
        return next((expert for expert in self.experts if block in expert.blocks), None)

    def to_arrays(self) -> Arrays:
        own = {"slopes": self.slopes, "intercepts": self.intercepts, "link": self.link.to_array()}
        arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in own.items()}
        for number, expert in enumerate(self.experts):
            arrays |= prefixed(f"{number}.{expert.kind}", expert.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        experts = (_part(under(str(number), arrays)) for number in range(len(arrays["slopes"])))
        link = Link.from_array(arrays["link"])
        return cls(tuple(experts), arrays["slopes"], arrays["intercepts"], link)


@dataclass(frozen=True)
class RetaggedScorer(Scorer):
    """A model's tags in other columns. Tags that share a column are merged: either one will do.

    A column that gets no tag has log odds of 0, so that it adds nothing to a sum.
    """

    kind: ClassVar[str] = "retagged"

    scorer: Scorer
    columns: np.ndarray
    """The new column of each of the scorer's tags, or `DROPPED`."""
    count: int

    @property
    def blocks(self) -> frozenset[str]:
        return self.scorer.blocks

    def probabilities(self, features: Features) -> np.ndarray:
        (kept,) = np.nonzero(self.columns != DROPPED)
        places, shape = (kept, self.columns[kept]), (len(self.columns), self.count)
        chances = np.minimum(self.scorer.probabilities(features), 1 - 1e-7)
        merged = -np.expm1(
            np.log1p(-chances) @ sparse.csr_array((np.ones(len(kept)), places), shape)
        )
        return np.where(np.isin(range(self.count), self.columns), merged, 0.5).astype(np.float32)

    def evidence(
        self, features: Features, items: np.ndarray, tags: np.ndarray
    ) -> list[Peak | None]:
        matches = tags[:, None] == self.columns
        found = self.scorer.evidence(features, items, matches.argmax(1))
        return [peak if known else None for peak, known in zip(found, matches.any(1), strict=True)]

    def to_arrays(self) -> Arrays:
        own = {"columns": np.append(self.columns, self.count).astype(np.int32)}
        return own | prefixed(f"0.{self.scorer.kind}", self.scorer.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(_part(under("0", arrays)), arrays["columns"][:-1], int(arrays["columns"][-1]))


KINDS: dict[str, type[Scorer]] = {
    each.kind: each
    for each in (
        LinearScorer,
        PatchScorer,
        LayerScorer,
        NeighbourScorer,
        CombinedScorer,
        RetaggedScorer,
    )
}


def _part(arrays: Arrays) -> Scorer:
    """The scorer whose kind is the prefix of all these arrays."""
    kind = next(iter(arrays)).partition(".")[0]
    return KINDS[kind].from_arrays(under(kind, arrays))
