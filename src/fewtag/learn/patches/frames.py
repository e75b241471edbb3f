"""An item's score from its views' scores, so that a clip gains nothing by being long."""

import numpy as np
from scipy.special import ndtri

from fewtag.core.patches import Patches

_GREATEST_SPREAD = 0.5
"""More than this between a clip's weaker frames is content, and not chance."""


def best_of_views(scores: np.ndarray, patches: Patches) -> np.ndarray:
    """(views, m) to (items, m): the best view, less what a clip's best frame gains by chance."""
    best, times = np.maximum.reduceat(scores, patches.starts[:-1]), patches.views["time"]
    for item in np.flatnonzero(~np.isnan(times[patches.starts[:-1]])).tolist():
        own = slice(patches.starts[item], patches.starts[item + 1])
        firsts = np.unique(times[own], return_index=True)[1]
        best[item] -= _chance_gain(np.maximum.reduceat(scores[own], firsts))
    return best


def _chance_gain(frames: np.ndarray) -> np.ndarray | float:
    """The expected maximum of normal noise, whose spread is that of the weaker half of the frames.

    A frame that does show the tag is among the stronger half, and so does not raise the spread.
    """
    count = len(frames)
    if count < 3:
        return 0.0
    # Blom's approximation to the expected order statistics.
    expected, middle = ndtri((np.arange(count) + 0.625) / (count + 0.25)), (count - 1) // 2
    ordered = np.sort(frames, 0)
    spread = (ordered[middle] - ordered[:middle]).sum(0) / (
        expected[middle] - expected[:middle]
    ).sum()
    return np.minimum(spread, _GREATEST_SPREAD) * expected[-1]
