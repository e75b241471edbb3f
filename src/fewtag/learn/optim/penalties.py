"""Penalties on the weights. Each gives its value and its gradient."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewtag.learn.optim.losses import smooth_abs

Penalty = Callable[[np.ndarray], tuple[float, np.ndarray]]


def frobenius(weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Half the squared Frobenius norm, which leaves the tags independent."""
    return inner(weights, weights) / 2, weights


def trace_norm(weights: np.ndarray, width: float = 1.0) -> tuple[float, np.ndarray]:
    """Loeff et al. 2009, eq. 9 and 11: the sum of `smooth_abs` over the singular values.

    Its value at zero is taken off, so that it does not depend on how many of them are zero. With
    W'W = V diag(s^2) V', the gradient is W V diag(a'(s) / s) V': no SVD of W is needed.
    """
    if weights.shape[0] < weights.shape[1]:
        value, gradient = trace_norm(weights.T, width)
        return value, gradient.T
    squares, basis = np.linalg.eigh(weights.T @ weights)
    singular = np.sqrt(np.maximum(squares, 1e-12 * width**2))
    sizes, slopes = smooth_abs(singular.astype(np.float64), width)
    ratios = (slopes / singular).astype(weights.dtype)
    return float((sizes - 3 * width / 8).sum()), weights @ ((basis * ratios) @ basis.T)


PENALTIES: dict[str, Penalty] = {"frobenius": frobenius, "trace": trace_norm}


@dataclass(frozen=True)
class SlopePrior:
    """A normal prior on the (k, m) slopes of k covariates: mean + a shared part + a tag's own.

    The shared part lets a tag with no example follow the others. It is integrated out, so it is not
    a variable of the solver.
    """

    mean: np.ndarray
    """(k, m) or (k, 1)."""
    shared: np.ndarray
    """(k, 1) variances of the part that all tags share."""
    own: np.ndarray
    """(k, m) or (k, 1) variances of each tag's own part."""

    def __call__(self, slopes: np.ndarray) -> tuple[float, np.ndarray]:
        gaps = slopes - self.mean
        precisions = np.broadcast_to(1 / self.own, gaps.shape)
        pull = self.shared * (precisions * gaps).sum(1, keepdims=True)
        common = pull / (1 + self.shared * precisions.sum(1, keepdims=True))
        gradient = precisions * (gaps - common)
        return inner(gaps, gradient) / 2, gradient


def inner(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of a * b over two matrices, accurate enough for a line search in float32."""
    return float(np.einsum("ij,ij->i", a, b).sum(dtype=np.float64))
