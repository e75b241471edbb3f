"""How each tag's held-out yeses rank in a collection."""

import numpy as np

from fewtag.core.tags import LEVEL_SEPARATOR
from fewtag.learn.evaluation.lookalikes import find_lookalikes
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
    parents = np.array([name.rpartition(LEVEL_SEPARATOR)[0] for name in model.names], str)
    # A keyword without skill, such as a year, marks no kind of picture.
    has_skill = np.array([ranking.is_above_chance for ranking in rankings], bool)
    has_skill |= [bool(tag.has_skill) for tag in model.quality.tags]
    yeses, groups = labels.evidence.answers == 1, labels.evidence.groups
    lookalikes = find_lookalikes(yeses, held_out, groups, parents, has_skill)
    return {
        name: ranking._replace(lookalikes=[model.names[other] for other in others])
        for name, ranking, others in zip(model.names, rankings, lookalikes, strict=True)
    }
