"""How far the tags can be trusted, from the held-out probabilities of the labelled items.

Precision, recall and F1 depend on which items are counted. So they count only items that can
stand for the collection: those drawn at random or, failing that, those of unknown origin.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import mannwhitneyu

from fewtag.learn.records import UNKNOWN, Evidence, Interval, Quality, TagQuality

ENOUGH_RANDOM = 50
"""From this many random images on, the estimate rests on them alone."""
ENOUGH_IMAGES = 20
ENOUGH_YESES = 10
ENOUGH_FOR_A_RATE = 5
"""All four count a burst, or a set of copies, once."""

RESAMPLES = 1000
Z_95 = float(ndtri(0.975))
SKILL_P_VALUE = 0.01
LEAST_USEFUL_AUC = 0.6


def estimate_quality(
    evidence: Evidence, held_out: np.ndarray | None, thresholds: np.ndarray, *, seed: int
) -> Quality:
    """Estimate the overall micro F1, and each tag's precision, recall and skill.

    `thresholds` is (m,), or (n, m) with a row for each item.
    """
    n, m = evidence.answers.shape
    if held_out is None or n == 0:
        reason = "too few labels to validate the model" if n else "there are no labels"
        return Quality(None, f"No estimate: {reason}.", [TagQuality(None, None, None)] * m)

    groups = np.unique(evidence.groups, return_inverse=True)[1]
    rows, basis = _representative_rows(evidence, groups)
    answers = evidence.answers[rows]
    # False positives cannot be counted for a tag that was never answered no.
    counted = (answers != UNKNOWN) & (answers == 0).any(axis=0)
    counted &= [_count_groups(groups[rows][column]) >= ENOUGH_IMAGES for column in counted.T]
    yes, given = (answers == 1) & counted, (held_out >= thresholds)[rows] & counted
    tags = [
        TagQuality(
            precision=_rate(yes[given[:, tag], tag], groups[rows][given[:, tag]]),
            recall=_rate(given[yes[:, tag], tag], groups[rows][yes[:, tag]]),
            has_skill=_has_skill(evidence, held_out[:, tag], tag, groups),
        )
        for tag in range(m)
    ]
    if not rows.any():
        return Quality(None, basis, tags)
    if _count_groups(groups[rows][yes.any(axis=1)]) < ENOUGH_YESES:
        return Quality(None, "No estimate: too few labels to say.", tags)
    if (covered := int(counted.any(axis=0).sum())) < m:
        basis += f" It covers the {covered} of {m} tags that have enough answers."
    return Quality(_micro_f1(yes, given, counted, groups[rows], seed), basis, tags)


def _representative_rows(evidence: Evidence, groups: np.ndarray) -> tuple[np.ndarray, str]:
    """A mask of the items that stand for the collection, and a sentence on why."""
    complete = ~evidence.partial & (evidence.answers != UNKNOWN).any(axis=1)
    random = complete & evidence.random
    unbiased = random | (complete & ~evidence.chosen)
    n_random = _count_groups(groups[random])
    if n_random >= ENOUGH_RANDOM or (n_random >= ENOUGH_IMAGES and (random == unbiased).all()):
        return random, f"Cross-validated on {random.sum():,} images drawn at random."
    if _count_groups(groups[unbiased]) >= ENOUGH_IMAGES:
        return unbiased, (
            f"Cross-validated on {unbiased.sum():,} labelled images, "
            "assuming that they are typical of the collection."
        )
    if evidence.partial.any() and not (evidence.answers == 0).any():
        reason = "the labels give yeses alone, so wrong tags cannot be counted"
    elif not unbiased.all():
        reason = "too few images were drawn at random, and the other labels are a biased sample"
    else:
        reason = "too few labels to say"
    needed = ENOUGH_IMAGES - n_random
    advice = f"Label at least {needed} more drawn at random: see fewtag suggest --random."
    return np.zeros_like(random), f"No estimate: {reason}. {advice}"


def _count_groups(groups: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def _micro_f1(
    yes: np.ndarray, given: np.ndarray, counted: np.ndarray, groups: np.ndarray, seed: int
) -> Interval:
    """With a Bayesian bootstrap interval over whole groups, since their errors are correlated."""
    # Each tag is weighted as if it had been answered on every image.
    weights = 1 / np.maximum(counted.sum(axis=0), 1)
    groups = np.unique(groups, return_inverse=True)[1]
    hits = np.bincount(groups, 2 * ((yes & given) @ weights))
    totals = np.bincount(groups, yes @ weights + given @ weights)
    value = float(hits.sum() / totals.sum())
    rng = np.random.default_rng(seed)
    draws = (rng.exponential(size=len(hits)) for _ in range(RESAMPLES))
    low, high = np.quantile([draw @ hits / (draw @ totals) for draw in draws], [0.025, 0.975])
    # The bootstrap interval of a sample without errors has no width, unlike Wilson's.
    floor = _wilson(value, (yes | given).sum() * len(hits) / len(groups))
    return Interval(value, min(float(low), floor.low), max(float(high), floor.high))


def _rate(successes: np.ndarray, groups: np.ndarray) -> Interval | None:
    """The share of successes. A group's items are taken to succeed or fail together."""
    if _count_groups(groups) < ENOUGH_FOR_A_RATE:
        return None
    kish_effective_count = len(groups) ** 2 / np.square(np.bincount(groups)).sum()
    return _wilson(float(successes.mean()), float(kish_effective_count))


def _wilson(share: float, count: float) -> Interval:
    """The Wilson score interval. scipy's takes whole counts, and effective counts are not."""
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = float(np.sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull))
    low, high = max(float(centre) - reach, 0.0), min(float(centre) + reach, 1.0)
    return Interval(share, min(low, share), max(high, share))


def _has_skill(evidence: Evidence, scores: np.ndarray, tag: int, groups: np.ndarray) -> bool | None:
    """Whether yeses outrank noes, by a Mann-Whitney test on one score per group."""
    answers = evidence.answers[:, tag]
    yes = answers == 1
    no = (answers == 0) | ((answers == UNKNOWN) & evidence.partial)
    yes_scores = _group_means(scores[yes], groups[yes])
    no_scores = _group_means(scores[no], groups[no])
    if not (pairs := len(yes_scores) * len(no_scores)):
        return None
    test = mannwhitneyu(
        yes_scores, no_scores, use_continuity=False, alternative="greater", method="asymptotic"
    )
    if test.pvalue <= SKILL_P_VALUE and test.statistic / pairs >= LEAST_USEFUL_AUC:
        return True
    # Active learning picks the hardest images, so only the others can show a lack of skill.
    fair = evidence.random | ~evidence.chosen
    fewest = min(_count_groups(groups[yes & fair]), _count_groups(groups[no & fair]))
    return False if fewest >= ENOUGH_FOR_A_RATE else None


def _group_means(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sizes = np.bincount(groups)
    return np.bincount(groups, scores)[sizes > 0] / sizes[sizes > 0]
