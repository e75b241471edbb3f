"""A tag's threshold: how many images each would give it to, and the ones on either side."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import expit

from fewtag.collection.modelling.predicting import Predictions, in_chunks
from fewtag.core.errors import InputError
from fewtag.learn.records import UNKNOWN
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.session import Session

STEPS = [float(f"{step:.4g}") for step in expit(np.linspace(-6, 6, 121))]
"""The thresholds on offer. They are even in log odds, since a rare tag's lie near 0."""


@dataclass(frozen=True)
class Cut:
    threshold: float
    automatic: float
    given: int
    """Items that would have the tag, from people's yeses and from the tags below it too."""
    steps: list[float]
    given_at_steps: list[int]
    above: list[Card]
    below: list[Card]
    """The items on either side whose tag the threshold decides, nearest first."""


def cut(session: Session, tag: str, threshold: float | None, n: int) -> Cut:
    """What a threshold would do; by default the one in force. Nothing is changed."""
    view = session.view_for(tag)
    if not (view.fitted and view.predictions and view.has_guesses(tag)):
        reason = "the model is being fitted" if view.can_guess(tag) else "say yes to an image first"
        raise InputError(f"there are no guesses for '{tag}' yet: {reason}")
    column = view.predictions.labels.column(tag)
    if threshold is None:
        threshold = float(view.predictions.model.thresholds[column])
    rows, chances, most = _ascending(view.predictions, column)
    at, *at_steps = np.searchsorted(chances, [threshold, *STEPS]).tolist()

    def cards(places: range) -> list[Card]:
        table = view.index.table
        return [
            replace(card_at(table, rows[i]), probability=float(chances[i]), guess=i >= at)
            for i in places
        ]

    return Cut(
        threshold=threshold,
        automatic=float(view.fitted.model.thresholds[column]),
        given=most - at,
        steps=STEPS,
        given_at_steps=[most - place for place in at_steps],
        above=cards(range(at, min(at + n, len(rows)))),
        below=cards(range(at - 1, max(at - 1 - n, -1), -1)),
    )


@lru_cache(maxsize=1)
def _ascending(predictions: Predictions, column: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows that the threshold decides, their probabilities, and the count at a threshold of 0.

    It is cached, so that moving the slider scores nothing.
    """
    children, parts, most = predictions.model.hierarchy.children(column), [], 0
    for rows in in_chunks(np.arange(len(predictions.table.items)), len(predictions.model.tags)):
        chances, answers = predictions.probabilities(rows), predictions.labels.at(rows)
        through_child = predictions.decide(chances, answers)[:, children].any(axis=1)
        is_open = (answers[:, column] == UNKNOWN) & ~through_child
        parts.append((rows[is_open], chances[is_open, column]))
        most += int((answers[:, column] != 0).sum())
    rows, chances = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(chances, kind="stable")
    return rows[order], chances[order], most
