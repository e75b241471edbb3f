"""A model's home: statistics of the collection that it was fitted on, to recognise drift.

Pictures are whitened, so that home varies alike in every direction. At home they are then near the
centre, and unlike pictures lie in unrelated directions from it. A new lens, light or subject moves
them far out, or all to one side. Another mix of classes does neither.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fewtag.core.features import LAYERS, VECTOR, Features
from fewtag.learn.evaluation.groups import group_near_copies
from fewtag.learn.scorer import Arrays, prefixed, under
from fewtag.learn.space import eigen, unit_rows

HOME_ITEMS, BATCH_ITEMS = 3000, 1000
"""So many random items stand for a home, and for a folder that is compared with it."""
FEWEST_AT_HOME = 12
_FEWEST_TO_AGREE = 8
_AXES = 128
_WIDEST = 1024
_FOLDS = 3
_EDGE_QUANTILE = 0.9
_FAR_QUANTILE, _FAR_MARGIN = 0.99, 1.15
_FAR_SHARE = 0.25
_UNLIKE_QUANTILE = 0.35
_FEWEST_UNLIKE = 0.15
"""As a share of a batch's pairs."""
_AGREEMENT, _STRONG_AGREEMENT = 0.01, 0.15
"""Cosines between whitened pictures, beyond what chance allows."""
_HOME_CHANCE, _BATCH_CHANCE = 3.0, 4.0


def readings(features: Features) -> dict[str, np.ndarray]:
    """What pictures show, from the vector; and if there are layers, how they look.

    The looks are the means of the earliest layer, which respond most to focus and light.
    """
    vectors = unit_rows(features.vectors)
    # The papers' histograms can be too wide for a covariance, so columns are added up in turn.
    folded = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % _WIDEST)))
    is_wide = vectors.shape[1] > _WIDEST
    found = {VECTOR: folded.reshape(len(vectors), -1, _WIDEST).sum(1) if is_wide else vectors}
    if LAYERS in features:
        layers = features.read(LAYERS)
        found[LAYERS] = np.array(layers[:, : layers.shape[1] // 6], np.float32)
    return found


@dataclass(frozen=True)
class Subspace:
    """Probabilistic PCA of standardised rows (Tipping and Bishop 1999)."""

    mean: np.ndarray
    scale: np.ndarray
    axes: np.ndarray
    """Float16, to keep a model's file small."""
    weights: np.ndarray
    """For each axis, the last one's variance over its own."""

    @classmethod
    def of(cls, rows: np.ndarray, count: int) -> Self:
        mean, variance = rows.mean(0), rows.var(0)
        scale = (variance + 0.05 * variance.mean() + 1e-12) ** -0.5
        rows = (rows - mean) * scale
        if len(rows) < rows.shape[1]:
            values, mixes = eigen(rows @ rows.T)
            axes = unit_rows(mixes[:, -count:].T @ rows).T
        else:
            values, axes = eigen(rows.T @ rows)
        axes, values = np.ascontiguousarray(axes[:, -count:], np.float16), values[-count:]
        return cls(mean, scale, axes, values[0] / values)

    def whitened(self, rows: np.ndarray) -> np.ndarray:
        """Shrunk along each axis, until home varies no more there than along the last."""
        rows = (rows - self.mean) * self.scale
        return rows - (rows @ self.axes * (1 - np.sqrt(self.weights))) @ self.axes.T

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Mahalanobis distances, up to a factor."""
        return np.linalg.norm(self.whitened(rows), axis=1)

    def pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pair of rows, their squared distance and their cosine once whitened."""
        pairs, directions = np.triu_indices(len(rows), 1), unit_rows(self.whitened(rows))
        rows = (rows - rows.mean(0)) * self.scale
        squares = np.vecdot(rows, rows)
        apart = squares[:, None] + squares - 2 * rows @ rows.T
        return apart[pairs], (directions @ directions.T)[pairs]


class Limits(NamedTuple):
    """Measured on home's own pictures, each by a subspace that was fitted without it."""

    edge: float
    far: float
    """Distances from home. A tenth of its pictures lie beyond the first, and hardly any beyond
    the second."""
    unlike: float
    """Two pictures that are further apart than this are seldom of one class or burst."""
    spread: float
    """The standard deviation of the cosine between two whitened pictures."""
    chance: float
    """The usual cosine of two unlike pictures, and a margin for the size of home's sample."""

    def show_agreement(self, space: Subspace, rows: np.ndarray) -> bool:
        """Whether a batch lies to one side of home. A few pictures cannot move these medians."""
        apart, cosines = space.pairs(rows)
        unlike, noise = apart > self.unlike, _BATCH_CHANCE * self.spread / len(rows)
        if (share := unlike.mean()) >= _FEWEST_UNLIKE and (
            np.median(cosines[unlike]) > _AGREEMENT + self.chance + noise / share
        ):
            return True
        # Pictures that are all alike agree anyway, so they must also lie at the edge of home.
        is_strong = np.median(cosines) > _STRONG_AGREEMENT + self.chance + noise
        return bool(is_strong and np.median(space.distances(rows)) > self.edge)


@dataclass(frozen=True)
class Home:
    """By block, a subspace and its limits. It holds no picture, and no single picture's vector."""

    parts: dict[str, tuple[Subspace, Limits]]

    @classmethod
    def of(cls, features: Features) -> Self | None:
        """From items in a random order. None if too few of them differ."""
        features = features.take(slice(HOME_ITEMS))
        groups = bursts(features.vectors)
        if (distinct := len(np.unique(groups))) < FEWEST_AT_HOME:
            return None
        parts = {}
        for block, rows in readings(features).items():
            count = max(min(_AXES, distinct // 4, rows.shape[1] // 4), 1)
            parts[block] = Subspace.of(rows, count), _limits(rows, groups, count)
        return cls(parts)

    def read(self, features: Features) -> dict[str, np.ndarray]:
        """A folder that keeps no layers is judged by its vectors alone."""
        return {block: rows for block, rows in readings(features).items() if block in self.parts}

    def novelty(self, read: dict[str, np.ndarray]) -> np.ndarray:
        """Each item's distance from home. Hardly any of home's own pictures reach 1."""
        parts = self._with_parts(read)
        return np.max([space.distances(rows) / limits.far for rows, space, limits in parts], axis=0)

    def has_drifted(self, read: dict[str, np.ndarray]) -> bool:
        """Whether a batch is unlike home. Copies, and the frames of a burst, count once."""
        if not len(read[VECTOR]):
            return False
        some = np.random.default_rng(0).permutation(len(read[VECTOR]))[:BATCH_ITEMS]
        some = some[np.unique(bursts(read[VECTOR][some]), return_index=True)[1]]
        read, count = {block: rows[some] for block, rows in read.items()}, len(some)
        novelty = self.novelty(read)
        # Among a few pictures, one or two just beyond the limit prove nothing.
        if (novelty > 1).sum() >= _FAR_SHARE * count + 3 or np.median(novelty) > 1 + count**-2:
            return True
        return count >= _FEWEST_TO_AGREE and any(
            limits.show_agreement(space, rows) for rows, space, limits in self._with_parts(read)
        )

    def _with_parts(self, read: dict[str, np.ndarray]) -> list[tuple[np.ndarray, Subspace, Limits]]:
        return [(rows, *self.parts[block]) for block, rows in read.items()]

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {}
        for block, (space, limits) in self.parts.items():
            arrays |= prefixed(block, vars(space) | {"limits": np.array(limits)})
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self | None:
        parts = {}
        for block in (VECTOR, LAYERS):
            if own := under(block, arrays):
                limits = Limits(*own.pop("limits").tolist())
                parts[block] = Subspace(**own), limits
        return cls(parts) if parts else None


def bursts(vectors: np.ndarray) -> np.ndarray:
    return group_near_copies(vectors, np.full(len(vectors), np.nan))


def _limits(rows: np.ndarray, groups: np.ndarray, count: int) -> Limits:
    firsts, distances, pairs = np.unique(groups, return_index=True)[1], [], []
    for fold in range(_FOLDS):
        space = Subspace.of(rows[groups % _FOLDS != fold], count)
        held_out = rows[firsts[fold::_FOLDS]]
        distances.append(space.distances(held_out))
        pairs.append(space.pairs(held_out[:300]))
    edge, far = np.quantile(np.concatenate(distances), [_EDGE_QUANTILE, _FAR_QUANTILE]) + 1e-6
    apart, cosines = np.hstack(pairs)
    unlike = np.quantile(apart, _UNLIKE_QUANTILE)
    chance = np.median(cosines[apart >= unlike]) + _HOME_CHANCE / len(firsts)
    return Limits(*map(float, (edge, _FAR_MARGIN * far, unlike, cosines.std(), chance)))
