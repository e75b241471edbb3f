"""A tag's threshold: how many images each would give it to, and the ones on either side."""

from dataclasses import dataclass, replace

import numpy as np

from fewtag.collection.modelling.predicting import Predictions, in_chunks
from fewtag.core.errors import InputError
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.index.items import ItemIndex
from fewtag.review.live.index.ladders import STEPS, Ladder, LadderBuilder
from fewtag.review.live.session import Session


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
    ladder = view.snapshot.ladders.get(tag)
    if not (ladder and ladder.serves(view.predictions.model, threshold, n)):
        ladder = _ladder(view.predictions, view.index, column, threshold, n)
    rows, chances = ladder.rows, ladder.probabilities
    (at,) = np.searchsorted(chances, [threshold]).tolist()
    given, *given_at_steps = ladder.given_at([threshold, *STEPS])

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
        given=given,
        steps=STEPS,
        given_at_steps=given_at_steps,
        above=cards(range(at, min(at + n, len(rows)))),
        below=cards(range(at - 1, max(at - 1 - n, -1), -1)),
    )


def _ladder(
    predictions: Predictions, index: ItemIndex, column: int, threshold: float, n: int
) -> Ladder:
    """For what the background has not foreseen. It scores every item."""
    builder = LadderBuilder(predictions.model, {column: [threshold]}, n)
    for rows in in_chunks(index.shuffled, len(predictions.model.tags)):
        chances, answers = predictions.probabilities(rows), predictions.labels.at(rows)
        builder.offer(rows, chances, answers, index.lines[rows])
    return builder.ladders[predictions.model.names[column]]
