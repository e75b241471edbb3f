"""Finding images: a varied few, random ones, by path, and ranked by text, example or patch."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from typing import Literal

import numpy as np

from fewtag.core.records import Item
from fewtag.learn.active.best_first import BestFirstScan
from fewtag.learn.active.selection import pick_varied
from fewtag.pipeline.evidence import Spot, spots_along
from fewtag.pipeline.searching import example_query, patch_query, text_query
from fewtag.project.workspace import Workspace
from fewtag.review.live.browsing import Found, drawn_and_answered, found_at
from fewtag.review.live.cards import item_id, parse_area, parse_id, parse_time
from fewtag.review.live.decisions import unsure_rows
from fewtag.review.live.index.items import ItemIndex
from fewtag.review.live.index.shortlists import SAMPLE
from fewtag.review.live.session import NotReadyError, Session, View
from fewtag.review.live.unusual import most_unusual

RankedBy = Literal["text", "example", "patch"]
By = Literal["varied", "random", "unsure", "unusual", "path"]
_SEARCHES_KEPT = 4


@dataclass(frozen=True)
class Ranking:
    found: list[Found]
    searched: int
    total: int
    """`found` are the best of the items searched so far, out of so many."""


@dataclass(frozen=True)
class _Search:
    scan: BestFirstScan
    direction: np.ndarray | None
    lock: threading.Lock = field(default_factory=threading.Lock)
    spots: dict[int, Spot] = field(default_factory=dict)
    """By row, for those shown so far. Most of them are shown again after each step."""


def search(session: Session, by: By, query: str, n: int, skip: Sequence[Item]) -> list[Found]:
    """Up to n images, without those in `skip`."""
    if by == "unusual":
        return most_unusual(session, n, skip)
    view, wanted = session.view(), n + len(skip)
    shuffled = view.index.shuffled
    if by == "varied":
        rows = _without(view, shuffled[: SAMPLE + len(skip)], skip)
        picked = pick_varied(view.index.points, rows, n, seed=session.workspace.options.seed)
        # Copies are never picked, but browsing must reach them in the end.
        rows = np.concatenate([picked, rows[~np.isin(rows, picked)]])
    elif by == "random":
        # The order is fixed. An image comes back when there is a new tag to answer.
        done = drawn_and_answered(view, query)
        rows = shuffled[: wanted + len(done)]
        rows = rows[~np.isin(rows, done)]
    elif by == "unsure":
        rows = unsure_rows(view, wanted)
    else:
        paths = dict(islice(_paths_matching(view.index, query), wanted))
        rows = _without(view, np.array([*paths], int), skip)[:n]
        pairs = zip(found_at(view, rows), rows.tolist(), strict=True)
        return [replace(one, card=replace(one.card, path=paths[row])) for one, row in pairs]
    return found_at(view, _without(view, rows[:wanted], skip)[:n])


def rank(session: Session, by: RankedBy, query: str, n: int, skip: Sequence[Item]) -> Ranking:
    """Take a search one step further, and give its best images so far.

    A step costs the same in a collection of any size, and a search that is left costs nothing more.
    """
    view = session.view()
    index, table, summary = view.index, view.index.table, view.index.summary
    if by == "text":
        session.encoder.text_ready.wait()
    begun = _searches(session.workspace, index)(by, query)
    before = len(begun.scan.rows)
    with begun.lock:
        # Someone who scrolls while a step is under way waits for that one alone.
        if len(begun.scan.rows) == before:
            begun.scan.step()
        best, searched = begun.scan.best(n + len(skip)), len(begun.scan.rows)
    found = found_at(view, rows := _without(view, best, skip)[:n])
    if summary and begun.direction is not None:
        new = np.array([row for row in rows.tolist() if row not in begun.spots], int)
        located = spots_along(table, summary, begun.direction, new)
        begun.spots.update(zip(new.tolist(), located, strict=True))
        pairs = zip(found, map(begun.spots.__getitem__, rows.tolist()), strict=True)
        found = [replace(one, card=replace(one.card, **spot._asdict())) for one, spot in pairs]
    return Ranking(found, searched, len(table.items))


@lru_cache(maxsize=1)
def _searches(workspace: Workspace, index: ItemIndex) -> Callable[[RankedBy, str], _Search]:
    """The latest few on the latest index, so that no older table is kept in memory."""
    return lru_cache(_SEARCHES_KEPT)(partial(_begin, workspace, index))


def _begin(workspace: Workspace, index: ItemIndex, by: RankedBy, query: str) -> _Search:
    table, summary = index.table, index.summary
    if by == "text":
        sought = text_query(workspace, table, query)
    elif summary is None:
        raise NotReadyError("the images are still being related to each other")
    elif by == "patch":
        id, _, place = query.partition(":")
        corners, _, second = place.partition(":")
        area, time = parse_area(corners), parse_time(second) if second else None
        sought = patch_query(table, summary, index.row(parse_id(id)), area, time)
    else:
        sought = example_query(table, summary, table.features.take([index.row(parse_id(query))]))
    return _Search(index.scan(sought.score), sought.direction)


def matching_ids(session: Session, query: str) -> list[str]:
    """Every image that a search by path finds."""
    index = session.snapshot.index
    return [item_id(index.table.items[row]) for row, _ in _paths_matching(index, query)]


def _paths_matching(index: ItemIndex, query: str) -> Iterator[tuple[int, str]]:
    """Rows, each with the path of its copy that fits best."""
    table, seen = index.table, set[int]()
    for line in index.paths.matching(query):
        if (row := int(table.line_rows[line])) not in seen:
            seen.add(row)
            yield row, table.line_paths[line]


def _without(view: View, rows: np.ndarray, skip: Sequence[Item]) -> np.ndarray:
    return rows[~np.isin(rows, view.index.rows(skip))]
