"""Images without regard to one tag: what people gave them, and one in detail."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewtag.core.hierarchy import is_below
from fewtag.core.records import Area, Item, Pointer
from fewtag.learn.records import UNKNOWN
from fewtag.pipeline.evidence import Spot, spots
from fewtag.review.live.cards import Card, card_at
from fewtag.review.live.session import Session, View
from fewtag.store.times import TimeStore

NEIGHBOURS = 6
_LABELLED_COMPARED = 20_000
_NEAREST = 500
"""So many of those, the nearest by their vectors, are compared in full, which reads the cache."""
_LOCATED = 40
"""So many of an image's likeliest tags come with their evidence, besides those that it has."""


@dataclass(frozen=True)
class Found:
    card: Card
    yes: list[str]
    """The tags that people gave it."""


@dataclass(frozen=True)
class TagState:
    id: int
    name: str
    probability: float | None
    guess: bool
    unsure: bool
    answer: bool | None
    where: Area | None
    when: float | None
    """The model's evidence, and its second in a clip."""
    pointer: Pointer | None
    """Where a person has shown it."""


@dataclass(frozen=True)
class Detail:
    card: Card
    size: tuple[int, int]
    """The whole photo's width and height."""
    taken_at: float | None
    frames: list[float]
    """The seconds of the frames of a clip that the model has seen."""
    tags: list[TagState]
    """Every tag, likeliest first."""
    alike: list[Found]
    """The images most like it that have a yes."""


def answered(session: Session, items: Sequence[Item], value: int) -> list[list[str]]:
    """For each item, the tags that have this answer. One whose file has gone has none."""
    view = session.view()
    rows, row_of = view.index.rows(items), view.index.table.row_of
    found = dict(zip(rows.tolist(), _tags_saying(view, rows, value), strict=True))
    return [found.get(row_of.get(item, -1), []) for item in items]


def _tags_saying(view: View, rows: np.ndarray, value: int) -> list[list[str]]:
    return [[view.tags[c].name for c in np.flatnonzero(x == value)] for x in view.labels.at(rows)]


def drawn_and_answered(view: View, parent: str = "") -> np.ndarray:
    """The rows that were drawn at random and have an answer for every tag, or all below one."""
    labels = view.labels
    asked = np.array([not parent or is_below(tag.name, parent) for tag in view.tags], bool)
    complete = (labels.values[:, asked] != UNKNOWN).all(axis=1)
    return labels.rows[complete & labels.answers.random[labels.places]]


def detail(session: Session, item: Item, wanted: str = "") -> Detail:
    """The tag that is `wanted` comes with its evidence, however unlikely it is."""
    view = session.view()
    table, row = view.index.table, view.index.row(item)
    answers, pointers = (
        view.labels.at(np.array([row]))[0].tolist(),
        session.workspace.log.pointers(),
    )
    guesses, tags = _guesses(view, row, wanted), []
    for tag, answer in zip(view.tags, answers, strict=True):
        probability, guess, unsure, spot = guesses.get(tag.name, (None, False, False, Spot()))
        pointed = pointers.get((item, tag.id)) if answer == 1 else None
        said = None if answer == UNKNOWN else answer == 1
        tags.append(
            TagState(
                tag.id,
                tag.name,
                probability,
                guess,
                unsure,
                said,
                *spot,
                pointed[0] if pointed else None,
            )
        )
    tags.sort(key=lambda tag: -(tag.probability or 0))
    file = table.files[row]
    size = file.width, file.height
    clock = TimeStore(session.workspace.database).local_clock(file.path)
    return Detail(card_at(table, row), size, clock, table.frame_times(row), tags, _alike(view, row))


def _guesses(view: View, row: int, wanted: str) -> dict[str, tuple[float, bool, bool, Spot]]:
    if not (predictions := view.predictions):
        return {}
    names, rows = predictions.model.names, np.array([row])
    chances, given = (x[0] for x in predictions.guesses(rows))
    is_located = given | (predictions.labels.at(rows)[0] == 1) | [x == wanted for x in names]
    is_located[np.argsort(-chances)[:_LOCATED]] = True
    columns = np.flatnonzero(is_located)
    found = dict(zip(columns.tolist(), spots(predictions, row, columns), strict=True))
    unsure = predictions.model.unsure(chances[None], predictions.labels.at(rows))[0]
    states = zip(names, chances.tolist(), given.tolist(), unsure.tolist(), strict=True)
    return {
        name: (chance, guess, doubt, found.get(c, Spot()))
        for c, (name, chance, guess, doubt) in enumerate(states)
    }


def _alike(view: View, row: int) -> list[Found]:
    labels, vectors, summary = view.labels, view.index.table.vectors, view.index.summary
    rows = labels.rows[(labels.values == 1).any(axis=1) & (labels.rows != row)]
    rows = rows[:_LABELLED_COMPARED]
    if summary is None or not len(rows):
        return []
    space = summary.vectors.space
    rows = np.sort(rows[np.argsort(-(space(vectors[rows]) @ space(vectors[[row]])[0]))[:_NEAREST]])
    likeness = view.index.points[rows] @ view.index.points[np.array([row])][0]
    return found_at(view, rows[np.argsort(-likeness)[:NEIGHBOURS]])


def found_at(view: View, rows: np.ndarray) -> list[Found]:
    cards = (card_at(view.index.table, row) for row in rows.tolist())
    return list(map(Found, cards, _tags_saying(view, rows, 1)))
