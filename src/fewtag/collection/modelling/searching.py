"""Finding images by text or by example."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewtag.collection.indexing.items import ItemTable
from fewtag.collection.labels.answering import find_photo
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError, UnreadableImageError
from fewtag.core.patches import PatchSource, rotate
from fewtag.core.records import Area, Box, Item
from fewtag.images.pictures import read_picture
from fewtag.learn.patches.instances import direction_of
from fewtag.learn.patches.scorer import PatchClassifier
from fewtag.learn.space import Space, chunks, unit_rows
from fewtag.learn.summary import Summary

_PATCH_SHARE = 0.6


class Match(NamedTuple):
    """An item and its score. In a search that is a cosine, which ranks but is no probability."""

    path: str
    box: Box | None
    score: float


def text_scores(workspace: Workspace, table: ItemTable, text: str) -> np.ndarray:
    """How well each item fits the text."""
    if not text.strip():
        raise InputError("the text to search for is empty")
    (query,) = unit_rows(workspace.embed([f"a photo of {text.strip()}."]))
    whole = np.concatenate([unit_rows(table.vectors[r]) @ query for r in chunks(len(table.items))])
    if not table.patches:
        return whole
    best = _best_patches(table.patches, rotate(query))
    # On the scale of the whole images' cosines, to which it is added.
    best = (best - best.mean()) * (whole.std() / max(best.std(), 1e-12)) + whole.mean()
    return (1 - _PATCH_SHARE) * whole + _PATCH_SHARE * best


def patch_scores(table: ItemTable, summary: Summary, row: int, area: Area) -> np.ndarray:
    """How like that area of an item each item's best patch is."""
    if not (table.patches and summary.patches):
        raise InputError("this collection has no patches: run fewtag tag --detail patches")
    return _best_patches(table.patches, direction_of(table.patches[[row]], area, summary.patches))


def _best_patches(patches: PatchSource, direction: np.ndarray) -> np.ndarray:
    return PatchClassifier(direction[:, None], np.zeros(1, np.float32))(patches)[:, 0]


def example_scores(table: ItemTable, space: Space, example: np.ndarray) -> np.ndarray:
    """Each item's cosine with an encoder vector, after centring on the collection."""
    (query,) = space(example[None])
    return np.concatenate([space(table.vectors[rows]) @ query for rows in chunks(len(table.items))])


def find_example(
    workspace: Workspace, table: ItemTable, image: Path
) -> tuple[np.ndarray, int | None]:
    """The vector of an image given by any path, or by one within the folder, and its row if any."""
    as_given = not image.is_file() or image.as_posix() in (workspace.listed or ())
    if as_given or image.resolve().is_relative_to(workspace.folder):
        inside = image if as_given else image.resolve().relative_to(workspace.folder)
        photo = workspace.catalogue.find(inside.as_posix())
        if photo is None and not image.is_file():
            photo = find_photo(workspace, inside.as_posix())
        if photo is not None and (row := table.row_of.get(Item(photo))) is not None:
            return table.vectors[row], row
        image = workspace.folder / (inside if photo is None else workspace.catalogue.path_of(photo))
    try:
        picture = read_picture(image, workspace.encoder.side)
    except UnreadableImageError as error:
        raise InputError(f"{image}: {error}") from error
    return workspace.encoder.encode([picture.image])[0], None


def best_matches(table: ItemTable, scores: np.ndarray, n: int, without: int | None) -> list[Match]:
    rows = [row for row in np.argsort(-scores, kind="stable")[: n + 1] if row != without][:n]
    return matches_at(table, rows, scores[rows])


def matches_at(table: ItemTable, rows: Iterable[int], scores: np.ndarray) -> list[Match]:
    pairs = zip(rows, scores.tolist(), strict=True)
    return [Match(table.files[row].path, table.items[row].box, score) for row, score in pairs]
