"""The estimators' inputs, prepared once for any number of weights and folds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from fewtag.learn.default.trust import trust_in_names
from fewtag.learn.default.zero_shot import ZeroShotPrior
from fewtag.learn.graphs.laplacian import normalised_laplacian
from fewtag.learn.graphs.neighbours import Rows
from fewtag.learn.optim.losses import Logistic
from fewtag.learn.optim.objective import Matrix, principal_axes
from fewtag.learn.summary import smoothness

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
    """What the `names` say about the labelled rows."""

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
        # Rotated first: in float32, a large mean would drown the other directions of X'LX.
        X = X @ axes
        return cls(X[labelled], None if graph is None else smoothness(X, graph), axes)

    def named(self, names: ZeroShotPrior, labelled_rows: np.ndarray) -> Self:
        return replace(self, names=names, covariates=names(labelled_rows))

    def trusting(self, answers: np.ndarray) -> Self:
        """With each name turned down as far as these answers speak against it."""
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
