"""Whether labelled images are measurably unlike the unlabelled ones: two two-sample tests.

One compares the images' vectors, and finds a kind of image that the labels lack or favour. The
other compares how sure the model is, and finds labels that were given to the clear cases.

Where tags are barely visible, a large bias leaves only a faint trace in the pictures. So a
difference that is too small to prove anything is passed on, as a suspicion.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from fewtag.learn.evaluation.groups import comparable
from fewtag.learn.space import thinned

LEVEL = 0.02
"""Each test's significance level: how often it withholds the estimate of a fair sample."""
MOST_ROWS = 1000
FEWEST_ROWS = 10
_LEAST_EASIER, _LEAST_HARDER = 0.02, 0.1
"""Gaps in F1. Held-out images seem harder than they are, as their model had fewer labels."""
_FLIPS = 500


@dataclass(frozen=True)
class Scored:
    """Items, and what a model that had no answers for them says."""

    vectors: np.ndarray
    probabilities: np.ndarray
    given: np.ndarray
    groups: np.ndarray
    """Numbers that are equal for items that are not independent."""
    folders: np.ndarray
    """Paths within the collection, joined by `/`."""

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        other = replace(other, groups=other.groups + self.groups.max() + 1)
        pairs = ((getattr(self, x.name), getattr(other, x.name)) for x in fields(self))
        return type(self)(*map(np.concatenate, pairs))


class Shift(NamedTuple):
    difference: str | None = None
    """How the labelled images differ, in words; None if they do not, or if too few can tell."""
    suspicion: float = 0.0
    """Otherwise, the sum of the two tests' standard scores, where those point to a bias."""


def find_shift(labelled: Scored, unlabelled: Scored, seed: int) -> Shift:
    if min(len(labelled), len(unlabelled)) < FEWEST_ROWS:
        return Shift()
    sides = [side[thinned(np.arange(len(side)), MOST_ROWS + 1)] for side in (labelled, unlabelled)]
    weights = np.concatenate(
        [np.full(len(side), sign / len(side)) for side, sign in zip(sides, (1, -1), strict=True)]
    )
    both = sides[0] + sides[1]
    groups = np.unique(both.groups, return_inverse=True)[1]
    if (p_value := _mean_discrepancy_p(comparable(both.vectors), weights, groups, seed)) <= LEVEL:
        return Shift("look unlike the rest")
    gap, score = _expected_f1_gap(both.probabilities, both.given, weights, groups)
    if 2 * ndtr(-abs(score)) <= LEVEL and not -_LEAST_HARDER < gap < _LEAST_EASIER:
        return Shift(f"are {'easier' if gap > 0 else 'harder'} for the model than the rest")
    return Shift(None, float(np.clip([-ndtri(p_value), score], 0, -ndtri(LEVEL / 2)).sum()))


def _mean_discrepancy_p(
    points: np.ndarray, weights: np.ndarray, groups: np.ndarray, seed: int
) -> float:
    """The maximum mean discrepancy with a Gaussian kernel, by a wild bootstrap over groups."""
    kernel = points @ points.T
    kernel -= 1  # Half the squared distances, negated.
    kernel *= 2 / max(-float(kernel.mean()), 5e-7)
    np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)
    kernel -= kernel.mean(0)
    kernel -= kernel.mean(1, keepdims=True)
    kernel[groups[:, None] == groups] = 0
    signs = np.random.default_rng(seed).choice([-1, 1], (groups.max() + 1, _FLIPS))
    signs[:, 0] = 1
    flipped = (weights[:, None] * signs[groups]).astype(np.float32)
    discrepancies = np.einsum("nf,nf->f", flipped, kernel @ flipped)
    return float(np.mean(discrepancies >= discrepancies[0]))


def _expected_f1_gap(
    probabilities: np.ndarray, given: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[float, float]:
    """How much higher an F1 the model expects on the labelled images, and its standard score."""
    hits, totals = 2 * (probabilities * given).sum(1), probabilities.sum(1) + given.sum(1)
    terms = weights * (hits - totals * hits.sum() / (totals.sum() + 1e-12))
    gap, deviation = terms.sum(), np.linalg.norm(np.bincount(groups, terms))
    return float(gap / (totals.mean() + 1e-12)), float(gap / (deviation + 1e-12))
