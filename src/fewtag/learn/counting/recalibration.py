"""Vector scaling: a slope, and an offset for each class, fitted to held-out answers.

The model's own calibration is shared by all tags. A count adds up thousands of probabilities, so
it also needs each class's own bias removed, and needs to know how well that was done.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_OFFSET_DEVIATION, _SLOPE_DEVIATION = 0.7, 0.25
"""Of the priors, which are centred on the model's own probabilities."""
_NEWTON_STEPS, _LONGEST_STEP = 30, 1.0


class Recalibration(NamedTuple):
    offsets: np.ndarray
    slope: float
    offset_variances: np.ndarray
    """Of each tag's log odds."""
    slope_variance: float
    pivots: np.ndarray
    """For each tag, the log odds around which an error of the slope turns."""
    shares: np.ndarray
    """Of the classes among the held-out items, for which the new probabilities are right."""
    labels: int

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        return softmax(self.slope * logs + self.offsets, axis=1)


def recalibrate(
    logs: np.ndarray, truth: np.ndarray, groups: np.ndarray, tags: np.ndarray
) -> Recalibration:
    """From (n, classes) log probabilities and one-hot answers.

    `groups` number the bursts, and `tags` is 1 where a class, by row, has a tag.
    """
    classes = logs.shape[1]
    prior = np.append(np.full(classes, _OFFSET_DEVIATION**-2), _SLOPE_DEVIATION**-2)
    point = np.zeros(classes + 1)
    for _ in range(_NEWTON_STEPS):
        chances = softmax((1 + point[-1]) * logs + point[:-1], axis=1)
        leverage, errors = slope_gradients(chances, logs), truth - chances
        hessian = np.diag(prior)
        hessian[:-1, :-1] += np.diag(chances.sum(0)) - chances.T @ chances
        hessian[-1, :-1] = hessian[:-1, -1] = leverage.sum(0)
        hessian[-1, -1] += np.vdot(leverage, logs)
        gradient = np.append(errors.sum(0), np.vdot(errors, logs)) - prior * point
        step = np.linalg.solve(hessian, gradient)
        point += step / max(np.abs(step).max() / _LONGEST_STEP, 1)
        if np.abs(step).max() < 1e-4:
            break
    spread = (chances @ tags * (1 - chances @ tags)).sum(0)
    by_group = np.zeros((groups.max(initial=0) + 1, tags.shape[1]))
    np.add.at(by_group, groups, errors @ tags)
    # The errors that were seen, as in prediction-powered inference, unless the model expects more.
    seen = np.maximum((by_group**2).sum(0), spread)
    held = prior[0] / 2
    return Recalibration(
        offsets=point[:-1],
        slope=float(1 + point[-1]),
        offset_variances=(seen + held) / (spread + held) ** 2,
        slope_variance=float(np.linalg.inv(hessian)[-1, -1]),
        pivots=leverage.sum(0) @ tags / (spread + held),
        shares=(chances.sum(0) + 1e-3) / (len(logs) + 1e-3 * classes),
        labels=len(logs),
    )


def slope_gradients(chances: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """How each probability changes with the slope."""
    return chances * (logs - (chances * logs).sum(1, keepdims=True))
