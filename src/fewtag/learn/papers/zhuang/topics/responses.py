"""How labels depend on a document's topic shares: one class of several, or many yes/no tags."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import linalg, optimize, special


class Response:
    """Labels whose logits are `shares @ coef.T`. The shares sum to 1, so there is no intercept.

    `targets` is (documents, outputs), from 0 to 1. `known` broadcasts to it, and weighs each
    label: 0 where there is none.
    """

    probabilities: ClassVar[Callable[..., np.ndarray]]
    """From logits to the expected targets."""
    logits: ClassVar[Callable[..., np.ndarray]]
    """An inverse of `probabilities`."""
    log_partition: ClassVar[Callable[..., np.ndarray]]
    """The normaliser whose gradient is `probabilities`, in the shape of `known`."""

    def __init__(self, targets: np.ndarray, known: np.ndarray) -> None:
        self.targets = targets.astype(np.float32)
        self.known = known.astype(np.float32)

    def residuals(self, logits: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
        """The gradient of the labels' log-likelihood in the logits of `rows`."""
        return self.known[rows] * (self.targets[rows] - self.probabilities(logits))

    def regress(
        self, shares: np.ndarray, penalty: float, start: np.ndarray | None = None, steps: int = 200
    ) -> np.ndarray:
        """The (outputs, topics) coef that maximises log-likelihood - penalty ‖coef - base‖² / 2.

        The base predicts each output's own frequency, so that a rare one stays rare in topics
        that its labels have not met.
        """
        rows = np.flatnonzero(self.known.any(axis=1))
        shares, known = shares[rows].astype(np.float64), self.known[rows]
        observed = (known * self.targets[rows]).T @ shares
        rates = ((known * self.targets[rows]).sum(axis=0) + 0.5) / (known.sum(axis=0) + 1)
        base = self.logits(rates)[:, None]
        # Topics differ widely in use. L-BFGS is preconditioned by a typical Hessian.
        root = linalg.cholesky(0.05 * shares.T @ shares + penalty * np.eye(shares.shape[1]))
        inverse = linalg.inv(root)

        def loss(levelled: np.ndarray) -> tuple[float, np.ndarray]:
            coef = base + levelled.reshape(observed.shape) @ inverse.T
            logits = shares @ coef.T
            value = (known * self.log_partition(logits)).sum()
            value += (penalty / 2 * (coef - base) ** 2 - coef * observed).sum()
            gradient = penalty * (coef - base) - self.residuals(logits, rows).T @ shares
            return value, (gradient @ inverse).ravel()

        first = np.zeros_like(observed) if start is None else (start - base) @ root.T
        result = optimize.minimize(
            loss, first.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": steps}
        )
        return base + result.x.reshape(observed.shape) @ inverse.T


class Classes(Response):
    """The softmax response of Wang, Blei and Fei-Fei (2009). `known` has one column."""

    probabilities = staticmethod(partial(special.softmax, axis=1))
    logits = staticmethod(np.log)
    log_partition = staticmethod(partial(np.logaddexp.reduce, axis=1, keepdims=True))


class Tags(Response):
    """One two-class response for each tag, all over the same topics."""

    probabilities = staticmethod(special.expit)
    logits = staticmethod(special.logit)
    log_partition = staticmethod(lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))
