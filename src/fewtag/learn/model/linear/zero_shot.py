"""The zero-shot prior: log odds from the similarity of an image to each tag's name."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewtag.learn.names import Names
from fewtag.learn.optim.penalties import SlopePrior
from fewtag.learn.space import Sample, Space

_TEXT_WHITENING = 0.35
_TEXT_FLOOR = 3.0
_PRIOR_ROWS = 20

# Log odds from names alone, by logistic regression over the training rows of the benchmarks.
_BASE, _PER_MATCH = -4.5, 1.6
_COMMONNESS = -1.5, 2.05, 3.15
_COMMONNESS_RANGE = -4.5, 3.5
"""The range of those rows. The regression is not extrapolated beyond it."""

_PRIORS = {
    "intercept": [_BASE, 4.0, 2.0],
    "match": [_PER_MATCH, 1.0, 0.1],
    "commonness": [1.0, 0.25, 0.01],
}
"""Each slope's mean, its variance shared by all tags, and a tag's own variance."""


def slope_prior(*, named: bool) -> SlopePrior:
    """The prior on the slopes of `ZeroShotPrior`, or on the intercept alone."""
    rows = list(_PRIORS.values()) if named else [[-3.0, 9.0, 2.0]]
    return SlopePrior(*np.array(rows, np.float32).T[..., None])


@dataclass(frozen=True)
class ZeroShotPrior:
    """For a row x of the sample's space, `x @ directions + offsets` is each name's match.

    A match is a standard score over the collection, which hides whether the tag occurs there at
    all. `commonness`, in log odds, brings that back from the raw similarities.
    """

    directions: np.ndarray
    offsets: np.ndarray
    commonness: np.ndarray

    @classmethod
    def of(cls, names: Names, sample: Sample) -> Self:
        m, rows = len(names.vectors), sample.rows
        texts = np.vstack([names.vectors, names.background]).astype(np.float32)
        everyday = slice(m if len(names.background) else 0, None)
        # A text on its own has nothing to be compared with, and stays as it is.
        centre = texts.mean(0) if len(texts) > 1 else 0
        sharp = _decorrelate(texts - centre)
        plain = texts - (texts[everyday].mean(0) if len(texts) > 1 else 0)

        # Similarities are measured in units of those of everyday words, whatever the encoder.
        centred = rows - (mean := rows.mean(0))
        covariance = centred.T @ centred / len(rows)
        _, spread = _moments(sharp, sample.space, covariance, everyday)
        level, _ = _moments(plain, sample.space, covariance, everyday)
        spread = np.sqrt((len(rows) * spread[:m] ** 2 + _PRIOR_ROWS) / (len(rows) + _PRIOR_ROWS))
        commonness = _COMMONNESS[0] + _COMMONNESS[1] * level[:m] + _COMMONNESS[2] * (spread - 1)
        commonness = np.clip(commonness, *_COMMONNESS_RANGE)

        directions = _standardised(sharp[:m].T, covariance, len(rows))
        return cls(directions, -mean @ directions, commonness.astype(np.float32))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(3, n, m) covariates, in the order of `slope_prior`."""
        match = rows @ self.directions + self.offsets
        return np.stack(np.broadcast_arrays(np.float32(1), match, self.commonness))

    def scaled(self, trust: np.ndarray) -> Self:
        """Each name's covariates times its weight."""
        return type(self)(self.directions * trust, self.offsets * trust, self.commonness * trust)

    def even(self) -> Self:
        """For two classes, of which an average image is as likely to be one as the other."""
        return replace(self, commonness=np.full_like(self.commonness, -_BASE))

    def linear(self, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariates times their (3, m) slopes, as (d, m) weights and (m,) intercepts."""
        intercepts = slopes[0] + slopes[1] * self.offsets + slopes[2] * self.commonness
        return self.directions * slopes[1], intercepts


def _decorrelate(texts: np.ndarray) -> np.ndarray:
    """Partly whiten the texts, which damps the directions that many of them share."""
    left, sizes, right = np.linalg.svd(texts, full_matrices=False)
    relative = sizes**2 * texts.shape[1] / max(np.square(sizes).sum(), 1e-20)
    return (left * sizes * (relative + _TEXT_FLOOR) ** -_TEXT_WHITENING) @ right


def _moments(
    texts: np.ndarray, space: Space, covariance: np.ndarray, unit: slice
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation of each text's similarity to the images, over the size of some."""
    means = texts @ space.mean
    deviations = np.sqrt(_variances((texts / space.scale).T, covariance))
    size = max(np.sqrt(np.mean(means[unit] ** 2 + deviations[unit] ** 2)), 1e-12)
    return means / size, deviations / size


def _standardised(directions: np.ndarray, covariance: np.ndarray, n: int) -> np.ndarray:
    """Scaled to give n rows' scores a variance of 1. The estimate is shrunk for few rows."""
    usual = 3 * np.square(directions).mean(0)
    variance = (n * _variances(directions, covariance) + 2 * usual) / (n + 2)
    return directions / np.sqrt(np.maximum(variance, 1e-20))


def _variances(directions: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return np.maximum((covariance @ directions * directions).sum(0), 0)
