"""Images without regard to one tag: a varied few, search results, and one in detail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from fewtag.collection.modelling.searching import example_scores, text_scores
from fewtag.core.hierarchy import is_below
from fewtag.core.records import Item
from fewtag.learn.active.selection import pick_varied
from fewtag.learn.records import UNKNOWN
from fewtag.review.live.cards import Card, card_at, item_id, parse_id
from fewtag.review.live.item_index import ItemIndex, fold_path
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
        done = drawn_and_answered(view, query)
        rows = shuffled[: wanted + len(done)]
        rows = rows[~np.isin(rows, done)]
    elif by == "path":
        paths = dict(islice(_paths_matching(view.index, query).items(), wanted))
        rows = _without(view, np.array([*paths], int), skip)[:n]
        pairs = zip(_found(view, rows), rows.tolist(), strict=True)
        return [replace(one, card=replace(one.card, path=paths[row])) for one, row in pairs]
    elif by == "text":
        session.encoder.text_ready.wait()
        rows = np.argsort(-text_scores(session.workspace, table, query), kind="stable")
    elif summary is None:
        raise NotReadyError("the images are still being related to each other")
    else:
        example = table.vectors[view.index.row(parse_id(query))]
        rows = np.argsort(-example_scores(table, summary.space, example), kind="stable")
    return _found(view, _without(view, rows[:wanted], skip)[:n])


def matching_ids(session: Session, query: str) -> list[str]:
    """Every image that a search by path finds."""
    index = session.snapshot.index
    return [item_id(index.table.items[row]) for row in _paths_matching(index, query)]


def _paths_matching(index: ItemIndex, query: str) -> dict[int, str]:
    """By row, the path of its copy that fits best: the whole name, its start, or any part."""
    key, paths = fold_path(query).strip('"'), index.folded_paths

    def misfit(line: int) -> tuple[bool, ...]:
        path, name = f"/{paths[line]}", paths[line].rpartition("/")[2]
        is_whole = path.endswith(f"/{key}") or path.rpartition(".")[0].endswith(f"/{key}")
        is_as_typed = index.table.line_paths[line].endswith(query)
        return (
            not is_whole,
            not (is_whole and is_as_typed),
            not name.startswith(key),
            key not in name,
        )

    # A path pasted from a file manager starts above the folder.
    lines = [line for line, path in enumerate(paths) if key in path or key.endswith(f"/{path}")]
    found: dict[int, str] = {}
    for line in sorted(lines, key=misfit):
        found.setdefault(int(index.table.line_rows[line]), index.table.line_paths[line])
    return found


def yeses(session: Session, items: Sequence[Item]) -> list[list[str]]:
    """The tags that people gave each item."""
    view = session.view()
    return [found.yes for found in _found(view, np.array([*map(view.index.row, items)], int))]


def drawn_and_answered(view: View, parent: str = "") -> np.ndarray:
    """The rows that were drawn at random and have an answer for every tag, or all below one."""
    labels = view.labels
    asked = np.array([not parent or is_below(tag.name, parent) for tag in view.tags], bool)
    complete = (labels.values[:, asked] != UNKNOWN).all(axis=1)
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
