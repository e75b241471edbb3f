"""The paper's objective on one set of labelled rows, solved at any number of weights."""

import numpy as np
from scipy.linalg import eigh

from fewtag.learn.optim.losses import SmoothedHinge
from fewtag.learn.optim.objective import Objective
from fewtag.learn.optim.penalties import Penalty, trace_norm

_TYPICAL_MANIFOLD = 10.0


class Problem:
    """Loeff et al. 2009, eq. 7, for (n, d) rows, their (n, m) answers and a (d, d) X'LX / N.

    A constant 1 is appended to each row. A tag that lacks a yes or a no is not `learnable`: as in
    the paper, none of its answers has any weight, and its classifier is zero.
    """

    def __init__(self, rows: np.ndarray, answers: np.ndarray, smoothness: np.ndarray) -> None:
        self.learnable = (answers == 1).any(0) & (answers == 0).any(0)
        self._loss = SmoothedHinge(answers[:, self.learnable])
        features = np.pad(rows, ((0, 0), (0, 1)), constant_values=1)
        smoothness = np.pad(smoothness, (0, 1))
        # On the axes of a typical Hessian, the solver's diagonal guess at it is close.
        per_entry = self._loss.curvature().sum() / max(self.learnable.sum(), 1)
        hessian = per_entry * (features.T @ features) + 2 * _TYPICAL_MANIFOLD * smoothness
        self._axes = eigh(hessian.astype(np.float32), driver="evd")[1]
        self._features = features @ self._axes
        self._smoothness = self._axes.T @ smoothness @ self._axes
        self._last: np.ndarray | None = None

    def solve(
        self, alpha: float, manifold: float, *, penalty: Penalty = trace_norm, tol: float = 1e-4
    ) -> np.ndarray:
        """The (d + 1, m) classifiers, intercepts last. The search starts where the last ended."""
        weights = np.zeros((len(self._axes), len(self.learnable)), np.float32)
        if self.learnable.any():
            objective = Objective(
                self._features, self._loss, penalty, alpha, manifold, self._smoothness
            )
            self._last = objective.solve(self._last, tol=tol).point
            weights[:, self.learnable] = self._axes @ self._last
        return weights


def margins(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The (n, m) outputs of the classifiers. The paper gives a tag where this is above zero."""
    return rows @ weights[:-1] + weights[-1]
