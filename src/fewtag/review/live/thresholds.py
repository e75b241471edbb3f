"""A tag's threshold: how many images each would give it to, and the ones on either side."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fewtag.core.errors import InputError
from fewtag.pipeline.predicting import Predictions, in_chunks
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.grids import shortlist_for
from fewtag.review.live.index.threshold_counts import STEPS, ThresholdCounter, ThresholdCounts
from fewtag.review.live.session import NotReadyError, Session, View

SAMPLE = 2000
"""An estimate draws on so many random rows. A fit has already scored their patches."""


@dataclass(frozen=True)
class ThresholdPreview:
    threshold: float
    automatic: float
    given: int
    """The lines of a download that would have the tag, through people and the tags below it too."""
    steps: list[float]
    given_at_steps: list[int]
    above: list[Card]
    below: list[Card]
    """The items on either side whose tag the threshold decides, nearest first."""
    exact: bool
    """Otherwise all this is an estimate: from a model that is not final, or from a sample."""


def preview(session: Session, tag: str, threshold: float | None, n: int) -> ThresholdPreview:
    """What a threshold would do to a download; by default the one in force. Nothing is changed.

    The work is bounded: what the background has not finished is estimated.
    """
    view = session.view_for(tag)
    if not (view.fitted and view.predictions and view.has_guesses(tag)):
        if view.can_guess(tag):
            raise NotReadyError(f"the model is still learning '{tag}'")
        raise InputError(f"there are no guesses for '{tag}' yet: say yes to an image first")
    predictions, index, exact = view.predictions, view.index, view.is_validated
    column = predictions.labels.column(tag)
    in_force = float(predictions.model.thresholds[column])
    threshold = in_force if threshold is None else threshold
    counts = (
        view.snapshot.threshold_counts.get(tag) if view.fitted is view.snapshot.fitted else None
    )
    if not (counts and counts.serves(predictions.model, threshold, n)):
        # One estimate serves the whole slider.
        centre = in_force if threshold in STEPS else threshold
        counts, exact = _estimate(view, predictions, tag, centre, n), False
    if not exact:
        session.fitter.hurry.set()
    rows, chances = counts.rows, counts.probabilities
    (at,) = np.searchsorted(chances, [threshold]).tolist()
    given, *given_at_steps = counts.given_at([threshold, *STEPS])

    def cards(places: range) -> list[Card]:
        found = [
            replace(card_at(index.table, rows[i]), probability=float(chances[i]), guess=i >= at)
            for i in places
        ]
        return view.with_evidence(found, tag)

    return ThresholdPreview(
        threshold=threshold,
        automatic=float(view.fitted.model.thresholds[column]),
        given=given,
        steps=STEPS,
        given_at_steps=given_at_steps,
        above=cards(range(at, min(at + n, len(rows)))),
        below=cards(range(at - 1, max(at - 1 - n, -1), -1)),
        exact=exact,
    )


@lru_cache(maxsize=1)
def _estimate(
    view: View, predictions: Predictions, tag: str, threshold: float, n: int
) -> ThresholdCounts:
    """The answered rows and the tag's shortlist are counted. A sample stands for all the others."""
    lines, yes = view.index.lines, view.labels.saying(tag, 1)
    answered = np.append(yes, view.labels.saying(tag, 0))
    counted = np.setdiff1d(shortlist_for(view, predictions, tag).rows, answered)
    # The table's order is random.
    sample = np.setdiff1d(np.arange(min(len(lines), SAMPLE)), np.append(counted, answered))
    others = lines.sum() - lines[counted].sum() - lines[answered].sum()
    weights = lines.astype(float)
    weights[sample] *= others / max(lines[sample].sum(), 1)
    column, rows = predictions.labels.column(tag), np.append(counted, sample)
    counter = ThresholdCounter(predictions.model, {column: [threshold]}, n)
    for part in in_chunks(rows, len(predictions.model.tags)):
        counter.add(
            part, predictions.probabilities(part), predictions.labels.at(part), weights[part]
        )
    counts = counter.by_tag[tag]
    counts.given += lines[yes].sum()
    return counts
