"""Scores that are smooth over a graph and close to given targets (Zhuang et al. 2013, section 3.1).

For each column f, with its targets y and the strength h with which each row is held to them:

    minimise f' L f + Σ_i h_i (f_i - y_i)²,   that is, solve (L + diag(h)) f = h y.

L is the normalised Laplacian. The paper has h = μ on labelled rows and 0 elsewhere.
"""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

_Steps = Iterator[None]
"""Improves the scores and the system's residual in place, and yields after each step."""


def diffuse(
    laplacian: sparse.csr_array,
    targets: np.ndarray,
    strengths: np.ndarray,
    *,
    solver: str = "cg",
    tol: float = 1e-6,
    max_iter: int = 2000,
) -> tuple[np.ndarray, int]:
    """The (n, c) scores, in the type of `targets`, and the number of steps taken from them.

    `strengths` is (n, 1), or (n, c) where the columns have labels on different rows. Where a
    strength is 0, the target is only a start.
    """
    laplacian, strengths = laplacian.astype(targets.dtype), strengths.astype(targets.dtype)
    scores, pull = targets.copy(), strengths * targets
    residual = -(laplacian @ scores)
    enough = tol**2 * np.maximum(_dots(pull, pull), strengths.max(axis=0) ** 2)
    for n_iter, _ in enumerate(SOLVERS[solver](laplacian, strengths, scores, residual), 1):
        if (_dots(residual, residual) <= enough).all():
            break
        if n_iter == max_iter:
            from sklearn.exceptions import ConvergenceWarning  # Slow to load.

            message = f"propagation did not converge in {max_iter} iterations: raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
            break
    return scores, n_iter


def _conjugate_gradients(
    laplacian: sparse.csr_array, strengths: np.ndarray, scores: np.ndarray, residual: np.ndarray
) -> _Steps:
    """Equation 14. All columns share each product with the graph, which scipy's cg cannot do."""
    scale = 1 / (1 + strengths)
    direction = scale * residual
    size = _dots(residual, direction)
    while True:
        bent = laplacian @ direction + strengths * direction
        step = _ratio(size, _dots(direction, bent))
        scores += step * direction
        residual -= step * bent
        scaled = scale * residual
        size, previous = _dots(residual, scaled), size
        direction = scaled + _ratio(size, previous) * direction
        yield


def _iteration(
    laplacian: sparse.csr_array, strengths: np.ndarray, scores: np.ndarray, residual: np.ndarray
) -> _Steps:
    """Equation 15, which is a step of 1 / (1 + μ) along the residual."""
    while True:
        change = residual / (1 + strengths.max())
        scores += change
        residual -= laplacian @ change + strengths * change
        yield


SOLVERS: dict[str, Callable[[sparse.csr_array, np.ndarray, np.ndarray, np.ndarray], _Steps]] = {
    "cg": _conjugate_gradients,
    "iteration": _iteration,
}


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("nc,nc->c", a, b)


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a / b, or 0 for a column that is already solved."""
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)
