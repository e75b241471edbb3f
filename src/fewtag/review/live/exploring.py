"""Explore: clusters and the map, as lists of ids. The page keeps what a person does to them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fewtag.core.records import Item
from fewtag.learn.discovery.clusters import split
from fewtag.pipeline.discovering import Atlas
from fewtag.pipeline.predicting import in_chunks
from fewtag.review.live.activity import StoppedError
from fewtag.review.live.cards import item_id
from fewtag.review.live.session import NotReadyError, Session


@dataclass(frozen=True)
class Map:
    """Each list has an entry for each item."""

    ids: list[str]
    x: list[float]
    y: list[float]
    folder: list[int]
    """A place in `folders`."""
    folders: list[str]


class Explorer:
    """Answers from one atlas, until `clusters` moves on to the images that have come since."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._atlas: Atlas | None = None
        self._making, self._drawing = threading.Lock(), threading.Lock()

    def clusters(self, count: int | None) -> list[list[str]]:
        with self._working(latest=True) as atlas:
            return [_ids(atlas, rows) for rows in atlas.clusters(count)]

    def split(self, items: Sequence[Item]) -> list[list[str]]:
        with self._working() as atlas:
            rows = _rows(atlas, items)
            return [_ids(atlas, part) for part in split(atlas.cloud.points, rows) if len(part)]

    def names(self, clusters: Sequence[Sequence[Item]]) -> list[str | None]:
        self._session.encoder.text_ready.wait()
        with self._working() as atlas:
            return atlas.names([_rows(atlas, items) for items in clusters])

    def map(self) -> Map:
        with self._drawing, self._working() as atlas:
            x, y = atlas.places().astype(float).round(5).T.tolist()
        paths = [file.path.rpartition("/")[0] for file in atlas.table.files]
        places = {folder: place for place, folder in enumerate(sorted(set(paths)))}
        return Map(_ids(atlas, np.arange(len(x))), x, y, [places[p] for p in paths], [*places])

    @contextmanager
    def _working(self, *, latest: bool = False) -> Iterator[Atlas]:
        session = self._session
        try:
            with self._making:
                table, atlas = session.snapshot.index.table, self._atlas
                if atlas is None or (latest and atlas.table is not table):
                    atlas = self._atlas = Atlas.of(session.workspace, table)
            yield atlas
        except StoppedError:
            raise NotReadyError("fewtag is stopping") from None
        finally:
            session.activity.finish()


def given_tags(session: Session, items: Sequence[Item]) -> list[list[str]]:
    """The tags that a download would give each item, likeliest first."""
    view = session.view()
    rows, given = view.index.rows(items), dict[int, list[str]]()
    labels = view.predictions.labels if view.predictions else view.labels
    names = labels.answers.tags
    for part in in_chunks(rows, max(len(names), 1)):
        answers = labels.at(part)
        chances, decided = np.zeros(answers.shape), answers == 1
        if view.predictions:
            chances = view.predictions.probabilities(part)
            decided = view.predictions.decide(chances, answers)
        for row, its, order in zip(part.tolist(), decided, -chances - (answers == 1), strict=True):
            given[row] = [names[x] for x in sorted(np.flatnonzero(its), key=order.__getitem__)]
    return [given.get(view.index.table.row_of.get(item, -1), []) for item in items]


def _ids(atlas: Atlas, rows: np.ndarray) -> list[str]:
    return [item_id(atlas.table.items[row]) for row in rows.tolist()]


def _rows(atlas: Atlas, items: Sequence[Item]) -> np.ndarray:
    return np.array([atlas.table.row_of[x] for x in items if x in atlas.table.row_of], int)
