"""Finding images by text or by example."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewtag.core.errors import InputError, UnreadableImageError
from fewtag.core.features import PATCHES, Features
from fewtag.core.patches import Patches, rotate
from fewtag.core.records import Area, Box, Item
from fewtag.images.pictures import read_picture
from fewtag.index.items import ItemTable
from fewtag.labels.answering import find_photo
from fewtag.learn.active.best_first import RowScores
from fewtag.learn.model.patches.frames import best_of_views
from fewtag.learn.model.patches.instances import direction_of
from fewtag.learn.model.patches.scorer import ITEMS_AT_ONCE
from fewtag.learn.model.summary import Summary
from fewtag.learn.space import chunks, unit_rows
from fewtag.project.workspace import Workspace

_PATCH_SHARE = 0.6
_SCALE_SAMPLE = 1000


class Match(NamedTuple):
    """An item and its score. In a search that is a cosine, which ranks but is no probability."""

    path: str
    box: Box | None
    score: float


class Query(NamedTuple):
    score: RowScores
    direction: np.ndarray | None = None
    """Among the patches, if it looks at them."""


def text_query(workspace: Workspace, table: ItemTable, text: str) -> Query:
    """How well items fit the text."""
    if not text.strip():
        raise InputError("the text to search for is empty")
    (query,) = unit_rows(workspace.embed([f"a photo of {text.strip()}."]))

    def whole(rows: np.ndarray) -> np.ndarray:
        return unit_rows(table.vectors[rows]) @ query

    if PATCHES not in table.features:
        return Query(whole)
    best = _best_patches(table.features, rotate(query))
    # The table's order is random.
    sample = np.arange(min(len(table.items), _SCALE_SAMPLE))
    wholes, bests = whole(sample), best(sample)
    scale = wholes.std() / max(bests.std(), 1e-12)

    def blended(rows: np.ndarray) -> np.ndarray:
        own, is_new = bests.take(rows, mode="clip"), rows >= len(sample)
        own[is_new] = best(rows[is_new])
        # On the scale of the whole images' cosines, to which it is added.
        scaled = (own - bests.mean()) * scale + wholes.mean()
        return (1 - _PATCH_SHARE) * whole(rows) + _PATCH_SHARE * scaled

    return Query(blended, rotate(query))


def patch_query(
    table: ItemTable, summary: Summary, row: int, area: Area, time: float | None = None
) -> Query:
    """How like that area of an item the best patch of other items is.

    In a clip, the frame nearest to `time` is meant: in the others, the thing may be elsewhere.
    """
    if not summary.patches:
        raise InputError("this collection has no patches: run fewtag tag --detail patches")
    item = table.features.read(PATCHES, [row])
    if time is not None:
        away = np.nan_to_num(np.abs(item.views["time"] - time))
        views = item.views[away == away.min()]
        item = Patches(views, np.array([0, len(views)]))
    direction = direction_of(item, area, summary.patches)
    return Query(_best_patches(table.features, direction), direction)


def _best_patches(features: Features, direction: np.ndarray) -> RowScores:
    """Quicker than a `PatchScorer`, whose competition among tags does nothing for one."""

    def score(rows: np.ndarray) -> np.ndarray:
        best = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), ITEMS_AT_ONCE):
            items = features.read(PATCHES, rows[start : start + ITEMS_AT_ONCE])
            by_view = np.vstack([part.max(1) for part in items.project(direction[:, None])])
            best[start : start + len(items)] = best_of_views(by_view, items)[:, 0]
        return best

    return score


def example_query(table: ItemTable, summary: Summary, example: Features) -> Query:
    """Items' likeness to one item, in the space that suits the collection."""
    points, (query,) = summary.points(table.features), summary.likeness(example)
    return Query(lambda rows: points[rows] @ query)


def find_example(
    workspace: Workspace, table: ItemTable, image: Path
) -> tuple[Features, int | None]:
    """The features of an image, by any path or one within the folder, and its row if any."""
    as_given = not image.is_file() or image.as_posix() in (workspace.listed or ())
    if as_given or image.resolve().is_relative_to(workspace.folder):
        inside = image if as_given else image.resolve().relative_to(workspace.folder)
        photo = workspace.catalogue.find(inside.as_posix())
        if photo is None and not image.is_file():
            photo = find_photo(workspace, inside.as_posix())
        if photo is not None and (row := table.row_of.get(Item(photo))) is not None:
            return table.features.take([row]), row
        image = workspace.folder / (inside if photo is None else workspace.catalogue.path_of(photo))
    try:
        picture = read_picture(image, workspace.encoder.side, rendering=workspace.rendering)
    except UnreadableImageError as error:
        raise InputError(f"{image}: {error}") from error
    return workspace.extractor.features_of([picture.image]), None


def best_matches(table: ItemTable, query: Query, n: int, without: int | None = None) -> list[Match]:
    every = np.arange(len(table.items))
    scores = np.concatenate([query.score(every[part]) for part in chunks(len(every))])
    rows = [row for row in np.argsort(-scores, kind="stable")[: n + 1] if row != without][:n]
    return matches_at(table, rows, scores[rows])


def matches_at(table: ItemTable, rows: Iterable[int], scores: np.ndarray) -> list[Match]:
    pairs = zip(rows, scores.tolist(), strict=True)
    return [Match(table.files[row].path, table.items[row].box, score) for row, score in pairs]
