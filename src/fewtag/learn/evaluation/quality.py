"""How far the tags can be trusted, from the tags that held-out items are given."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewtag.core.wording import counted
from fewtag.learn.evaluation.fair_sample import ENOUGH_IMAGES, ENOUGH_TAGGED
from fewtag.learn.evaluation.held_out import HeldOut
from fewtag.learn.evaluation.intervals import SampleDesign, count_groups
from fewtag.learn.evaluation.mann_whitney import group_means, is_below, mann_whitney
from fewtag.learn.records import UNKNOWN, Evidence, Interval, Quality, TagQuality

ENOUGH_FOR_A_RATE = 5
"""It counts a burst, or a set of copies, once."""
SKILL_P_VALUE = 0.01
LEAST_USEFUL_AUC, GOOD_AUC = 0.6, 0.75
_SHARED_TRAINING = 1.3
"""A factor on the variance: folds share their training rows, and none is the final model."""
_FINAL_GAIN = 0.1
"""The share of their errors that the final model may avoid, with a quarter more labels."""


def measure_quality(held_out: HeldOut, given: np.ndarray, skills: Sequence[TagQuality]) -> Quality:
    """Both kinds of figure, if the items are `given` so. Of `skills`, only the verdicts stay."""
    agreement, tags = _agreement(held_out, given, skills)
    quality = Quality(None, held_out.basis, tags, agreement, held_out.needed)
    return _with_estimates(quality, held_out, given) if held_out.counted.any() else quality


def _agreement(
    held_out: HeldOut, given: np.ndarray, skills: Sequence[TagQuality]
) -> tuple[float | None, list[TagQuality]]:
    groups, partial, tags = held_out.groups, held_out.partial, []
    hits = total = 0
    for answers, guessed, skill in zip(held_out.answers.T, given.T, skills, strict=True):
        yes, known = answers == 1, (answers != UNKNOWN) & ~partial
        has_noes = (answers[known] == 0).sum() >= ENOUGH_FOR_A_RATE
        if not has_noes and (yes & partial).sum() > (yes & known).sum():
            known = known | partial  # Keywords are all that it has, so their silence is a no.
        has_no, guesses = (known & ~yes).any(), guessed & known
        if has_no:
            hits += int((guesses & yes).sum())
            total += int(guesses.sum() + (known & yes).sum())
        few_yeses, few_guesses = (
            max(ENOUGH_FOR_A_RATE - count_groups(groups[rows]), 0) for rows in (yes, guesses)
        )
        if few_yeses:
            lacking = counted(few_yeses, "more yes", "more yeses")
        else:
            lacking = counted(few_guesses, "more checked guess", "more checked guesses")
        tags.append(
            TagQuality(
                has_skill=skill.has_skill,
                is_unproven=skill.is_unproven,
                agreed_precision=float(yes[guesses].mean()) if has_no and not few_guesses else None,
                agreed_recall=None if few_yeses else float(guessed[yes].mean()),
                is_harsh=bool(2 * (known & (held_out.chosen | partial)).sum() > known.sum()),
                lacking=lacking if has_no or few_yeses else "a no",
            )
        )
    tagged = count_groups(groups[(held_out.answers == 1).any(axis=1)])
    return (2 * hits / total if total and tagged >= ENOUGH_FOR_A_RATE else None), tags


def _with_estimates(quality: Quality, held_out: HeldOut, given: np.ndarray) -> Quality:
    rows, basis = held_out.counted, held_out.basis
    answers, groups = held_out.answers[rows], held_out.groups[rows]
    # False positives cannot be counted for a tag that was never answered no.
    known = (answers != UNKNOWN) & (answers == 0).any(axis=0)
    known &= [count_groups(groups[column]) >= ENOUGH_IMAGES for column in known.T]
    # A column's heading, such as `scene` above `scene|desert`, is on every image.
    asked = len(quality.tags) - int(((answers == 1) & given[rows]).all(axis=0).sum())
    yes, given = (answers == 1) & known, given[rows] & known
    # The true figure on few unlabelled items has sampling noise too.
    inflation = _SHARED_TRAINING * (1 + len(answers) / max(held_out.unlabelled, len(answers), 1))
    design, hits, answered = SampleDesign(groups, inflation), yes & given, 1 - held_out.missing

    def widened(found: Interval | None) -> Interval | None:
        """The sample's missing items may all be right, or all wrong."""
        if found is None:
            return None
        room = (1 - found.high) * (1 - _FINAL_GAIN)
        return Interval(found.value, found.low * answered, 1 - room * answered)

    def rate(successes: np.ndarray, trials: np.ndarray) -> Interval | None:
        enough = count_groups(groups[trials]) >= ENOUGH_FOR_A_RATE
        return widened(design.share(successes, trials)) if enough else None

    tags = [
        replace(tag, precision=rate(hit, guessed), recall=rate(hit, has))
        for tag, hit, guessed, has in zip(quality.tags, hits.T, given.T, yes.T, strict=True)
    ]
    if count_groups(groups[yes.any(axis=1)]) < ENOUGH_TAGGED:
        basis = (
            f"No estimate: it needs tags that are answered on {ENOUGH_IMAGES} random images, with "
            f"{ENOUGH_TAGGED} yeses and a no."
        )
        return replace(quality, basis=basis, tags=tags)
    # Each tag is weighted as if it had been answered on every image.
    counts = np.maximum(known.sum(axis=0), 1)
    weights = counts[known.any(axis=0)].mean() / counts
    micro_f1 = widened(design.f1(hits @ weights, (yes ^ given) @ weights))
    if (covered := int(known.any(axis=0).sum())) < asked:
        basis += f" It covers the {covered} of {asked} tags that have enough answers."
    return replace(quality, micro_f1=micro_f1, basis=basis, tags=tags)


def find_skills(evidence: Evidence, probabilities: np.ndarray) -> list[TagQuality]:
    """Whether each tag's held-out probabilities beat chance."""
    return [_skill(evidence, scores, tag) for tag, scores in enumerate(probabilities.T)]


def _skill(evidence: Evidence, scores: np.ndarray, tag: int) -> TagQuality:
    """Whether yeses outrank noes, by a Mann-Whitney test on one score per group."""
    answers, groups = evidence.answers[:, tag], evidence.groups
    sides = answers == 1, (answers == 0) | ((answers == UNKNOWN) & evidence.partial)
    if not (sides[0].any() and sides[1].any()):
        return TagQuality()
    test = mann_whitney(*(group_means(scores[side], groups[side]) for side in sides))
    if test.p_value <= SKILL_P_VALUE and test.auc >= LEAST_USEFUL_AUC:
        return TagQuality(has_skill=True)
    # Active learning picks the hardest images, so only the others can show a lack of skill.
    fair = evidence.random | ~evidence.chosen
    yeses, noes = (group_means(scores[side & fair], groups[side & fair]) for side in sides)
    if min(len(yeses), len(noes)) < ENOUGH_FOR_A_RATE:
        return TagQuality()
    if is_below(GOOD_AUC, yeses, noes, SKILL_P_VALUE):
        return TagQuality(has_skill=False)
    return TagQuality(is_unproven=True)
