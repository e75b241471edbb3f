"""How each tag's held-out yeses rank in a collection."""

import numpy as np

from fewtag.learn.evaluation.positive_unlabelled import YesRanking, rank_yeses
from fewtag.pipeline.predicting import Predictions

_UNLABELLED = 1_000


def yes_rankings(predictions: Predictions, held_out: np.ndarray | None) -> dict[str, YesRanking]:
    """By tag. Without validation there are none."""
    if held_out is None:
        return {}
    model, labels = predictions.model, predictions.labels
    # The table's order is random.
    first = np.arange(min(len(predictions.table.items), _UNLABELLED + len(labels.rows)))
    rows = np.setdiff1d(first, labels.rows)[:_UNLABELLED]
    unlabelled = predictions.probabilities(rows) if len(rows) else held_out[:0]
    rankings = rank_yeses(labels.evidence, held_out, unlabelled, model.thresholds)
    return dict(zip(model.names, rankings, strict=True))
