"""The design matrix and manifold term, prepared once for any number of weights and folds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from fewtag.learn.graphs.neighbours import Rows
from fewtag.learn.graphs.weights import normalised_laplacian
from fewtag.learn.model.linear.summary import smoothness
from fewtag.learn.model.linear.trust import trust_in_names
from fewtag.learn.model.linear.zero_shot import ZeroShotPrior, slope_prior
from fewtag.learn.optim.losses import Logistic, Loss
from fewtag.learn.optim.objective import Matrix, Objective, principal_axes
from fewtag.learn.optim.penalties import Penalty

_MAX_SQUARE = 2500
"""The largest side of a square matrix that is worth building and decomposing."""


@dataclass(frozen=True)
class Design:
    """The labelled rows and X'LX / N, both on `axes` where a rotation is affordable."""

    features: Matrix
    smoothness: Matrix
    axes: np.ndarray | None
    names: ZeroShotPrior | None = None
    covariates: np.ndarray | None = None
    """The zero-shot prior's covariates for the labelled rows."""

    @classmethod
    def of(
        cls, X: Rows, labelled: np.ndarray, graph: sparse.sparray | None, *, intercept: bool
    ) -> Self:
        if graph is None:
            X, labelled = X[labelled], np.ones(labelled.sum(), bool)
        if intercept:
            ones = np.ones((X.shape[0], 1), X.dtype)
            X = sparse.hstack([X, ones], "csr") if sparse.issparse(X) else np.hstack([X, ones])
        rows, d = X[labelled], X.shape[1]
        if sparse.issparse(X) or (min(rows.shape) if graph is None else d) > _MAX_SQUARE:
            return cls(rows, None if graph is None else _Smoothness(X, graph), None)
        axes = principal_axes(rows, complete=graph is not None)
        # Rotated first: in float32, a large mean would mask the other directions of X'LX.
        X = X @ axes
        return cls(X[labelled], None if graph is None else smoothness(X, graph), axes)

    @classmethod
    def padded(cls, rows: np.ndarray, smoothness: np.ndarray) -> Self:
        """From a (d, d) X'LX / N, with an intercept that the manifold term leaves out."""
        features = np.pad(rows, ((0, 0), (0, 1)), constant_values=1)
        return cls(features, np.pad(smoothness, (0, 1)), None)

    def take(self, rows: np.ndarray) -> Self:
        covariates = None if self.covariates is None else self.covariates[:, rows]
        return replace(self, features=self.features[rows], covariates=covariates)

    def objective(self, loss: Loss, penalty: Penalty, alpha: float, manifold: float) -> Objective:
        prior = None if self.names is None else slope_prior(named=True)
        return Objective(
            self.features, loss, penalty, alpha, manifold, self.smoothness, self.covariates, prior
        )

    def named(self, names: ZeroShotPrior, labelled_rows: np.ndarray) -> Self:
        return replace(self, names=names, covariates=names(labelled_rows))

    def trusting(self, answers: np.ndarray) -> Self:
        """With each tag's zero-shot prior scaled by how well it agrees with these answers."""
        if self.names is None or self.covariates is None:
            return self
        trust = trust_in_names(self.covariates[1], Logistic.of(answers))
        covariates = np.concatenate([self.covariates[:1], self.covariates[1:] * trust])
        return replace(self, names=self.names.scaled(trust), covariates=covariates)

    def weights(self, point: np.ndarray) -> np.ndarray:
        """A solver's point as weights on the columns of X."""
        weights = point[: self.features.shape[1]]
        return weights if self.axes is None else self.axes @ weights


class _Smoothness:
    """X'LX / N as an operator, for sparse or wide X."""

    def __init__(self, X: Rows, graph: sparse.sparray) -> None:
        self._X = X
        self._laplacian = (normalised_laplacian(graph) / X.shape[0]).astype(X.dtype)
        differences = self._laplacian @ X
        products = X * differences if isinstance(X, np.ndarray) else X.multiply(differences)
        self._diagonal = np.asarray(products.sum(0)).ravel()

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        return self._X.T @ (self._laplacian @ (self._X @ weights))

    def diagonal(self) -> np.ndarray:
        return self._diagonal
