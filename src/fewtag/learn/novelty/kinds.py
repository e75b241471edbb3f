"""Kinds without a label: pictures that are nearer to each other than to any labelled one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fewtag.core.features import Block
from fewtag.learn.graphs.neighbours import exact_neighbours, nearest_among
from fewtag.learn.novelty.distances import in_parts
from fewtag.learn.space import leading_axes, unit_rows

AXES = 64
_POOL = 1500
_NEIGHBOURS, _NEAREST_LABELLED = 20, 3
_SMALLEST_KIND = 5
_DRAWS, _LEVEL = 60, 0.04
_DRAWN_LABELS = 300
_PLAINLY_APART = 8.0
"""A ratio of squared distances to the nearest label: a kind's, over that of most pictures."""


@dataclass(frozen=True)
class Neighbourhoods:
    """A random pool of pictures and the labelled ones, as rows of length 1 on a few axes."""

    pool: np.ndarray
    is_labelled: np.ndarray
    labelled: np.ndarray

    @classmethod
    def of(cls, pool: np.ndarray, labelled: np.ndarray, is_labelled: np.ndarray) -> Self:
        return cls(unit_rows(pool[:, :AXES]), is_labelled, unit_rows(labelled[:, :AXES]))

    def gaps(self, rows: np.ndarray) -> np.ndarray:
        """The mean gap of the pool's pictures around each row."""
        places = nearest_among(unit_rows(rows[:, :AXES]), self.pool, self._around.shape[1])[0]
        return self._gaps[places].mean(1)

    def unlabelled_kind(self, seed: int) -> np.ndarray:
        """The pool's places in the likeliest such kind, the most typical first, if there is one.

        Labels always leave some gap. It counts if labels drawn at random seldom leave one so wide,
        or if it is far wider than the usual distance to a label.
        """
        smooth = self._gaps[self._around].mean(1)
        centre = int(smooth.argmax())
        places = np.flatnonzero(~self.is_labelled & (smooth > max(smooth[centre] / 2, 0)))
        cosines = self.pool[places] @ self.pool[centre]
        is_near = cosines > self._closeness(self.pool[places] @ self.labelled.T)
        places = places[is_near][np.argsort(-cosines[is_near], kind="stable")]
        if len(places) < _SMALLEST_KIND:
            return places[:0]
        apart = nearest_among(self.pool, self.labelled, 1)[1][:, 0] ** 2
        others = np.setdiff1d(np.flatnonzero(~self.is_labelled), places)
        if len(others) and np.median(apart[places]) > _PLAINLY_APART * np.median(apart[others]):
            return places
        return places if self._is_beyond_chance(smooth[centre], seed) else places[:0]

    def _is_beyond_chance(self, gap: float, seed: int) -> bool:
        rng, wider = np.random.default_rng(seed), 0
        count = min(len(self.labelled), _DRAWN_LABELS, len(self.pool) - 1)
        for _ in range(_DRAWS):
            drawn = rng.choice(len(self.pool), count, replace=False)
            gaps = self._density - self._closeness(self.pool @ self.pool[drawn].T, drawn)
            wider += gaps[self._around].mean(1).max() >= gap
            if wider > _LEVEL * _DRAWS:
                return False
        return True

    @staticmethod
    def _closeness(cosines: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """The mean cosine to the nearest labelled pictures. `own` are their rows, to leave out."""
        if own is not None:
            cosines[own, np.arange(len(own))] = -1
        count = min(_NEAREST_LABELLED, cosines.shape[1])
        return np.partition(cosines, -count)[:, -count:].mean(1)

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return exact_neighbours(self.pool, min(_NEIGHBOURS, max(len(self.pool) // 8, 2)))

    @cached_property
    def _around(self) -> np.ndarray:
        """Each picture of the pool, and the nearer half of its neighbours."""
        places = self._neighbours[0]
        return np.column_stack([np.arange(len(places)), places[:, : (places.shape[1] + 1) // 2]])

    @cached_property
    def _density(self) -> np.ndarray:
        return 1 - np.square(self._neighbours[1]).mean(1) / 2

    @cached_property
    def _gaps(self) -> np.ndarray:
        """The mean cosine to a picture's neighbours, less that to the nearest other labelled."""
        found = nearest_among(self.pool, self.labelled, _NEAREST_LABELLED + 1)[1]
        cosines = 1 - np.square(found) / 2
        # A labelled picture finds itself first.
        nearest, others = cosines[:, :_NEAREST_LABELLED], cosines[:, 1:]
        return self._density - np.where(self.is_labelled, others.mean(1), nearest.mean(1))


def unlabelled_kind(points: Block, labelled: np.ndarray, seed: int) -> np.ndarray:
    """Rows of a kind that seems to have no label, from among the first of the points."""
    if len(labelled) < _NEAREST_LABELLED or len(points) - len(labelled) < 2 * _SMALLEST_KIND:
        return labelled[:0]
    pool = points[:_POOL]
    axes, is_labelled = leading_axes(pool, AXES, seed), np.isin(np.arange(len(pool)), labelled)
    known = in_parts(points, labelled, lambda rows: rows @ axes)
    return Neighbourhoods.of(pool @ axes, known, is_labelled).unlabelled_kind(seed)
