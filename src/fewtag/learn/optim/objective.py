"""The one objective behind the paper's model and the default one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fewtag.learn.optim.losses import Loss
from fewtag.learn.optim.penalties import Penalty, SlopePrior, frobenius, inner
from fewtag.learn.optim.solver import Solution, minimise

Matrix = Any
"""Dense, sparse, or for `smoothness` any operator with `@` and `diagonal()`."""

_ROUGH, _SHORT_MEMORY, _LONG_MEMORY = 2e-4, 4, 8
"""Solves to a rough tolerance take too few steps to gain from a long L-BFGS memory."""
_COVARIATE_CURVATURE = 0.35
"""A covariate is mostly large where the answer is sure, and the loss is flat."""


@dataclass(frozen=True)
class Objective:
    """Loeff et al. 2009, eq. 7, with an optional term for covariates such as the tags' names.

        loss(X W + sum_k A[k] * C[k]) + alpha penalty(W) + manifold tr(W' G W) + slope_prior(A)

    X is `features` (n, d), W (d, m), C `covariates` (k, n, m), A (k, m), and G is `smoothness`
    (d, d), X'LX over the whole collection divided by its size. The loss is a sum and the rest is a
    prior, so good weights depend on neither the number of labelled rows nor of unlabelled ones.

    A point is W with A below it: (d + k, m).
    """

    features: Matrix
    loss: Loss
    penalty: Penalty = frobenius
    alpha: float = 1.0
    manifold: float = 0.0
    smoothness: Matrix = None
    covariates: np.ndarray | None = None
    slope_prior: SlopePrior | None = None

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        d = self.features.shape[1]
        weights, gradient = point[:d], np.empty_like(point)
        value, errors = self.loss(scores(point, self.features, self.covariates))
        size, pull = self.penalty(weights)
        value += self.alpha * size
        np.add(self.features.T @ errors, float(self.alpha) * pull, out=gradient[:d])
        if self.manifold:
            roughness = self.smoothness @ weights
            value += self.manifold * inner(weights, roughness)
            gradient[:d] += 2 * float(self.manifold) * roughness
        if self.covariates is not None and self.slope_prior is not None:
            size, pull = self.slope_prior(point[d:])
            value += size
            gradient[d:] = np.einsum("knm,nm->km", self.covariates, errors) + pull
        return value, gradient

    def solve(
        self, start: np.ndarray | None = None, *, tol: float = 1e-6, max_iter: int = 500
    ) -> Solution:
        """The minimum. It is found soonest when the features are on their `principal_axes`."""
        curvature = self._curvature()
        if start is None:
            start = np.zeros(curvature.shape, self.features.dtype)
            if self.slope_prior is not None:
                start[self.features.shape[1] :] = self.slope_prior.mean
        memory = _SHORT_MEMORY if tol >= _ROUGH else _LONG_MEMORY
        return minimise(self, start, curvature=curvature, tol=tol, max_iter=max_iter, memory=memory)

    def _curvature(self) -> np.ndarray:
        per_entry = self.loss.curvature()
        if sparse.issparse(self.features):
            energy = np.asarray(self.features.power(2).sum(0)).ravel()
        else:
            energy = np.einsum("ij,ij->j", self.features, self.features)
        curvature = np.outer(energy, per_entry)
        curvature += self.alpha
        if self.manifold:
            curvature += 2 * self.manifold * self.smoothness.diagonal()[:, None]
        if self.covariates is not None and self.slope_prior is not None:
            energy = _COVARIATE_CURVATURE * np.square(self.covariates).sum(1)
            curvature = np.vstack([curvature, energy * per_entry + 1 / self.slope_prior.own])
        # Without a penalty, a direction that the rows do not span has no curvature at all.
        return np.maximum(curvature, 0 if self.alpha else 1e-10 * curvature.max(initial=0)) + 1e-20


def scores(point: np.ndarray, features: Matrix, covariates: np.ndarray | None = None) -> np.ndarray:
    """The (n, m) scores of any rows at a point."""
    d = features.shape[1]
    result = features @ point[:d]
    if covariates is not None:
        result += np.einsum("knm,km->nm", covariates, point[d:])
    return result


def principal_axes(features: np.ndarray, *, complete: bool = False) -> np.ndarray:
    """(d, r) orthonormal axes along which the columns of `features @ axes` are orthogonal.

    Both penalties are unchanged by the rotation, and a diagonal then describes the Hessian well.
    With no manifold term the optimum lies in the rows' span, so r <= min(n, d); the manifold term
    reaches outside it and needs the `complete` set, r = d.
    """
    n, d = features.shape
    if complete or n >= d:
        return np.linalg.eigh((features.T @ features).astype(np.float64))[1].astype(features.dtype)
    rows = features.astype(np.float64)
    energy, mixes = np.linalg.eigh(rows @ rows.T)
    kept = energy > 1e-10 * energy.max(initial=0)
    return (rows.T @ (mixes[:, kept] / np.sqrt(energy[kept]))).astype(features.dtype)
