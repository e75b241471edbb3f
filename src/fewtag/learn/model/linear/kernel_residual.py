"""Kernel ridge regression on the linear model's residuals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from fewtag.learn.space import eigen, unit_rows

MOST_EXAMPLES = 5000
"""Scoring an image costs one comparison with each, so their number is bounded."""
_DIMENSIONS = 256
_WHITENING, _FLOOR = -0.25, 0.3
_SHARPNESS = 5.0
_NOISE = 0.3
_CLOSEST = 0.8
"""Cosines are capped here. Validation never tests near copies, which share a fold, and two frames
of a fixed camera can differ by just the animal."""
_PAIRS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class KernelResidual:
    """A correction to a linear model's log odds, from its residuals on the labelled rows.

    A row x is corrected by sum_j exp(5 (c[j] - 1)) weights[j], where c[j] is the cosine of
    x @ axes and examples[j].
    """

    axes: np.ndarray
    """(d, k)."""
    examples: np.ndarray
    """(n, k), of length 1."""
    weights: np.ndarray
    """(n, m)."""

    @classmethod
    def fit(cls, rows: np.ndarray, residuals: np.ndarray, axes: np.ndarray) -> Self:
        """From (n, d) rows and their (n, m) answers less probabilities, 0 where unknown."""
        kept = np.sort(np.argsort(-np.square(residuals).sum(1), kind="stable")[:MOST_EXAMPLES])
        examples = unit_rows(rows[kept] @ axes)
        kernel = _kernel(examples @ examples.T)
        kernel[np.diag_indices_from(kernel)] += _NOISE
        factor = linalg.cho_factor(kernel.T, overwrite_a=True)
        return cls(axes, examples, linalg.cho_solve(factor, residuals[kept].astype(np.float32)))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(n, m) changes to the log odds."""
        points = unit_rows(rows @ self.axes).astype(rows.dtype)
        parts = np.array_split(points, 1 + len(points) * len(self.examples) // _PAIRS_AT_ONCE)
        cosines = (np.minimum(part @ self.examples.T, _CLOSEST) for part in parts)
        return np.vstack([_kernel(each) @ self.weights for each in cosines])


def kernel_axes(covariance: np.ndarray) -> np.ndarray:
    """A collection's principal axes, half whitened so that the largest do not dominate."""
    values, axes = eigen(covariance)
    scaled = axes * (values / values.mean() + _FLOOR) ** _WHITENING
    return np.ascontiguousarray(scaled[:, -_DIMENSIONS:], np.float32)


def _kernel(cosines: np.ndarray) -> np.ndarray:
    """In place."""
    cosines -= 1
    cosines *= _SHARPNESS
    return np.exp(cosines, out=cosines)
