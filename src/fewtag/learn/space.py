"""The coordinates in which models are fitted: centred on the collection, of unit length."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

_CHUNK_ROWS = 8192


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Float32 rows of length 1. A row of zeros stays as it is."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-6)[..., None]


def chunks(count: int) -> Iterator[slice]:
    """Slices over `count` rows, small enough for a float32 copy of each."""
    return (slice(start, start + _CHUNK_ROWS) for start in range(0, count, _CHUNK_ROWS))


@dataclass(frozen=True)
class Space:
    """Maps encoder vectors v to unit((unit(v) - mean) * scale)."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, *, standardise: bool = False) -> Self:
        """A collection's space. `standardise` evens out columns whose scales differ."""
        total, squares = np.zeros((2, vectors.shape[1]))
        for rows in chunks(len(vectors)):
            units = unit_rows(vectors[rows])
            total += units.sum(0, dtype=np.float64)
            if standardise:
                squares += np.square(units).sum(0, dtype=np.float64)
        mean, scale = total / max(len(vectors), 1), np.ones_like(total)
        if standardise:
            variance = np.maximum(squares / max(len(vectors), 1) - mean**2, 0)
            # The floor keeps a column that is almost always zero from drowning the others.
            scale = (variance + 0.01 * np.median(variance) + 1e-12) ** -0.5
        return cls(mean.astype(np.float32), scale.astype(np.float32))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        centred = unit_rows(vectors)
        centred -= self.mean
        centred *= self.scale
        return unit_rows(centred)
