"""What held-out yeses alone can show about a tag, where nobody has answered no."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewtag.learn.evaluation.mann_whitney import group_means, mann_whitney
from fewtag.learn.records import Evidence

P_VALUE = 0.005
"""Two yeses cannot reach it, however they rank."""
LEAST_AUC = 0.75
ENOUGH_GIVEN = 5


class YesRanking(NamedTuple):
    """How a tag's held-out yeses rank among other items."""

    is_above_chance: bool
    least_precision: float | None
    """The share of yeses among the labelled items that are given the tag. An item that lacks a
    yes counts as a mistake, so the true precision is higher. None if too few are given it."""
    lookalikes: Sequence[str] = ()
    """The tags that it cannot be told from."""


def rank_yeses(
    evidence: Evidence, held_out: np.ndarray, unlabelled: np.ndarray, thresholds: np.ndarray
) -> list[YesRanking]:
    """For each tag, from the labelled items' held-out probabilities and some `unlabelled` ones'.

    The yeses are compared with the other labelled items, by a Mann-Whitney test on one score for
    each group. If those are fewer than the yeses, as when every keyworded photo has the keyword,
    the unlabelled items may show the skill in their place. A share s of those has the tag, which
    caps the measured AUC at 1 - s / 2, so it is scaled back, with s taken from the thresholds.
    """
    rankings = []
    for tag, threshold in enumerate(thresholds):
        yes, scores = evidence.answers[:, tag] == 1, held_out[:, tag]
        yeses = group_means(scores[yes], evidence.groups[yes])
        others = group_means(scores[~yes], evidence.groups[~yes])
        is_above = _outranks(yeses, others, 0.0)
        if not is_above and len(others) < max(len(yeses), 20) and len(unlabelled):
            share = float((unlabelled[:, tag] >= threshold).mean())
            is_above = _outranks(yeses, np.concatenate([others, unlabelled[:, tag]]), share)
        given = scores >= threshold
        is_telling = given.sum() >= ENOUGH_GIVEN and not yes.all()
        rankings.append(YesRanking(is_above, float(yes[given].mean()) if is_telling else None))
    return rankings


def _outranks(yeses: np.ndarray, others: np.ndarray, share_with_tag: float) -> bool:
    if not (len(yeses) and len(others)):
        return False
    auc, p_value = mann_whitney(yeses, others)
    return auc - 0.5 >= (LEAST_AUC - 0.5) * (1 - min(share_with_tag, 0.5)) and p_value <= P_VALUE
