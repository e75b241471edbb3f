"""How far the tags can be trusted, from the tags that held-out items are given."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewtag.learn.evaluation.held_out import ENOUGH_IMAGES, HeldOut
from fewtag.learn.evaluation.intervals import SampleDesign, count_groups
from fewtag.learn.evaluation.mann_whitney import group_means, mann_whitney
from fewtag.learn.records import UNKNOWN, Evidence, Interval, Quality, TagQuality

ENOUGH_YESES = 10
ENOUGH_FOR_A_RATE = 5
"""Both count a burst, or a set of copies, once."""
SKILL_P_VALUE = 0.01
LEAST_USEFUL_AUC = 0.6
_PLAINLY_VISIBLE = 0.8
"""Above this F1 the tests of shift detect a biased sample well, so less bias is allowed for."""
_SHARED_TRAINING = 1.3
"""A factor on the variance: folds share their training rows, and none is the final model."""


def estimate_quality(
    held_out: HeldOut, given: np.ndarray, skills: Sequence[bool | None]
) -> Quality:
    """The overall micro F1 and each tag's precision and recall, if the items are `given` so."""
    rows, basis = held_out.counted, held_out.basis
    answers, groups = held_out.answers[rows], held_out.groups[rows]
    # False positives cannot be counted for a tag that was never answered no.
    known = (answers != UNKNOWN) & (answers == 0).any(axis=0)
    known &= [count_groups(groups[column]) >= ENOUGH_IMAGES for column in known.T]
    # A column's heading, such as `scene` above `scene|desert`, is on every image.
    asked = len(skills) - int(((answers == 1) & given[rows]).all(axis=0).sum())
    yes, given = (answers == 1) & known, given[rows] & known
    # The true figure on few unlabelled items has sampling noise too.
    inflation = _SHARED_TRAINING * (1 + len(answers) / max(held_out.unlabelled, len(answers), 1))
    design = SampleDesign(groups, held_out.clusters[rows], inflation)

    hits, micro_f1, bias = yes & given, None, 0.0
    if count_groups(groups[yes.any(axis=1)]) >= ENOUGH_YESES:
        # Each tag is weighted as if it had been answered on every image.
        counts = np.maximum(known.sum(axis=0), 1)
        weights = counts[known.any(axis=0)].mean() / counts
        micro_f1 = design.f1(hits @ weights, (yes ^ given) @ weights)
    if micro_f1:
        # An undetected bias can be as large as the F1's own uncertainty, so lower the bound by it.
        hidden = min((1 - micro_f1.value) / (1 - _PLAINLY_VISIBLE), 1)
        bias = hidden * held_out.suspicion * (micro_f1.value - micro_f1.low)

    def lowered(interval: Interval | None) -> Interval | None:
        return interval and replace(interval, low=max(interval.low - bias, 0.0))

    def rate(successes: np.ndarray, trials: np.ndarray) -> Interval | None:
        enough = count_groups(groups[trials]) >= ENOUGH_FOR_A_RATE
        return lowered(design.share(successes, trials)) if enough else None

    tags = [
        TagQuality(rate(hits[:, tag], given[:, tag]), rate(hits[:, tag], yes[:, tag]), skill)
        for tag, skill in enumerate(skills)
    ]
    if not rows.any():
        return Quality(None, basis, tags)
    if not micro_f1:
        return Quality(None, "No estimate: too few labels to say.", tags)
    if (covered := int(known.any(axis=0).sum())) < asked:
        basis += f" It covers the {covered} of {asked} tags that have enough answers."
    return Quality(lowered(micro_f1), basis, tags)


def find_skills(evidence: Evidence, probabilities: np.ndarray) -> list[bool | None]:
    """Whether each tag's held-out probabilities beat chance. None means too few labels to say."""
    return [_has_skill(evidence, scores, tag) for tag, scores in enumerate(probabilities.T)]


def _has_skill(evidence: Evidence, scores: np.ndarray, tag: int) -> bool | None:
    """Whether yeses outrank noes, by a Mann-Whitney test on one score per group."""
    answers, groups = evidence.answers[:, tag], evidence.groups
    yes = answers == 1
    no = (answers == 0) | ((answers == UNKNOWN) & evidence.partial)
    if not (yes.any() and no.any()):
        return None
    test = mann_whitney(group_means(scores[yes], groups[yes]), group_means(scores[no], groups[no]))
    if test.p_value <= SKILL_P_VALUE and test.auc >= LEAST_USEFUL_AUC:
        return True
    # Active learning picks the hardest images, so only the others can show a lack of skill.
    fair = evidence.random | ~evidence.chosen
    fewest = min(count_groups(groups[yes & fair]), count_groups(groups[no & fair]))
    return False if fewest >= ENOUGH_FOR_A_RATE else None
