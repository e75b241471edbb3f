"""Where each tag's probability is cut."""

import numpy as np

from fewtag.learn.records import Evidence, Fit


def choose_thresholds(
    fit: Fit, evidence: Evidence, sample: np.ndarray, *, min_precision: float | None = None
) -> np.ndarray:
    """(m,) cuts at the best expected F1 over `sample`, or the lowest with that expected precision.

    A tag is given where its probability is at least its cut.
    """
    ranked = -np.sort(-fit.scorer.probabilities(sample), axis=0)
    hits, given = ranked.cumsum(0), np.arange(1, len(ranked) + 1)[:, None]
    tags = np.arange(ranked.shape[1])
    if min_precision is None:
        return np.maximum(ranked[(hits / (given + hits[-1])).argmax(0), tags], 0.1).astype(float)
    kept = (hits / given >= min_precision).sum(0)
    return np.where(kept > 0, ranked[kept - 1, tags], min_precision).astype(float)
