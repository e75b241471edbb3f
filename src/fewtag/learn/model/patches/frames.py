"""An item's score from those of its views: its tiles, and a clip's frames."""

import numpy as np
from scipy.special import ndtri

from fewtag.core.patches import Patches

_SECOND_VIEW = 0.2
_GREATEST_SPREAD = 0.5
"""More than this between a clip's weaker frames is content, and not chance."""


def best_of_views(scores: np.ndarray, patches: Patches) -> np.ndarray:
    """(views, m) to (items, m): the best frame, less what a clip's best gains by chance."""
    if len(scores) == len(patches):
        return scores
    opens = np.append(True, np.diff(patches.views["time"]) > 0)
    opens[patches.starts[:-1]] = True
    frames = _of_frames(scores, np.flatnonzero(opens))
    starts = np.append(0, opens.cumsum())[patches.starts]
    best = np.maximum.reduceat(frames, starts[:-1])
    for item in np.flatnonzero(np.diff(starts) > 1).tolist():
        best[item] -= _chance_gain(frames[starts[item] : starts[item + 1]])
    return best


def _of_frames(scores: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each frame's best view, drawn towards its second best.

    A thing shows in the whole picture and in a tile, whereas a stray match shows in one view.
    """
    counts = np.diff(starts, append=len(scores))
    frames = scores[starts]
    for count in np.unique(counts[counts > 1]):
        ordered = np.sort(scores[starts[counts == count, None] + np.arange(count)], axis=1)
        best, second = ordered[:, -1], ordered[:, -2]
        frames[counts == count] = (1 - _SECOND_VIEW) * best + _SECOND_VIEW * second
    return frames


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
