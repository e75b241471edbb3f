"""Whether the tags' names say anything about a collection, judged without labels."""

import numpy as np

from fewtag.learn.model.linear.summary import VectorSummary
from fewtag.learn.names import Names
from fewtag.learn.space import unit_rows

_CLEAR_LEAD = 0.045
"""In cosines."""
_BEST_SHARE, _BEST_ITEMS = 0.02, (3, 20)
_FEWEST_ITEMS = 30


def names_fit(names: Names, summary: VectorSummary, counts: np.ndarray) -> bool:
    """False if the pictures are all of one kind, and most guesses rest on names that are not clear.

    A name is clear if its best matches lead both its own usual match and every everyday word.
    "Bobcat" leads "wildlife" on some frames of a camera trap, but the name of a diatom hardly leads
    "microscopy". `counts` are how often each tag is expected, so absent things do not matter.
    """
    if summary.narrowness < 0.5 or len(summary.sample) < _FEWEST_ITEMS or not len(names.background):
        return True
    images = unit_rows(summary.sample)
    own, everyday = images @ unit_rows(names.vectors).T, images @ names.background.T
    relative = own - everyday.mean(1, keepdims=True)
    best = np.argsort(-relative, axis=0)[: np.clip(round(_BEST_SHARE * len(images)), *_BEST_ITEMS)]
    leads = relative - np.median(relative, axis=0), own - everyday.max(1, keepdims=True)
    lead = np.minimum(*(np.take_along_axis(each, best, axis=0).mean(0) for each in leads))
    return bool(counts @ (lead >= _CLEAR_LEAD) >= counts.sum() / 2)
