"""What the methods take and give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self

import numpy as np

from fewtag.core.patches import PatchSource
from fewtag.core.records import Pointer

UNKNOWN = -1


@dataclass(frozen=True)
class Evidence:
    """The n items that have answers, for m tags. n can be 0."""

    vectors: np.ndarray
    """(n, d) float32, as the encoder gave them."""
    answers: np.ndarray
    """(n, m) int8: 1, 0 or UNKNOWN."""
    groups: np.ndarray
    """(n,) integers, equal for copies and bursts, which stay on one side of every fold."""
    random: np.ndarray
    """(n,) booleans: known to have been drawn at random."""
    chosen: np.ndarray
    """(n,) booleans: known to have been picked by the model, and so a biased sample."""
    partial: np.ndarray
    """(n,) booleans: from a source of yeses alone, so that an unknown is more often a no."""
    patches: PatchSource | None = None
    pointers: Mapping[tuple[int, int], Sequence[Pointer]] = field(default_factory=dict)
    """By row and tag of a yes, the areas where a person showed the tag."""

    @classmethod
    def plain(cls, vectors: np.ndarray, answers: np.ndarray, groups: np.ndarray) -> Self:
        """Labels of unknown origin, none of them partial."""
        no = np.zeros(len(vectors), bool)
        return cls(vectors, answers, groups, no, no.copy(), no.copy())


class Scorer(Protocol):
    """A fitted model. It holds all that it needs: a row's scores depend on no other row."""

    kind: ClassVar[str]

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """(n, d) encoder vectors of any float type to (n, m) float32 probabilities."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Numeric arrays from which `from_arrays` builds an equal model."""

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self: ...


@dataclass(frozen=True)
class Fit:
    """A method's result."""

    scorer: Scorer
    held_out: np.ndarray | None
    """(n, m) probabilities of the labelled items, each from a model that did not see it."""
    settings: dict[str, float] = field(default_factory=dict)
    """The weights that the method chose."""
    folds: tuple[tuple[np.ndarray, Scorer], ...] = ()
    """If the method keeps them: the rows of each fold, and the model that did not see those."""


@dataclass(frozen=True)
class Interval:
    """An estimate from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class TagQuality:
    """How far one tag can be trusted. None means too few labels to say."""

    precision: Interval | None
    recall: Interval | None
    has_skill: bool | None
    """Whether validation tells its yeses from its noes better than chance."""


@dataclass(frozen=True)
class Quality:
    """Out-of-sample estimates. `basis` is a sentence on what they rest on, or why there is none."""

    micro_f1: Interval | None
    basis: str
    tags: list[TagQuality]
