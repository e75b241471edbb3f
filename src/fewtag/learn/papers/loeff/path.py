"""The paper's objective on one set of labelled rows, solved at any number of weights."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from fewtag.learn.optim.losses import LOSSES
from fewtag.learn.optim.penalties import Penalty, trace_norm
from fewtag.learn.papers.loeff.design import Design

_TYPICAL_MANIFOLD = 10.0


class RegularisationPath:
    """Loeff et al. 2009, eq. 7, for a design and its (n, m) answers, with warm starts.

    A tag that lacks a yes or a no is not `learnable`: as in the paper, none of its answers has
    any weight, and its classifier is zero.
    """

    def __init__(self, design: Design, answers: np.ndarray, loss: str = "hinge") -> None:
        self.learnable = (answers == 1).any(0) & (answers == 0).any(0)
        self._loss = LOSSES[loss](answers[:, self.learnable], design.features.dtype)
        if design.covariates is not None:
            design = replace(design, covariates=design.covariates[..., self.learnable])
        features, smoothness, axes = design.features, design.smoothness, None
        if isinstance(smoothness, np.ndarray):
            # The solver's diagonal preconditioner is best on the eigenvectors of the Hessian.
            per_entry = self._loss.curvature().sum() / max(self.learnable.sum(), 1)
            hessian = per_entry * (features.T @ features) + 2 * _TYPICAL_MANIFOLD * smoothness
            axes = eigh(hessian.astype(features.dtype), driver="evd")[1]
            features, smoothness = features @ axes, axes.T @ smoothness @ axes
        self._design = replace(design, features=features, smoothness=smoothness, axes=axes)
        self._last: np.ndarray | None = None

    def solve(
        self, alpha: float, manifold: float, *, penalty: Penalty = trace_norm, tol: float = 1e-4
    ) -> np.ndarray:
        """The (d + k, m) weights on the design's d features and k covariates."""
        design, d = self._design, self._design.features.shape[1]
        k = 0 if design.covariates is None else len(design.covariates)
        point = np.zeros((d + k, len(self.learnable)), design.features.dtype)
        if self.learnable.any():
            objective = design.objective(self._loss, penalty, alpha, manifold)
            self._last = objective.solve(self._last, tol=tol).point
            point[:, self.learnable] = np.vstack([design.weights(self._last), self._last[d:]])
        return point


def margins(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The (n, m) outputs of classifiers whose intercepts are last. The paper cuts them at zero."""
    return rows @ weights[:-1] + weights[-1]
