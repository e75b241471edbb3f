"""Images without regard to one tag: a varied few, search results, and one in detail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Literal

import numpy as np

from fewtag.collection.modelling.searching import example_scores, patch_scores, text_scores
from fewtag.collection.outputs.evidence import Spot, spots, spots_like
from fewtag.core.hierarchy import is_below
from fewtag.core.patches import Area
from fewtag.core.records import Item, Pointer
from fewtag.learn.active.selection import pick_varied
from fewtag.learn.records import UNKNOWN
from fewtag.review.live.cards import Card, card_at, item_id, parse_area, parse_id
from fewtag.review.live.item_index import ItemIndex, fold_path
from fewtag.review.live.session import NotReadyError, Session, View
from fewtag.review.live.shortlists import SAMPLE

By = Literal["varied", "random", "text", "example", "path", "patch"]
NEIGHBOURS = 6
_LABELLED_COMPARED = 20_000
_LOCATED = 40
"""So many of an image's likeliest tags come with their evidence, besides those that it has."""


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
    elif by == "patch":
        id, _, corners = query.partition(":")
        row, area = view.index.row(parse_id(id)), parse_area(corners)
        rows = _without(view, _like_patch(view.index, row, area)[:wanted], skip)[:n]
        located = zip(_found(view, rows), spots_like(table, summary, row, area, rows), strict=True)
        return [replace(one, card=replace(one.card, **spot._asdict())) for one, spot in located]
    else:
        example = table.vectors[view.index.row(parse_id(query))]
        rows = np.argsort(-example_scores(table, summary.space, example), kind="stable")
    return _found(view, _without(view, rows[:wanted], skip)[:n])


@lru_cache(maxsize=1)
def _like_patch(index: ItemIndex, row: int, area: Area) -> np.ndarray:
    """Cached, so that each further page of results reads no patches."""
    assert index.summary is not None
    return np.argsort(-patch_scores(index.table, index.summary, row, area), kind="stable")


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
        probability, guess, spot = guesses.get(tag.name, (None, False, Spot()))
        pointed = pointers.get((item, tag.id)) if answer == 1 else None
        said = None if answer == UNKNOWN else answer == 1
        tags.append(
            TagState(tag.name, probability, guess, said, *spot, pointed[0] if pointed else None)
        )
    tags.sort(key=lambda tag: -(tag.probability or 0))
    file = table.files[row]
    size = file.width, file.height
    return Detail(
        card_at(table, row), size, file.taken_at, table.frame_times(row), tags, _alike(view, row)
    )


def _guesses(view: View, row: int, wanted: str) -> dict[str, tuple[float, bool, Spot]]:
    if not (predictions := view.predictions):
        return {}
    names, rows = predictions.model.names, np.array([row])
    chances, given = (x[0] for x in predictions.guesses(rows))
    is_located = given | (predictions.labels.at(rows)[0] == 1) | [x == wanted for x in names]
    is_located[np.argsort(-chances)[:_LOCATED]] = True
    columns = np.flatnonzero(is_located)
    found = dict(zip(columns.tolist(), spots(predictions, row, columns), strict=True))
    states = zip(names, chances.tolist(), given.tolist(), strict=True)
    return {
        name: (chance, guess, found.get(c, Spot()))
        for c, (name, chance, guess) in enumerate(states)
    }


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
