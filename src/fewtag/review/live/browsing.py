"""Images without regard to one tag: a varied few, search results, and one in detail."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewtag.collection.modelling.fitting import with_own_thresholds
from fewtag.collection.modelling.predicting import Predictions
from fewtag.collection.modelling.searching import example_scores, text_scores
from fewtag.core.records import Item
from fewtag.core.tags import tag_key
from fewtag.learn.active.selection import pick_varied
from fewtag.learn.records import UNKNOWN
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.session import NotReadyError, Session, View
from fewtag.review.live.shortlists import SAMPLE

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


def varied(session: Session, n: int, skip: Sequence[Item]) -> list[Found]:
    view = session.view()
    rows = _without(view, view.index.shuffled[: SAMPLE + len(skip)], skip)
    picked = pick_varied(view.index.table.vectors, rows, n, seed=session.workspace.options.seed)
    # Copies are never picked, but browsing must reach them in the end.
    return _found(view, np.concatenate([picked, rows[~np.isin(rows, picked)]])[:n])


def by_text(session: Session, text: str, n: int, skip: Sequence[Item]) -> list[Found]:
    view = session.view()
    session.encoder.text_ready.wait()
    return _best(view, text_scores(session.workspace, view.index.table, text), n, skip)


def by_example(session: Session, example: Item, n: int, skip: Sequence[Item]) -> list[Found]:
    view = session.view()
    table, summary = view.index.table, view.index.summary
    if summary is None:
        raise NotReadyError("the images are still being related to each other")
    vector = table.vectors[view.index.row(example)]
    return _best(view, example_scores(table, summary.space, vector), n, skip)


def by_path(session: Session, text: str, n: int, skip: Sequence[Item]) -> list[Found]:
    view = session.view()
    table, wanted = view.index.table, tag_key(text)
    lines = zip(table.line_paths, table.line_rows.tolist(), strict=True)
    rows = dict.fromkeys(row for path, row in lines if wanted in tag_key(path))
    return _found(view, _without(view, np.array(list(rows), int), skip)[:n])


def at_random(session: Session, n: int, skip: Sequence[Item]) -> list[Found]:
    """The next of a fixed random order. An image comes back when there is a new tag to answer."""
    view = session.view()
    done = drawn_and_answered(view)
    rows = view.index.shuffled[: n + len(done) + len(skip)]
    return _found(view, _without(view, rows[~np.isin(rows, done)], skip)[:n])


def yeses(session: Session, items: Sequence[Item]) -> list[list[str]]:
    """The tags that people gave each item."""
    view = session.view()
    return [found.yes for found in _found(view, np.array([*map(view.index.row, items)], int))]


def drawn_and_answered(view: View) -> np.ndarray:
    """The rows that were drawn at random and have an answer for every tag."""
    standing = view.standing
    complete = (standing.values != UNKNOWN).all(axis=1)
    return standing.rows[complete & standing.answers.random[standing.places]]


def detail(session: Session, item: Item) -> Detail:
    view = session.view()
    table, row = view.index.table, view.index.row(item)
    guesses: dict[str, tuple[float | None, bool]] = {}
    if model := view.snapshot.model:
        model = with_own_thresholds(session.workspace, model)
        chances = model.probabilities(table.vectors[[row]])
        given = Predictions(table, model, view.standing.answers).decide(chances)
        pairs = zip(chances[0].tolist(), given[0].tolist(), strict=True)
        guesses = dict(zip(model.names, pairs, strict=True))
    answers = view.standing.at(np.array([row]))[0].tolist()
    tags = [
        TagState(tag.name, *guesses.get(tag.name, (None, False)), None if a == UNKNOWN else a == 1)
        for tag, a in zip(view.tags, answers, strict=True)
    ]
    tags.sort(key=lambda tag: -(tag.probability or 0))
    file = table.files[row]
    size = file.width, file.height
    return Detail(card_at(table, row), size, file.taken_at, tags, _alike(view, row))


def _alike(view: View, row: int) -> list[Found]:
    standing, vectors, summary = view.standing, view.index.table.vectors, view.index.summary
    rows = standing.rows[(standing.values == 1).any(axis=1) & (standing.rows != row)]
    rows = rows[:_LABELLED_COMPARED]
    if summary is None or not len(rows):
        return []
    likeness = summary.space(vectors[rows]) @ summary.space(vectors[[row]])[0]
    return _found(view, rows[np.argsort(-likeness)[:NEIGHBOURS]])


def _best(view: View, scores: np.ndarray, n: int, skip: Sequence[Item]) -> list[Found]:
    rows = np.argsort(-scores, kind="stable")[: n + len(skip)]
    return _found(view, _without(view, rows, skip)[:n])


def _without(view: View, rows: np.ndarray, skip: Sequence[Item]) -> np.ndarray:
    return rows[~np.isin(rows, [view.index.row_of.get(item, -1) for item in skip])]


def _found(view: View, rows: np.ndarray) -> list[Found]:
    return [
        Found(card_at(view.index.table, row), [view.tags[c].name for c in np.flatnonzero(its == 1)])
        for row, its in zip(rows.tolist(), view.standing.at(rows), strict=True)
    ]
