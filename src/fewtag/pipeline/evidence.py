"""Where to mark the evidence for a tag on the picture of an item."""

from typing import NamedTuple

import numpy as np

from fewtag.core.records import Area, Box
from fewtag.index.items import ItemTable
from fewtag.learn.model.summary import Summary
from fewtag.pipeline.predicting import Predictions


class Spot(NamedTuple):
    """An area of an item and, in a clip, the second. Both are None if the model cannot say."""

    where: Area | None = None
    when: float | None = None


def item_box(table: ItemTable, row: int) -> Box:
    """The part of its photo that an item shows."""
    return table.items[row].box or Box(0, 0, table.files[row].width, table.files[row].height)


def spots(
    predictions: Predictions, rows: np.ndarray | int, columns: np.ndarray | int
) -> list[Spot]:
    """The evidence for each pair of row and tag. One row, or one tag, can stand for all."""
    rows, columns = np.broadcast_arrays(rows, columns)
    return [
        Spot(shares(place.box, item_box(predictions.table, row)), place.time) if place else Spot()
        for row, place in zip(rows.tolist(), predictions.evidence(rows, columns), strict=True)
    ]


def spots_along(
    table: ItemTable, summary: Summary, direction: np.ndarray, rows: np.ndarray
) -> list[Spot]:
    """In each of the rows, the part that lies furthest along a direction among the patches."""
    if not (len(rows) and summary.patches):
        return [Spot()] * len(rows)
    scorer, items = summary.patches.scorer(direction[None]), np.arange(len(rows))
    peaks = scorer.evidence(table.features.take(rows), items, np.zeros_like(items))
    return [Spot(on_picture(peak[0]), peak[1]) if peak else Spot() for peak in peaks]


def on_picture(area: Area) -> Area:
    left, top, right, bottom = np.clip(area, 0, 1).round(4).tolist()
    return left, top, right, bottom


def shares(box: Box | Area, whole: Box) -> Area:
    """A box in pixels, as shares of a larger one."""
    size = whole.xmax - whole.xmin, whole.ymax - whole.ymin
    left, top, right, bottom = ((np.reshape(box, (2, 2)) - whole[:2]) / size).round(4).flat
    return float(left), float(top), float(right), float(bottom)
