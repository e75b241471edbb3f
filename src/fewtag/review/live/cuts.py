"""A tag's threshold: how many images each would give it to, and the ones on either side."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import expit

from fewtag.collection.modelling.predicting import Predictions, in_chunks
from fewtag.core.errors import InputError
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.item_index import ItemIndex
from fewtag.review.live.session import Session

STEPS = [float(f"{step:.4g}") for step in expit(np.linspace(-6, 6, 121))]
"""The thresholds on offer. They are even in log odds, since a rare tag's lie near 0."""


@dataclass(frozen=True)
class Cut:
    threshold: float
    automatic: float
    given: int
    """The lines of a download that would have the tag, through people and the tags below it too."""
    steps: list[float]
    given_at_steps: list[int]
    above: list[Card]
    below: list[Card]
    """The items on either side whose tag the threshold decides, nearest first."""


def cut(session: Session, tag: str, threshold: float | None, n: int) -> Cut:
    """What a threshold would do to a download; by default the one in force. Nothing is changed."""
    view = session.validated_view()
    if not (view.fitted and view.predictions and view.has_guesses(tag)):
        raise InputError(f"there are no guesses for '{tag}' yet: say yes to an image first")
    column = view.predictions.labels.column(tag)
    if threshold is None:
        threshold = float(view.predictions.model.thresholds[column])
    rows, chances, given = _ascending(view.predictions, view.index, column)
    at, *at_steps = np.searchsorted(chances, [threshold, *STEPS]).tolist()

    def cards(places: range) -> list[Card]:
        table = view.index.table
        found = [
            replace(card_at(table, rows[i]), probability=float(chances[i]), guess=i >= at)
            for i in places
        ]
        return view.with_evidence(found, tag)

    return Cut(
        threshold=threshold,
        automatic=float(view.fitted.model.thresholds[column]),
        given=int(given[at]),
        steps=STEPS,
        given_at_steps=given[at_steps].tolist(),
        above=cards(range(at, min(at + n, len(rows)))),
        below=cards(range(at - 1, max(at - 1 - n, -1), -1)),
    )


@lru_cache(maxsize=1)
def _ascending(
    predictions: Predictions, index: ItemIndex, column: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that the threshold decides, their probabilities, and the count from each one on.

    It is cached, so that moving the slider scores nothing.
    """
    parts, most = [], 0
    lowest, highest = (_with_threshold(predictions, column, value) for value in (0, np.inf))
    for rows in in_chunks(np.arange(len(predictions.table.items)), len(predictions.model.tags)):
        chances, answers = predictions.probabilities(rows), predictions.labels.at(rows)
        can_have, must_have = (x.decide(chances, answers)[:, column] for x in (lowest, highest))
        is_open = can_have & ~must_have
        parts.append((rows[is_open], chances[is_open, column]))
        most += int(index.lines[rows[can_have]].sum())
    rows, chances = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(chances, kind="stable")
    return rows[order], chances[order], most - np.append(0, index.lines[rows[order]].cumsum())


def _with_threshold(predictions: Predictions, column: int, threshold: float) -> Predictions:
    thresholds = predictions.model.thresholds.copy()
    thresholds[column] = threshold
    return replace(predictions, model=replace(predictions.model, thresholds=thresholds))
