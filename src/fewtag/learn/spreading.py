"""Self-training through the neighbour graph: what the unlabelled images add to a fitted model."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from fewtag.learn.space import Sample

_ENOUGH_IMAGES = 10
_LEAST_AGREEMENT = 0.3


def spread(
    weights: np.ndarray, intercept: np.ndarray, sample: Sample, neighbours: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """A second linear model, trained on the first one's probabilities for each image's neighbours.

    What neighbours do not share is mostly noise from the few labels or from the wording of a name,
    and the second model loses it. It is put on the first one's scale, so that the two can be
    averaged. `neighbours` has rows that sum to 1.
    """
    first = sample.rows @ weights + intercept
    chances = expit(np.clip(first, -30, 15))
    learned = sample.regress(neighbours @ chances)
    (low, gap, sharpness), (new_low, new_gap, new_sharpness) = (
        _separation(scores, chances) for scores in (first, sample.rows @ learned)
    )
    # A tag with few images has mostly other tags' images as their neighbours.
    images = chances.sum(0)
    usable = (new_sharpness > _LEAST_AGREEMENT * sharpness) & (gap > 1e-4) & (new_gap > 0)
    share = usable * images / (images + _ENOUGH_IMAGES)
    scale = gap / np.where(usable, new_gap, 1)
    return (
        weights + share * (scale * learned - weights),
        intercept + share * (low - scale * new_low - intercept),
    )


def _separation(scores: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean score of the likely noes, the yeses' lead over it, and that lead in deviations."""
    high, low = (np.einsum("nm,nm->m", scores, w) / w.sum(0) for w in (chances, 1 - chances))
    return low, high - low, (high - low) / (scores.std(0) + 1e-20)
