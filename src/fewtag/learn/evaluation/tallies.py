"""Given tags beside a known truth, counted with 95% intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fewtag.learn.evaluation.intervals import SampleDesign
from fewtag.learn.evaluation.metrics import Measures
from fewtag.learn.evaluation.ranking import average_precisions
from fewtag.learn.records import UNKNOWN, Interval


class Rates(NamedTuple):
    """None where there is nothing to divide by."""

    precision: Interval | None
    recall: Interval | None
    f1: Interval | None


@dataclass(frozen=True)
class Tally:
    """Some items, over all their tags."""

    items: int
    rates: Rates
    untagged: int
    """Items that were given no tag."""
    untagged_with_something: int
    untagged_share: Interval | None
    """The share of the untagged items that truly have a tag."""


@dataclass(frozen=True)
class Comparison:
    """(n, m) truth of 1, 0 or UNKNOWN, probabilities and given tags; and (n,) groups of copies."""

    truth: np.ndarray
    probabilities: np.ndarray
    given: np.ndarray
    groups: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        parts = self.truth, self.probabilities, self.given, self.groups
        return type(self)(*(part[rows] for part in parts))

    def rates(self, columns: list[int] | slice = slice(None)) -> Rates:
        truth = self.truth[:, columns]
        yes, given = truth == 1, self.given[:, columns] & (truth != UNKNOWN)
        hits = (yes & given).sum(axis=1)
        return Rates(
            self._design.share(hits, given.sum(axis=1)),
            self._design.share(hits, yes.sum(axis=1)),
            self._design.f1(hits, (yes ^ given).sum(axis=1)),
        )

    def tally(self) -> Tally:
        untagged = self.given.sum(axis=1) == 0
        missed = untagged & (self.truth == 1).any(axis=1)
        counts = int(untagged.sum()), int(missed.sum())
        return Tally(len(self.truth), self.rates(), *counts, self._design.share(missed, untagged))

    def intervals(self, measures: Measures) -> dict[str, Interval]:
        """For the three main `measures`, which must count every tag."""
        yes, given = self.truth == 1, self.given & (self.truth != UNKNOWN)
        seen, used = yes.any(axis=0), (yes | given).any(axis=0)
        precisions = np.array([tag.average_precision or 0 for tag in measures.tags])
        f1s = np.array([tag.f1 or 0 for tag in measures.tags])

        # A tag that loses all its items keeps its figure, so that every mean is over the same tags.
        def mean_precision(rows: np.ndarray) -> float:
            found = average_precisions(self.truth[rows], self.probabilities[rows])
            return float(np.where(yes[rows].any(axis=0), found, precisions)[seen].mean())

        def macro_f1(rows: np.ndarray) -> float:
            totals = yes[rows].sum(axis=0) + given[rows].sum(axis=0)
            found = 2 * (yes[rows] & given[rows]).sum(axis=0) / np.maximum(totals, 1)
            return float(np.where(totals, found, f1s)[used].mean())

        micro_f1 = self.rates().f1
        assert micro_f1 is not None
        return {
            "map": self._design.jackknife(measures.map, mean_precision, yes.sum(axis=1)),
            "macro_f1": self._design.jackknife(measures.macro_f1, macro_f1, yes.sum(axis=1)),
            "micro_f1": micro_f1,
        }

    @cached_property
    def _design(self) -> SampleDesign:
        return SampleDesign(self.groups)
