"""The few coordinates in which items are compared by their middle layers."""

from dataclasses import dataclass, replace
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from fewtag.core.features import LAYERS, SECOND, VECTOR, Features
from fewtag.learn.scorer import Arrays
from fewtag.learn.space import leading_axes

_PARTS = {LAYERS: 2, SECOND + LAYERS: 2, SECOND + VECTOR: 1}
"""The blocks that it can take, and their number of parts. Layers have means and deviations."""
_AXES = 256
_FITTED_ITEMS = 3000
_ITEMS_AT_ONCE = 1024
_points: WeakKeyDictionary[Features, dict[bytes, np.ndarray]] = WeakKeyDictionary()


@dataclass(frozen=True)
class LayerSpace:
    """Standardises each number, scales each part to length 1, and keeps the principal axes."""

    count: int
    """It takes so many of the known blocks: the first encoder's layers, or a second's too."""
    mean: np.ndarray
    scale: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, features: Features, seed: int) -> Self:
        """From items in a random order."""
        blocks = [block for block in _PARTS if block in features]
        sample = features.take(slice(_FITTED_ITEMS))
        rows = np.hstack([sample.read(block) for block in blocks], dtype=np.float32)
        variance = rows.var(0)
        # The floor is for a channel that hardly varies among a few, or very alike, pictures.
        scale = (variance + 0.01 * np.median(variance) + 1e-12) ** -0.5
        space = cls(len(blocks), rows.mean(0), scale, np.empty(0))
        axes = leading_axes(space._standardised(sample), _AXES, seed)
        # Rounded as in a file, so that a saved model gives the same scores.
        return replace(space, axes=axes.astype(np.float16).astype(np.float32))

    @property
    def blocks(self) -> list[str]:
        return list(_PARTS)[: self.count]

    def __call__(self, features: Features) -> np.ndarray:
        """(items, axes) float32. Kept with the features, which several experts ask about."""
        known, key = _points.setdefault(features, {}), self.axes[0].tobytes()
        if key not in known:
            known[key] = self._project(features)
        return known[key]

    def _project(self, features: Features) -> np.ndarray:
        points = np.empty((len(features), self.axes.shape[1]), np.float32)
        for start in range(0, len(features), _ITEMS_AT_ONCE):
            rows = slice(start, start + _ITEMS_AT_ONCE)
            points[rows] = self._standardised(features.take(rows)) @ self.axes
        return points

    def to_arrays(self) -> Arrays:
        own = {"mean": self.mean, "scale": self.scale, "count": np.array([self.count], np.int32)}
        return own | {"axes": np.ascontiguousarray(self.axes, np.float16)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        axes = arrays["axes"].astype(np.float32)
        return cls(int(arrays["count"][0]), arrays["mean"], arrays["scale"], axes)

    def _standardised(self, features: Features) -> np.ndarray:
        blocks = [features.read(block) for block in self.blocks]
        rows = np.hstack(blocks, dtype=np.float32)
        rows -= self.mean
        rows *= self.scale
        end = 0
        for name, block in zip(self.blocks, blocks, strict=True):
            for _ in range(_PARTS[name]):
                part = rows[:, end : (end := end + block.shape[1] // _PARTS[name])]
                part /= np.sqrt(np.vecdot(part, part) + 1e-12)[:, None]
        return rows
