"""Whether some scores outrank others, by more than chance would give."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr


class RankTest(NamedTuple):
    auc: float
    p_value: float


def mann_whitney(higher: np.ndarray, lower: np.ndarray) -> RankTest:
    """One-sided, by the normal approximation with ties. Neither side may be empty.

    Importing scipy's would add half a second to every run.
    """
    pairs, count, ordered = len(higher) * len(lower), len(higher) + len(lower), np.sort(lower)
    below = np.searchsorted(ordered, higher, "left") + np.searchsorted(ordered, higher, "right")
    ties = np.unique(np.concatenate([higher, lower]), return_counts=True)[1].astype(float)
    variance = (count + 1 - (ties**3 - ties).sum() / (count * (count - 1))) / (12 * pairs)
    auc = float(below.sum() / 2 / pairs)
    return RankTest(auc, float(ndtr((0.5 - auc) / np.sqrt(max(variance, 1e-30)))))


def is_below(auc: float, higher: np.ndarray, lower: np.ndarray, level: float) -> bool:
    """Whether the scores rule out this AUC, by Hanley and McNeil's (1982) variance."""
    shared = (len(higher) - 1) * (auc / (2 - auc) - auc**2)
    shared += (len(lower) - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    deviation = np.sqrt((auc * (1 - auc) + shared) / (len(higher) * len(lower)))
    return bool(ndtr((mann_whitney(higher, lower).auc - auc) / deviation) <= level)


def group_means(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """One score for each group, since the test takes its scores to be independent."""
    members = np.unique(groups, return_inverse=True)[1]
    return np.bincount(members, scores) / np.bincount(members)
