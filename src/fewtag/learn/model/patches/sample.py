"""The patches of a random sample of the collection, which every tag is measured against."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fewtag.core.features import PATCHES, WHOLE, Features, Index, LazyBlock
from fewtag.core.patches import Patches
from fewtag.learn.model.patches.scorer import PatchScorer, identities_of
from fewtag.learn.space import eigen

_SAMPLE_ITEMS, _PATCHED_SAMPLE_ITEMS = 6000, 2000
_MOMENT_VIEWS = 400
_RANK = 128
_WHITENING_FLOOR = 3.0
"""Added to the covariance, as a multiple of its mean eigenvalue."""


class LowRank(NamedTuple):
    """A symmetric (d, d) matrix with (r,) eigenvalues on (r, d) axes, and one for all the rest."""

    axes: np.ndarray
    values: np.ndarray
    rest: float

    def times(self, rows: np.ndarray) -> np.ndarray:
        """xA for each row x."""
        product = ((self.values - self.rest) * (rows @ self.axes.T)) @ self.axes
        product += self.rest * rows
        return product

    def quadratic_forms(self, rows: np.ndarray) -> np.ndarray:
        """xAx' for each row x."""
        excess = np.square(rows @ self.axes.T) @ (self.values - self.rest)
        return excess + self.rest * np.vecdot(rows, rows)


@dataclass(frozen=True)
class HeldPatches(LazyBlock):
    """Patches in memory, whose items keep the identities that they had in the cache."""

    patches: Patches
    rows: np.ndarray
    all_identities: Sequence[Hashable]

    @property
    def identities(self) -> list[Hashable]:
        return [self.all_identities[row] for row in self.rows.tolist()]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, items: Index) -> Patches:
        return self.patches if self._is_all(items) else self.patches[self.rows[items]]

    def take(self, items: Index) -> Self:
        return replace(self, rows=self.rows[items])

    def _is_all(self, items: Index) -> bool:
        return np.array_equal(self.rows[items], np.arange(len(self.patches)))


def with_held_patches(features: Features) -> Features:
    held = HeldPatches(features.read(PATCHES), np.arange(len(features)), identities_of(features))
    return Features({**features.blocks, PATCHES: held})


def held_sample(features: Features) -> Features:
    """The first items: fewer if they have patches, and fewer still if each has many views."""
    if PATCHES not in features:
        return features.take(slice(_SAMPLE_ITEMS))
    views_each = np.diff(features.read(PATCHES, slice(_MOMENT_VIEWS // 4)).starts).mean()
    count = max(round(_PATCHED_SAMPLE_ITEMS / views_each**0.5), 1)
    return with_held_patches(features.take(slice(count)))


@dataclass(frozen=True)
class PatchSample:
    patches: Patches

    def scorer(self, directions: np.ndarray) -> PatchScorer:
        """For (m, d) directions, along each of which it gives standard scores."""
        scaled = np.ascontiguousarray(self.standardised(directions, exact=True).T, np.float32)
        return PatchScorer(scaled, self.moments[0] @ scaled)

    @property
    def is_tiled(self) -> bool:
        return bool((self.patches.views["area"] != WHOLE).any())

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The (d,) mean and (d, d) covariance of a patch vector."""
        views = self.patches.views[:: 1 + len(self.patches.views) // _MOMENT_VIEWS]
        rows = Patches(views, np.arange(len(views) + 1)).vectors()
        rows = rows.reshape(-1, rows.shape[2])
        mean = rows.mean(0)
        rows -= mean
        return mean, rows.T @ rows / len(rows)

    @cached_property
    def precision(self) -> LowRank:
        """The inverse of the covariance, shrunk towards the identity."""
        floor = _WHITENING_FLOOR * self.moments[1].diagonal().mean() + 1e-12
        axes, values, rest = self._covariance
        return LowRank(axes, 1 / (values / floor + 1), 1 / (rest / floor + 1))

    def standardised(self, directions: np.ndarray, *, exact: bool = False) -> np.ndarray:
        """(m, d) directions, scaled so that patches vary by 1 along each. Zeros stay zeros."""
        if exact:
            variances = np.vecdot(directions, directions @ self.moments[1])
        else:
            variances = self._covariance.quadratic_forms(directions)
        return directions * np.maximum(variances, 1e-12)[:, None] ** -0.5

    @cached_property
    def _covariance(self) -> LowRank:
        """Each tag's search for its patches multiplies by it several times for every yes."""
        values, axes = eigen(self.moments[1])
        others = values[:-_RANK]
        # A direction that comes from patches lies along each axis in proportion to its variance.
        rest = others @ others / (others.sum() + 1e-30)
        return LowRank(np.ascontiguousarray(axes[:, -_RANK:].T), values[-_RANK:], float(rest))
