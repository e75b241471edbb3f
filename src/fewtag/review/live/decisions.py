"""The page's last step: how many of each tag there are, and which images a person should see."""

from functools import lru_cache

import numpy as np

from fewtag.pipeline.counting import TagCounts, counts_to_plot
from fewtag.review.live.session import Session, View

_CHECKED_AT_ONCE = 64


def counts(session: Session) -> TagCounts:
    return _counts(session.view())


@lru_cache(maxsize=1)
def _counts(view: View) -> TagCounts:
    return counts_to_plot(view.predictions) if view.predictions else TagCounts([], "")


def unsure_rows(view: View, n: int) -> np.ndarray:
    """At least n rows, if there are so many, that are unsure by the latest model and answers."""
    found, listed, predictions = list[int](), view.snapshot.unsure, view.predictions
    for start in range(0, len(listed), _CHECKED_AT_ONCE):
        if predictions is None or len(found) >= n:
            break
        rows = listed[start : start + _CHECKED_AT_ONCE]
        unsure = predictions.model.unsure(
            predictions.probabilities(rows), predictions.labels.at(rows)
        )
        found += rows[unsure.any(axis=1)].tolist()
    return np.array(found, int)
