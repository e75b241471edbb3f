"""For each tag, what each threshold on offer would do to a download.

The background's pass over the collection makes them, so that the slider scores nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fewtag.core.hierarchy import is_below
from fewtag.core.tags import ancestors
from fewtag.pipeline.model import Model

STEPS = [float(f"{step:.4g}") for step in expit(np.linspace(-6, 6, 121))]
"""The thresholds on offer. They are even in log odds, since a rare tag's lie near 0."""
EACH_SIDE = 12


@dataclass(eq=False)
class ThresholdCounts:
    model: Model
    column: int
    each_side: int
    thresholds: np.ndarray
    given: np.ndarray
    """At each threshold, the lines of a download that have the tag."""
    rows: np.ndarray
    probabilities: np.ndarray
    """Ascending: of the rows whose tag the threshold decides, `each_side` around each threshold."""

    def serves(self, model: Model, threshold: float, each_side: int) -> bool:
        """Whether it still holds for its model with these thresholds, and covers this one."""
        then, tag = self.model.thresholds, model.names[self.column]
        for column in np.flatnonzero(then != model.thresholds).tolist():
            other = model.names[column]
            if is_below(other, tag) or is_below(tag, other):
                return False
            was, now = (_is_ruled_out(one, column) for one in (self.model, model))
            if was != now and column != self.column:
                return False
        return each_side <= self.each_side and threshold in self.thresholds

    def given_at(self, thresholds: Sequence[float]) -> list[int]:
        return list(map(round, self.given[np.searchsorted(self.thresholds, thresholds)].tolist()))

    def add(self, rows: np.ndarray, probabilities: np.ndarray, lines: np.ndarray) -> None:
        """Take in more rows whose tag the threshold decides."""
        order = np.argsort(probabilities)
        below = np.searchsorted(probabilities[order], self.thresholds)
        self.given += lines.sum() - np.append(0, lines[order].cumsum())[below]
        rows = np.append(self.rows, rows[order])
        probabilities = np.append(self.probabilities, probabilities[order])
        order = np.argsort(probabilities, kind="stable")
        below = np.searchsorted(probabilities[order], self.thresholds)
        near = (below[:, None] + np.arange(-self.each_side, self.each_side)).ravel()
        kept = order[np.isin(np.arange(len(order)), near, kind="table")]
        self.rows, self.probabilities = rows[kept], probabilities[kept]


class ThresholdCounter:
    """Takes every row once. `extra` has, for each column to count, thresholds beyond `STEPS`."""

    def __init__(
        self, model: Model, extra: dict[int, Iterable[float]], each_side: int = EACH_SIDE
    ) -> None:
        self.by_tag: dict[str, ThresholdCounts] = {}
        together: dict[object, list[ThresholdCounts]] = {}
        for column, further in extra.items():
            name, thresholds = model.names[column], np.unique([*STEPS, *further])
            empty = np.zeros(len(thresholds)), np.empty(0, np.int32), np.empty(0, np.float32)
            self.by_tag[name] = ThresholdCounts(model, column, each_side, thresholds, *empty)
            # Tags of one depth do not affect each other, unless one is ruled out of its group.
            kind = name if _is_ruled_out(model, column) else len(ancestors(name))
            together.setdefault(kind, []).append(self.by_tag[name])
        self._extremes = [
            (batch, [_with_threshold(model, batch, value) for value in (0, np.inf)])
            for batch in together.values()
        ]

    def add(
        self, rows: np.ndarray, probabilities: np.ndarray, answers: np.ndarray, lines: np.ndarray
    ) -> None:
        for batch, models in self._extremes:
            can_have, must_have = (model.decide(probabilities, answers).T for model in models)
            for counts in batch:
                always = must_have[counts.column]
                is_open = can_have[counts.column] & ~always
                counts.given += lines[always].sum()
                counts.add(rows[is_open], probabilities[is_open, counts.column], lines[is_open])


def _is_ruled_out(model: Model, column: int) -> bool:
    return bool(model.thresholds[column] > 1) and column in model.groups.columns


def _with_threshold(model: Model, batch: list[ThresholdCounts], threshold: float) -> Model:
    thresholds = model.thresholds.copy()
    thresholds[[counts.column for counts in batch]] = threshold
    return replace(model, thresholds=thresholds)
