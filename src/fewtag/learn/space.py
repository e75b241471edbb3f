"""The coordinates in which models are fitted: centred on the collection."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

_CHUNK_ROWS = 8192


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Float32 rows of length 1. A row of zeros stays as it is."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-6)[..., None]


def thinned(rows: np.ndarray, at_most: int) -> np.ndarray:
    """Evenly spaced rows, as a view."""
    return rows[:: 1 + len(rows) // at_most]


def chunks(count: int) -> Iterator[slice]:
    """Slices over `count` rows, small enough for a float32 copy of each."""
    return (slice(start, start + _CHUNK_ROWS) for start in range(0, count, _CHUNK_ROWS))


@dataclass(frozen=True)
class Space:
    """Maps encoder vectors v to (unit(v) - mean) * scale, and if `spherical` to length 1."""

    mean: np.ndarray
    scale: np.ndarray
    spherical: bool = True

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
        return unit_rows(centred) if self.spherical else centred


@dataclass(frozen=True)
class Sample:
    """Some of a collection's `rows`, in `space`."""

    space: Space
    rows: np.ndarray

    @classmethod
    def flat(cls, vectors: np.ndarray, like: Space) -> Self:
        """In a space that keeps similarities linear: not spherical, with variances summing to 1."""
        rows = Space(like.mean, like.scale, spherical=False)(vectors)
        # Shrink the variance towards a typical one, since a few images can be close by chance.
        variance = (np.vecdot(rows, rows).sum() + 5 * 0.3) / (len(rows) + 5)
        rows *= (factor := np.float32(variance**-0.5))
        return cls(Space(like.mean, like.scale * factor, spherical=False), rows)


def eigen(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising eigenvalues, all above 0, and the axes of a positive semidefinite matrix."""
    # NumPy's would work in float64, and take nearly twice as long.
    values, axes = linalg.eigh(matrix, driver="evd")
    return np.maximum(values, 0) + 1e-20, axes


def relative_power(matrix: np.ndarray, power: float, *, floor: float) -> np.ndarray:
    """(matrix / its mean eigenvalue + floor * I) ** power, for a positive semidefinite matrix."""
    values, axes = eigen(matrix)
    return (axes * (values / values.mean() + floor) ** power) @ axes.T


def leading_axes(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """(d, at most count) by subspace iteration (Halko, Martinsson and Tropp 2011)."""
    width = min(count + 32, *rows.shape)
    mixes = np.random.default_rng(seed).standard_normal((len(rows), width), np.float32)
    for _ in range(2):
        mixes = linalg.qr(rows @ (rows.T @ mixes), mode="economic", check_finite=False)[0]
    spanned = mixes.T @ rows
    turns = linalg.eigh(spanned @ spanned.T)[1][:, ::-1][:, :count]
    return unit_rows(turns.T @ spanned).T
