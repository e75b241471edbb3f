"""Choosing the frames of a clip, or the pages of a stack, that differ from each other."""

from collections.abc import Callable, Iterable

import numpy as np
from PIL.Image import Image

CELLS = (160, 120)
_TOLERANCE = 12
"""The most that noise and compression change a cell, in levels of 255."""


def most_distinct(
    candidates: Iterable[tuple[float, np.ndarray, Callable[[], Image]]], most: int
) -> dict[float, Image]:
    """By place, the pictures that differ from all before them. Beyond `most`, those that do most.

    A candidate is its place, its picture at the size of `CELLS`, and a way to get it in full. They
    are compared by the one cell that differs most, since a mean would hide a small animal.
    """
    pictures: dict[float, Image] = {}
    cells: dict[float, np.ndarray] = {}
    novelty: dict[float, float] = {}
    for place, small, picture in candidates:
        own = small.astype(np.int16)
        change = min((_change(own, other) for other in cells.values()), default=np.inf)
        if change > _TOLERANCE:
            pictures[place], cells[place], novelty[place] = picture(), own, change
        if len(pictures) > most:
            dullest = min(novelty, key=novelty.__getitem__)
            del pictures[dullest], cells[dullest], novelty[dullest]
    return dict(sorted(pictures.items()))


def _change(cells: np.ndarray, other: np.ndarray) -> float:
    difference = cells - other
    flicker = np.clip(round(difference.mean()), -_TOLERANCE, _TOLERANCE)
    return float(max(difference.max() - flicker, flicker - difference.min()))
