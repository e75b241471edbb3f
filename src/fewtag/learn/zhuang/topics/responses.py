"""How labels depend on a document's topic shares: one class of several, or many yes/no tags."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import linalg, optimize, special


class Response(ABC):
    """Labels whose logits are `shares @ coef.T`. The shares sum to 1, so there is no intercept.

    `targets` is (documents, outputs), from 0 to 1. `known` broadcasts to it, and weighs each
    label: 0 where there is none.
    """

    def __init__(self, targets: np.ndarray, known: np.ndarray) -> None:
        self.targets = targets.astype(np.float32)
        self.known = known.astype(np.float32)

    @staticmethod
    @abstractmethod
    def probabilities(logits: np.ndarray) -> np.ndarray:
        """The expected targets."""

    @staticmethod
    @abstractmethod
    def logits(probabilities: np.ndarray) -> np.ndarray:
        """An inverse of `probabilities`."""

    @staticmethod
    @abstractmethod
    def log_partition(logits: np.ndarray) -> np.ndarray:
        """The normaliser whose gradient is `probabilities`, in the shape of `known`."""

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
        # Topics differ widely in use. L-BFGS is preconditioned by the diagonal curvature.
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

    @staticmethod
    def probabilities(logits: np.ndarray) -> np.ndarray:
        return special.softmax(logits, axis=1)

    @staticmethod
    def logits(probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities)

    @staticmethod
    def log_partition(logits: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce(logits, axis=1, keepdims=True)


class Tags(Response):
    """One two-class response for each tag, all over the same topics."""

    @staticmethod
    def probabilities(logits: np.ndarray) -> np.ndarray:
        return special.expit(logits)

    @staticmethod
    def logits(probabilities: np.ndarray) -> np.ndarray:
        return special.logit(probabilities)

    @staticmethod
    def log_partition(logits: np.ndarray) -> np.ndarray:
        return np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
