"""From margins to probabilities.

The re-weighted hinge treats every tag as if half the images had it, so a margin says nothing of
how rare its tag is, and most tags have too few yeses for a sigmoid of their own. The log odds are
instead a sum of four covariates, whose slopes are shared by the tags unless a tag's answers
disagree.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from fewtag.learn.optim.losses import Logistic
from fewtag.learn.optim.objective import Objective
from fewtag.learn.optim.penalties import SlopePrior
from fewtag.learn.papers.loeff.path import margins

# Per covariate, the slope's prior mean, the variance that tags share, and that of a tag on its own.
_PRIOR = np.array(
    [
        [-1.0, 1.0, 0.1],  # a constant
        [1.0, 0.1, 0.001],  # the log odds of the tag among the answers
        [1.0, 0.5, 0.05],  # the margin, in standard deviations over the collection
        [1.0, 1.0, 0.1],  # the margin, less its mean over the collection
    ],
    np.float32,
)
_LEAST_GAIN = 0.05  # a positive slope keeps the probabilities in the order of the margins


@dataclass(frozen=True)
class Classifiers:
    """(d + 1, m) weights, and (m,) statistics that turn their margins into covariates."""

    weights: np.ndarray
    log_odds: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray, answers: np.ndarray, sample: np.ndarray) -> Self:
        """Describe weights fitted to `answers`, by their margins on rows of the collection."""
        yeses, known = (answers == 1).sum(0), (answers >= 0).sum(0)
        log_odds = logit((yeses + 0.1) / (known + 2)).astype(np.float32)
        typical = margins(sample, weights)
        return cls(weights, log_odds, typical.mean(0), np.maximum(typical.std(0), 1e-3))

    @property
    def learned(self) -> np.ndarray:
        return np.count_nonzero(self.weights, axis=0) > 0

    def covariates(self, rows: np.ndarray) -> np.ndarray:
        """(4, n, m), in the order of the prior."""
        centred = margins(rows, self.weights) - self.mean
        parts = np.broadcast_arrays(np.float32(1), self.log_odds, centred / self.spread, centred)
        return np.stack(parts)

    def calibrated(self, slopes: np.ndarray) -> np.ndarray:
        """(d + 1, m) weights whose margins are log odds. An unlearned tag keeps its plain rate."""
        constant, rarity, standard, plain = slopes
        gain = np.maximum(standard / self.spread + plain, _LEAST_GAIN)
        weights = gain * self.weights
        offset = constant + rarity * self.log_odds - gain * self.mean
        weights[-1] += np.where(self.learned, offset, self.log_odds)
        return weights


def fit_slopes(covariates: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The (4, m) slopes that best explain (n, m) answers by held-out covariates. n can be 0."""
    mean, shared, own = _PRIOR.T[..., None]
    no_features = np.empty((len(answers), 0), np.float32)
    prior = SlopePrior(mean, shared, own)
    objective = Objective(
        no_features, Logistic.of(answers), covariates=covariates, slope_prior=prior
    )
    return objective.solve(tol=1e-5).point
