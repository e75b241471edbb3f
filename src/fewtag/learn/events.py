"""An event's probabilities, from those of all its frames."""

import numpy as np

_SUREST = 1 - 1e-7


def pool_event(probabilities: np.ndarray) -> np.ndarray:
    """(frames, m) to (m,), by the mean of the frames' odds.

    Frames that agree keep their probability. One frame of n keeps an nth of its odds, so a clear
    view stands, while a doubtful one among many empty frames does not, as it would by the maximum.
    """
    chances = np.minimum(probabilities.astype(float), _SUREST)
    odds = (chances / (1 - chances)).mean(0)
    return odds / (1 + odds)
