"""How far a picture's patches lie from those of some usual pictures, as in PatchCore."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewtag.core.features import PATCHES, Features
from fewtag.core.patches import Patches
from fewtag.learn.model.patches.evidence import peak_of
from fewtag.learn.model.patches.sample import PatchSample
from fewtag.learn.scorer import Peak
from fewtag.learn.space import eigen

_AXES = 64
_BANK_ITEMS, _BANK_PATCHES = 400, 2048
_ODDEST = 5
_ITEMS_AT_ONCE = 256


@dataclass(frozen=True)
class PatchBank:
    axes: np.ndarray
    offsets: np.ndarray
    usual: np.ndarray
    """(patches, axes)."""

    @classmethod
    def of(cls, usual: Features, sample: PatchSample) -> Self:
        mean, covariance = sample.moments
        axes = np.ascontiguousarray(eigen(covariance)[1][:, -_AXES:])
        patches = usual.read(PATCHES, slice(_BANK_ITEMS))
        rows = np.concatenate(list(patches.project(axes, -mean @ axes))).reshape(-1, axes.shape[1])
        return cls(axes, -mean @ axes, _coreset(rows, _BANK_PATCHES))

    def scores(self, features: Features) -> np.ndarray:
        """For each item, the mean distance of the oddest patches in its oddest view."""
        found = []
        for start in range(0, len(features), _ITEMS_AT_ONCE):
            patches = features.read(PATCHES, slice(start, start + _ITEMS_AT_ONCE))
            by_view = np.sort(self._distances(patches))[:, -_ODDEST:].mean(1)
            found.append(np.maximum.reduceat(by_view, patches.starts[:-1]))
        return np.concatenate(found)

    def evidence(self, features: Features) -> list[Peak]:
        """Where each item is least like the usual pictures."""
        items = (features.read(PATCHES, [row]) for row in range(len(features)))
        return [peak_of(item.views, self._distances(item) ** 2) for item in items]

    def _distances(self, patches: Patches) -> np.ndarray:
        """(views, patches): to the nearest usual patch."""
        halves, found = np.vecdot(self.usual, self.usual) / 2, []
        for part in patches.project(self.axes, self.offsets):
            closeness = part.reshape(-1, part.shape[2]) @ self.usual.T
            closeness -= halves
            found.append(np.vecdot(part, part) - 2 * closeness.max(1).reshape(part.shape[:2]))
        return np.sqrt(np.maximum(np.concatenate(found), 0))


def _coreset(rows: np.ndarray, size: int) -> np.ndarray:
    """Rows that leave none far away: greedy k-centre, as in Roth et al. 2022."""
    if len(rows) <= size:
        return rows
    rows = rows[:: 1 + len(rows) // (10 * size)]
    squares, gaps, chosen = np.vecdot(rows, rows), np.full(len(rows), np.inf, np.float32), [0]
    while len(chosen) < size:
        np.minimum(gaps, squares + squares[chosen[-1]] - 2 * (rows @ rows[chosen[-1]]), out=gaps)
        chosen.append(int(gaps.argmax()))
    return rows[chosen]
