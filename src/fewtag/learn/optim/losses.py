"""Losses over the known entries of an answer matrix, summed."""

from collections.abc import Callable
from typing import Protocol, Self

import numpy as np


class Loss(Protocol):
    """A smooth function of the (n, m) scores."""

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and its gradient, in the scores' number type."""

    def curvature(self) -> np.ndarray:
        """(m,) typical second derivatives per entry. They only speed the solver up."""


def smooth_abs(x: np.ndarray, width: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """The quartic that meets |x| at the width with two equal derivatives, and its slope."""
    inside = np.clip(x / width, -1, 1)
    square = inside * inside
    quartic = (3 + square * (6 - square)) * (width / 8)
    return np.maximum(quartic, np.abs(x)), inside * (1.5 - 0.5 * square)


class SmoothedHinge:
    """Loeff et al. 2009, eq. 2 and 8: sum of weight * h(sign * score).

    h(z) = (u + a(u)) / 2 with u = 1 - z, and a is `smooth_abs`. Per tag, a yes weighs the share of
    noes and a no the share of yeses. That would leave a tag with only one kind of answer no weight
    at all, so the missing kind counts as seen once.
    """

    def __init__(self, answers: np.ndarray, dtype: np.typing.DTypeLike = np.float32) -> None:
        yes, no = answers == 1, answers == 0
        yeses, noes = np.maximum(yes.sum(0), 1), np.maximum(no.sum(0), 1)
        self.weights = ((yes * noes + no * yeses) / (yeses + noes)).astype(dtype)
        self.signs = np.where(yes, 1, -1).astype(dtype)
        self._half_slopes = -0.5 * self.weights * self.signs

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        shortfall = 1 - self.signs * scores
        size, slope = smooth_abs(shortfall)
        size += shortfall
        size *= self.weights
        slope += 1
        slope *= self._half_slopes
        return _total(size) / 2, slope

    def curvature(self) -> np.ndarray:
        return 0.3 * self.weights.sum(0) / max(len(self.weights), 1)


class Logistic:
    """Sum of weight * (log(1 + exp(score)) - target * score), for targets from 0 to 1."""

    def __init__(self, targets: np.ndarray, weights: np.ndarray) -> None:
        self.targets, self.weights = targets, weights

    @classmethod
    def of(cls, answers: np.ndarray, dtype: np.typing.DTypeLike = np.float32) -> Self:
        """Every known answer weighs 1, so that the scores are log odds."""
        return cls((answers == 1).astype(dtype), (answers >= 0).astype(dtype))

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(np.clip(scores, -30, 30))
        values = np.maximum(np.log1p(odds), scores)
        values -= self.targets * scores
        values *= self.weights
        odds /= 1 + odds
        odds -= self.targets
        odds *= self.weights
        return _total(values), odds

    def curvature(self) -> np.ndarray:
        known = self.weights.sum(0)
        rate = ((self.weights * self.targets).sum(0) + 1) / (known + 2)
        return 0.5 * rate * (1 - rate) * known / max(len(self.weights), 1)


class PositiveUnlabelled(Logistic):
    """The logistic loss where a `silent` entry is a no, or a yes that nobody wrote down.

    If a true tag is written down with chance c, the `label_frequency`, silence has likelihood
    1 - c p (Elkan and Noto 2008). The loss of a silent entry levels off, so it is not quite convex.
    """

    def __init__(
        self, targets: np.ndarray, weights: np.ndarray, silent: np.ndarray, label_frequency: float
    ) -> None:
        super().__init__(targets, weights)
        self._unwritten = Logistic(np.zeros((), targets.dtype), weights * silent)
        self._shift = float(np.log1p(-label_frequency))

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = super().__call__(scores)
        relief, slope = self._unwritten(scores + self._shift)
        return value - relief, gradient - slope


LOSSES: dict[str, Callable[..., Loss]] = {"hinge": SmoothedHinge, "logistic": Logistic.of}


def _total(values: np.ndarray) -> float:
    # Short sums in float32 are quick; the long one needs float64 for the line search to see gains.
    return float(values.sum(1).sum(dtype=np.float64))
