"""A tag's threshold: how many images each would give it to, and the ones on either side."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import expit

from fewtag.core.errors import InputError
from fewtag.learn.records import UNKNOWN
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.item_index import ItemIndex
from fewtag.review.live.predictors import Predictor
from fewtag.review.live.session import Session
from fewtag.review.live.shortlists import in_chunks

STEPS = [float(f"{step:.4g}") for step in expit(np.linspace(-6, 6, 121))]
"""The thresholds on offer. They are even in log odds, since a rare tag's lie near 0."""


@dataclass(frozen=True)
class Cut:
    threshold: float
    automatic: float
    given: int
    """Items that would have the tag, people's yeses included."""
    steps: list[float]
    given_at_steps: list[int]
    above: list[Card]
    below: list[Card]
    """The unanswered items on either side, nearest first."""


def cut(session: Session, tag: str, threshold: float | None, n: int) -> Cut:
    """What a threshold would do; by default the one in force. Nothing is changed."""
    view = session.view()
    column = view.standing.column(tag)
    if (predictor := session.predictor(view, column)) is None:
        raise InputError(f"there are no guesses for '{tag}' yet: say yes to an image first")
    choices = (threshold, view.tags[column].threshold, predictor.threshold)
    threshold = next(choice for choice in choices if choice is not None)
    rows, chances = _ascending(view.index, predictor)
    is_open = view.standing.at(rows, column) == UNKNOWN
    rows, chances = rows[is_open], chances[is_open]
    at, *at_steps = np.searchsorted(chances, [threshold, *STEPS]).tolist()
    most = len(rows) + len(view.standing.saying(column, 1))

    def cards(places: range) -> list[Card]:
        table = view.index.table
        return [
            replace(card_at(table, rows[i]), probability=float(chances[i]), guess=i >= at)
            for i in places
        ]

    return Cut(
        threshold=threshold,
        automatic=predictor.threshold,
        given=most - at,
        steps=STEPS,
        given_at_steps=[most - place for place in at_steps],
        above=cards(range(at, min(at + n, len(rows)))),
        below=cards(range(at - 1, max(at - 1 - n, -1), -1)),
    )


@lru_cache(maxsize=1)
def _ascending(index: ItemIndex, predictor: Predictor) -> tuple[np.ndarray, np.ndarray]:
    """Every row and its probability, kept while a slider moves."""
    vectors = index.table.vectors
    chunks = in_chunks(np.arange(len(vectors)), 1)
    chances = np.concatenate([predictor.score(vectors[rows]) for rows in chunks])
    order = np.argsort(chances, kind="stable")
    return order, chances[order]
