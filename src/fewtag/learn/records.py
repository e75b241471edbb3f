"""What the methods take and give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from fewtag.core.features import Features
from fewtag.core.records import Pointer
from fewtag.learn.scorer import Scorer

UNKNOWN = -1
Split = tuple[np.ndarray, np.ndarray]
"""Training rows and test rows."""


@dataclass(frozen=True)
class Evidence:
    """The n items that have answers, for m tags. n can be 0."""

    features: Features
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
    pointers: Mapping[tuple[int, int], Sequence[Pointer]] = field(default_factory=dict)
    """By row and tag of a yes, the areas where a person showed the tag."""

    @classmethod
    def plain(cls, features: Features, answers: np.ndarray, groups: np.ndarray) -> Self:
        """Labels of unknown origin, none of them partial."""
        no = np.zeros(len(answers), bool)
        return cls(features, answers, groups, no, no.copy(), no.copy())

    @cached_property
    def vectors(self) -> np.ndarray:
        """(n, d) float32."""
        return np.asarray(self.features.vectors, np.float32)

    @property
    def silent(self) -> np.ndarray:
        """(n, m): where a source of yeses alone says nothing."""
        return self.partial[:, None] & (self.answers == UNKNOWN)

    def for_tags(self, columns: np.ndarray) -> Self:
        place = {column: new for new, column in enumerate(columns.tolist())}
        pointers = {(row, place[tag]): x for (row, tag), x in self.pointers.items() if tag in place}
        return replace(self, answers=self.answers[:, columns], pointers=pointers)


class Fold(NamedTuple):
    rows: np.ndarray
    on_sample: np.ndarray
    """The probabilities of a sample of the collection, from the model that did not see `rows`."""


@dataclass(frozen=True)
class Fit:
    """A method's result."""

    scorer: Scorer
    held_out: np.ndarray | None
    """(n, m) probabilities of the labelled items, each from a model that did not see it."""
    settings: dict[str, float] = field(default_factory=dict)
    """The weights that the method chose."""
    on_sample: np.ndarray | None = None
    """The probabilities of the summary's sample, if the method has worked them out."""
    folds: tuple[Fold, ...] = ()
    names_fit: bool = True
    """False if some tags rest on their names alone, and names say little about these pictures."""

    def expected(self, sample: Features) -> np.ndarray:
        """The probabilities of the summary's sample, on which thresholds are chosen."""
        return self.scorer.probabilities(sample) if self.on_sample is None else self.on_sample


@dataclass(frozen=True)
class Interval:
    """An estimate from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class TagQuality:
    """How far one tag can be trusted. None means too few labels to say."""

    precision: Interval | None = None
    recall: Interval | None = None
    """Estimates for the collection."""
    has_skill: bool | None = None
    """Whether validation tells its yeses from its noes better than chance."""
    is_unproven: bool = False
    """It has had a fair test of skill, which showed neither that nor the lack of it."""
    agreed_precision: float | None = None
    agreed_recall: float | None = None
    """Cross-validated on its labels, however those were picked."""
    is_harsh: bool = False
    """Its labels are mostly hard cases that the model picked, or keywords, which leave tags out."""
    lacking: str = "more labels"
    """What would give it the figures that it has not even on its labels."""

    def in_words(self, rate: Literal["precision", "recall"]) -> str:
        if estimate := getattr(self, rate):
            return f"{estimate.value:.0%} ({estimate.low:.0%} to {estimate.high:.0%})"
        agreed = getattr(self, f"agreed_{rate}")
        return f"needs {self.lacking}" if agreed is None else f"{agreed:.0%} on your labels"


@dataclass(frozen=True)
class Quality:
    """Out-of-sample figures: an estimate for the collection, and the agreement with the labels."""

    micro_f1: Interval | None
    """The estimate."""
    basis: str
    """A sentence on what the estimate rests on, or on why there is none."""
    tags: list[TagQuality]
    agreement: float | None = None
    """The micro F1 on all the labels. It says nothing of images that are unlike those."""
    random_needed: int = 0
    """How many more labels of random images would give an estimate."""
    own_thresholds: dict[str, float] = field(default_factory=dict)
    """The thresholds that a person has set, at which the figures are counted."""
