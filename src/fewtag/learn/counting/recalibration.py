"""Vector scaling: a slope and an offset for each class, fitted to held-out answers.

The model's own calibration is shared by all tags. A count adds up thousands of probabilities, so
it also needs each class's own bias removed, and needs to know how well that was done.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

_OFFSET_DEVIATION, _SHARED_SLOPE_DEVIATION, _OWN_SLOPE_DEVIATION = 0.7, 0.25, 0.25
"""Of the priors, which are centred on the model's own probabilities."""
_NEWTON_STEPS, _LONGEST_STEP = 30, 1.0


class Recalibration(NamedTuple):
    offsets: np.ndarray
    slopes: np.ndarray
    offset_variances: np.ndarray
    """Of each tag's log odds."""
    slope_variance: float
    """Of the mean slope."""
    pivots: np.ndarray
    """For each tag, the log odds around which an error of the slope turns."""
    shares: np.ndarray
    """Of the classes among the held-out items, for which the new probabilities are right."""

    def __call__(self, logs: np.ndarray, possible: np.ndarray) -> np.ndarray:
        return softmax(np.where(possible, self.slopes * logs + self.offsets, -np.inf), axis=1)


def recalibrate(
    logs: np.ndarray, possible: np.ndarray, groups: np.ndarray, tags: np.ndarray
) -> Recalibration:
    """From (n, classes) log probabilities and the classes that each item's answers allow.

    `groups` number the bursts, and `tags` is 1 where a class, by row, has a tag.
    """
    classes = logs.shape[1]
    of_slopes = _SHARED_SLOPE_DEVIATION**2 + _OWN_SLOPE_DEVIATION**2 * np.eye(classes)
    prior = np.linalg.inv(block_diag(_OFFSET_DEVIATION**2 * np.eye(classes), of_slopes))
    # A column for each offset, and then one for each slope.
    terms, same_class = np.hstack([np.ones_like(logs), logs]), np.tile(np.eye(classes), (2, 2))
    point = np.zeros(2 * classes)
    for _ in range(_NEWTON_STEPS):
        scores = (1 + point[classes:]) * logs + point[:classes]
        chances, truth = (softmax(x, axis=1) for x in (scores, np.where(possible, scores, -np.inf)))
        errors, weighted = truth - chances, np.tile(chances, 2) * terms
        hessian = prior + same_class * (weighted.T @ terms) - weighted.T @ weighted
        gradient = (np.tile(errors, 2) * terms).sum(0) - prior @ point
        step = np.linalg.solve(hessian, gradient)
        point += step / max(np.abs(step).max() / _LONGEST_STEP, 1)
        if np.abs(step).max() < 1e-4:
            break
    # What the answers leave open says nothing about an offset.
    before, after = ((x @ tags * (1 - x @ tags)).sum(0) for x in (chances, truth))
    spread = np.maximum(before - after, 0)
    by_group = np.zeros((groups.max(initial=0) + 1, tags.shape[1]))
    np.add.at(by_group, groups, errors @ tags)
    # The errors that were seen, as in prediction-powered inference, unless the model expects more.
    seen = np.maximum((by_group**2).sum(0), spread)
    held = _OFFSET_DEVIATION**-2 / 2
    return Recalibration(
        offsets=point[:classes],
        slopes=1 + point[classes:],
        offset_variances=(seen + held) / (spread + held) ** 2,
        slope_variance=float(np.linalg.inv(hessian)[classes:, classes:].mean()),
        pivots=slope_gradients(chances, logs).sum(0) @ tags / (spread + held),
        shares=(chances.sum(0) + 1e-3) / (len(logs) + 1e-3 * classes),
    )


def slope_gradients(chances: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """How each probability changes with the slope."""
    return chances * (logs - (chances * logs).sum(1, keepdims=True))
