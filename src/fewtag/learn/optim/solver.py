"""L-BFGS for smooth convex functions of a large array, in the array's own number type.

scipy's L-BFGS-B works in float64, pays for bounds and takes no preconditioner: with 200,000
variables its own work per step exceeds the objective's.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Function = Callable[[np.ndarray], tuple[float, np.ndarray]]

_SUFFICIENT_DECREASE = 1e-4
_MAX_BACKTRACKS = 30


@dataclass(frozen=True)
class Solution:
    """Where the solver stopped, and the objective at the start and after each step."""

    point: np.ndarray
    history: list[float]
    converged: bool

    @property
    def iterations(self) -> int:
        return len(self.history) - 1


def minimise(
    function: Function,
    start: np.ndarray,
    *,
    curvature: np.ndarray | float = 1.0,
    tol: float = 1e-6,
    max_iter: int = 500,
    memory: int = 8,
) -> Solution:
    """Minimise a non-negative `function`, which gives its value and a new gradient array.

    `curvature` is a guess at the Hessian's diagonal. The search ends when two steps in a row have
    each gained less than `tol` of the value, or when the number type can show no further gain.
    It remembers `memory` steps, each of which costs a few passes over the point.
    """
    point = np.ascontiguousarray(start)
    diagonal = np.broadcast_to(1 / curvature, point.shape).astype(point.dtype)
    inverse = _InverseHessian(diagonal, memory)
    value, gradient = function(point)
    history = [value]
    for _ in range(max_iter):
        found = _line_search(function, point, value, gradient, inverse.descent(gradient))
        if found is None:
            return Solution(point, history, converged=bool(np.isfinite(value)))
        inverse.remember(found[0] - point, found[2] - gradient)
        point, value, gradient = found
        history.append(value)
        if len(history) > 3 and history[-3] - value <= 2 * tol * value:
            return Solution(point, history, converged=True)
    return Solution(point, history, converged=False)


def _line_search(
    function: Function, point: np.ndarray, value: float, gradient: np.ndarray, step: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """Shorten the step until it gains enough. Convexity makes a curvature test needless."""
    slope = float(np.vdot(gradient, step))
    visible = np.finfo(point.dtype).eps * abs(value) / 8
    for _ in range(_MAX_BACKTRACKS):
        if not -slope > visible:
            break
        trial = point + step
        trial_value, trial_gradient = function(trial)
        if trial_value <= value + _SUFFICIENT_DECREASE * slope:
            return trial, trial_value, trial_gradient
        parabola_minimum = -slope / (2 * (trial_value - value - slope))
        shrink = min(0.5, max(0.1, parabola_minimum))
        step *= shrink
        slope *= shrink
    return None


class _InverseHessian:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4) over a scaled diagonal.

    scipy's `axpy` would save a pass, but its BLAS threads and numpy's would fight for the cores.
    """

    def __init__(self, diagonal: np.ndarray, memory: int) -> None:
        self._diagonal = diagonal.ravel()
        self._scale = 1.0
        self._pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=memory)

    def remember(self, move: np.ndarray, change: np.ndarray) -> None:
        move, change = move.ravel(), change.ravel()
        product = float(move @ change)
        size = float(change @ (change * self._diagonal))
        if product > 0 and size > 0:
            self._pairs.append((move, change, product))
            self._scale = product / size

    def descent(self, gradient: np.ndarray) -> np.ndarray:
        direction = -gradient.ravel()
        shares, scaled = [], np.empty_like(direction)
        for move, change, product in reversed(self._pairs):
            shares.append(float(move @ direction) / product)
            direction -= np.multiply(change, shares[-1], out=scaled)
        direction *= self._diagonal
        direction *= self._scale
        for (move, change, product), share in zip(self._pairs, reversed(shares), strict=True):
            direction += np.multiply(move, share - float(change @ direction) / product, out=scaled)
        return direction.reshape(gradient.shape)
