"""Images without regard to one tag: a varied few, search results, and one in detail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fewtag.collection.modelling.searching import example_scores, text_scores
from fewtag.core.records import Item
from fewtag.core.tags import tag_key
from fewtag.learn.active.selection import pick_varied
from fewtag.learn.records import UNKNOWN
from fewtag.review.live.cards import Card, card_at, parse_id
from fewtag.review.live.session import NotReadyError, Session, View
from fewtag.review.live.shortlists import SAMPLE

By = Literal["varied", "random", "text", "example", "path"]
NEIGHBOURS = 6
_LABELLED_COMPARED = 20_000


@dataclass(frozen=True)
class Found:
    card: Card
    yes: list[str]
    """The tags that people gave it."""


@dataclass(frozen=True)
class TagState:
    name: str
    probability: float | None
    guess: bool
    answer: bool | None


@dataclass(frozen=True)
class Detail:
    card: Card
    size: tuple[int, int]
    """The whole photo's width and height."""
    taken_at: float | None
    tags: list[TagState]
    """Every tag, likeliest first."""
    alike: list[Found]
    """The images most like it that have a yes."""


def search(session: Session, by: By, query: str, n: int, skip: Sequence[Item]) -> list[Found]:
    """Up to n images, without those in `skip`."""
    view, wanted = session.view(), n + len(skip)
    table, shuffled, summary = view.index.table, view.index.shuffled, view.index.summary
    if by == "varied":
        rows = _without(view, shuffled[: SAMPLE + len(skip)], skip)
        picked = pick_varied(table.vectors, rows, n, seed=session.workspace.options.seed)
        # Copies are never picked, but browsing must reach them in the end.
        rows = np.concatenate([picked, rows[~np.isin(rows, picked)]])
    elif by == "random":
        # The order is fixed. An image comes back when there is a new tag to answer.
        done = drawn_and_answered(view)
        rows = shuffled[: wanted + len(done)]
        rows = rows[~np.isin(rows, done)]
    elif by == "path":
        lines, key = zip(table.line_paths, table.line_rows.tolist(), strict=True), tag_key(query)
        rows = np.array([*dict.fromkeys(row for path, row in lines if key in tag_key(path))], int)
    elif by == "text":
        session.encoder.text_ready.wait()
        rows = np.argsort(-text_scores(session.workspace, table, query), kind="stable")
    elif summary is None:
        raise NotReadyError("the images are still being related to each other")
    else:
        example = table.vectors[view.index.row(parse_id(query))]
        rows = np.argsort(-example_scores(table, summary.space, example), kind="stable")
    return _found(view, _without(view, rows[:wanted], skip)[:n])


def yeses(session: Session, items: Sequence[Item]) -> list[list[str]]:
    """The tags that people gave each item."""
    view = session.view()
    return [found.yes for found in _found(view, np.array([*map(view.index.row, items)], int))]


def drawn_and_answered(view: View) -> np.ndarray:
    """The rows that were drawn at random and have an answer for every tag."""
    labels = view.labels
    complete = (labels.values != UNKNOWN).all(axis=1)
    return labels.rows[complete & labels.answers.random[labels.places]]


def detail(session: Session, item: Item) -> Detail:
    view = session.view()
    table, row = view.index.table, view.index.row(item)
    guesses: dict[str, tuple[float | None, bool]] = {}
    if view.predictions:
        chances, given = (x[0].tolist() for x in view.predictions.guesses(np.array([row])))
        pairs = zip(chances, given, strict=True)
        guesses = dict(zip(view.predictions.model.names, pairs, strict=True))
    answers = view.labels.at(np.array([row]))[0].tolist()
    tags = [
        TagState(tag.name, *guesses.get(tag.name, (None, False)), None if a == UNKNOWN else a == 1)
        for tag, a in zip(view.tags, answers, strict=True)
    ]
    tags.sort(key=lambda tag: -(tag.probability or 0))
    file = table.files[row]
    size = file.width, file.height
    return Detail(card_at(table, row), size, file.taken_at, tags, _alike(view, row))


def _alike(view: View, row: int) -> list[Found]:
    labels, vectors, summary = view.labels, view.index.table.vectors, view.index.summary
    rows = labels.rows[(labels.values == 1).any(axis=1) & (labels.rows != row)]
    rows = rows[:_LABELLED_COMPARED]
    if summary is None or not len(rows):
        return []
    likeness = summary.space(vectors[rows]) @ summary.space(vectors[[row]])[0]
    return _found(view, rows[np.argsort(-likeness)[:NEIGHBOURS]])


def _without(view: View, rows: np.ndarray, skip: Sequence[Item]) -> np.ndarray:
    return rows[~np.isin(rows, view.index.rows(skip))]


def _found(view: View, rows: np.ndarray) -> list[Found]:
    return [
        Found(card_at(view.index.table, row), [view.tags[c].name for c in np.flatnonzero(its == 1)])
        for row, its in zip(rows.tolist(), view.labels.at(rows), strict=True)
    ]
