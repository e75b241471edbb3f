"""The solver that writes each row as a combination of the others.

It solves problem 3 of Zhuang et al. (2013), in the paper's layout of one sample a column:

    minimise ‖Z‖_* + β ‖Z‖_1 + λ Σ_j ‖E_j‖   subject to   X = XZ + E,  diag(Z) = 0.

Each term gets a variable of its own, tied to Z by a constraint: E, a sparse copy of Z and a
low-rank copy. Given Z these three are independent, so this is two-block ADMM, which converges
for any penalties. The step in Z is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from fewtag.core.errors import InputError

_RELAXATION = 1.8
_BALANCING_ROUNDS = range(5, 61, 5)
_FLOAT32_TOLERANCE = 1e-4
"""The tightest tolerance that single precision reaches."""


@dataclass(frozen=True)
class AdmmSolution:
    """The result for n rows."""

    coefficients: np.ndarray
    """(n, n), the transpose of Z: row i rebuilds sample i. Small entries are exactly zero."""
    corruption: np.ndarray
    """(n,) lengths of the columns of E."""
    n_iter: int
    converged: bool


def shrink_columns(matrix: np.ndarray, threshold: float) -> np.ndarray:
    """The proximal operator of the ℓ2,1 norm."""
    lengths = np.linalg.norm(matrix, axis=0)
    kept = np.maximum(lengths - threshold, 0)
    return matrix * np.divide(kept, lengths, out=kept, where=kept > 0)


def shrink_entries(matrix: np.ndarray, threshold: float) -> np.ndarray:
    """The proximal operator of the ℓ1 norm, among matrices with a zero diagonal."""
    shrunk = matrix - matrix.clip(-threshold, threshold)
    np.fill_diagonal(shrunk, 0)
    return shrunk


def _shrink_singular_values(matrix: np.ndarray, threshold: float) -> np.ndarray:
    # Twice as quick as an SVD, and the small values that squaring makes inexact are dropped anyway.
    squares, vectors = linalg.eigh(matrix.T @ matrix, driver="evd", check_finite=False)
    first = np.searchsorted(squares, threshold**2, side="right")
    vectors = vectors[:, first:]
    return (matrix @ vectors * (1 - threshold / np.sqrt(squares[first:]))) @ vectors.T


def _norm(matrix: np.ndarray) -> float:
    return float(np.linalg.norm(matrix))


class _Term:
    """One term of the objective: a variable that must come to equal a function of Z."""

    def __init__(
        self,
        shrink: Callable[[np.ndarray, float], np.ndarray],
        like: np.ndarray,
        weight: float,
        penalty: float,
    ) -> None:
        self.shrink, self.weight, self.penalty = shrink, weight, penalty
        self.value = np.zeros_like(like)
        self.multiplier = np.zeros_like(like)
        self.gap = self.change = np.inf

    @property
    def pull(self) -> np.ndarray:
        """This term's target for its function of Z."""
        return self.value - self.multiplier

    def follow(self, target: np.ndarray) -> None:
        """Update the variable and its scaled multiplier, given the function's new value."""
        previous = self.value
        point = previous + _RELAXATION * (target - previous) + self.multiplier
        self.value = self.shrink(point, self.weight / self.penalty)
        self.multiplier = point - self.value
        self.gap, self.change = _norm(target - self.value), _norm(self.value - previous)

    def balance(self, size: float) -> None:
        """Residual balancing: adapt the penalty to equalise the primal and dual residuals."""
        primal, dual = self.gap * _norm(self.multiplier), self.change * size
        if primal > 0 or dual > 0:
            factor = min(max((primal / dual) ** 0.5, 1 / 3), 3.0) if dual > 0 else 3.0
            self.penalty *= factor
            self.multiplier /= factor


def solve_representation(
    gram: np.ndarray,
    *,
    low_rank: bool,
    sparsity: float,
    error_weight: float,
    tol: float,
    max_iter: int,
) -> AdmmSolution:
    """Solve the problem from `gram`, the (n, n) float64 inner products of the samples.

    `sparsity` is β and `error_weight` is λ; infinity gives the noise-free problem 2. Without
    `low_rank` the nuclear norm is left out. The residuals stop below `tol` times the norm of Z.
    """
    scales, basis = _row_space(gram)
    if np.isinf(error_weight):
        _require_exact_solution(basis)
    dtype: Any = np.float32 if tol >= _FLOAT32_TOLERANCE else np.float64
    scales, basis = scales.astype(dtype)[:, None], basis.astype(dtype)
    # A rotation of X that drops its null space leaves the problem as it was.
    data = np.ascontiguousarray(scales * basis.T)
    copy = partial(_Term, like=np.empty(gram.shape, dtype))
    errors = _Term(shrink_columns, data, float(error_weight), penalty=3.0)
    sparse = copy(shrink_entries, weight=float(sparsity), penalty=6.0)
    copies = [sparse]
    if low_rank:
        copies.append(copy(_shrink_singular_values, weight=1.0, penalty=8.0))

    for n_iter in range(1, max_iter + 1):
        # Least squares in Z: the copies decide alone outside the row space of X.
        total = sum(term.penalty for term in copies)
        wanted = sum(term.penalty / total * term.pull for term in copies)
        inside = basis.T @ wanted
        solved = errors.penalty * scales * (data - errors.pull) + total * inside
        solved /= errors.penalty * scales**2 + total
        coefficients = wanted + basis @ (solved - inside)

        errors.follow(data - scales * solved)
        for term in copies:
            term.follow(coefficients)

        size = max(_norm(sparse.value), 1e-3 * len(gram) ** 0.5)
        residuals = [(term.gap, term.change) for term in (errors, *copies)]
        converged = bool(np.linalg.norm(residuals, axis=0).max() <= tol * size)
        if converged:
            break
        if n_iter in _BALANCING_ROUNDS:
            errors.balance(_norm(data - errors.value))
            for term in copies:
                term.balance(size)
    return AdmmSolution(sparse.value.T, np.linalg.norm(errors.value, axis=0), n_iter, converged)


def _row_space(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The non-zero singular values of X, and its right singular vectors as columns."""
    squares, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    kept = squares > 1e-13 * squares[-1]
    return np.sqrt(squares[kept]), vectors[:, kept]


def _require_exact_solution(basis: np.ndarray) -> None:
    # A sample lies outside the span of the others exactly when its leverage is 1.
    alone = int(np.count_nonzero((basis**2).sum(axis=1) > 1 - 1e-9))
    if alone:
        raise InputError(
            f"the noise-free form has no solution: {alone} of {len(basis)} rows are no"
            " combination of the others; give a finite error_weight"
        )
