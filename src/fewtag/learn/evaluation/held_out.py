"""The held-out probabilities that a model keeps, and which of them stand for the collection.

Precision, recall and F1 depend on which items are counted. So they count only items that were
drawn at random or, failing that, are of unknown origin; and only if they are like the rest.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.evaluation.groups import join_groups
from fewtag.learn.evaluation.intervals import count_groups
from fewtag.learn.evaluation.shift import Scored, Shift, find_shift
from fewtag.learn.evaluation.sites import FEWEST_SITES, Sites, find_sites
from fewtag.learn.records import UNKNOWN, Evidence, Split

ENOUGH_RANDOM = 50
"""From this many random images on, the estimate rests on them alone."""
ENOUGH_IMAGES = 20
"""Both count a burst, or a set of copies, once."""
_MOST_CELLS, _ALWAYS_KEPT = 5_000_000, 2_000
_LEAST_CHANGE = 0.02
_NOTABLE_SUSPICION = 1.0
_SEE_SUGGEST = "drawn at random: see fewtag suggest --random."

Refit = Callable[[Split], tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Fits to the training rows, and gives the test rows' probabilities, thresholds and tags."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """n labelled items, each scored by a model that was fitted without it."""

    answers: np.ndarray
    probabilities: np.ndarray
    thresholds: np.ndarray
    """(folds, m): those of each such model."""
    folds: np.ndarray
    """(n,) rows of `thresholds`."""
    groups: np.ndarray
    clusters: np.ndarray
    """(n,) the groups, or the folders where those are sites."""
    counted: np.ndarray
    """(n,) booleans: the items that stand for the collection."""
    unlabelled: int
    """The number of items whose tags are all the model's."""
    basis: str
    """A sentence on the counted items, or on why there are none."""
    suspicion: float = 0.0
    """How much they hint at being a biased sample: see `Shift`. 0 if they were drawn at random."""

    def with_thresholds(self, own: np.ndarray) -> Self:
        """With these (m,) thresholds in every fold, but where they are NaN."""
        return replace(self, thresholds=np.where(np.isnan(own), self.thresholds, own))


def hold_out(
    evidence: Evidence,
    labelled: Scored,
    thresholds: np.ndarray,
    unlabelled: Scored,
    *,
    unlabelled_count: int,
    refit: Refit,
    seed: int,
    like_output: np.ndarray | None = None,
) -> HeldOut:
    """Choose the items to count, from their held-out scores and (n, m) thresholds.

    `unlabelled` is a random sample of the rest. `like_output` marks the labelled items that are
    boxes if the output is; by default all.
    """
    groups = clusters = np.unique(evidence.groups, return_inverse=True)[1]
    answered = ~evidence.partial & (evidence.answers != UNKNOWN).any(axis=1)
    complete = answered if like_output is None else answered & like_output
    counted, basis = np.zeros_like(complete), _why_too_few(evidence, answered, complete, groups)
    suspicion = 0.0
    for rows, kind in _candidates(evidence, complete, groups):
        shift, is_random = find_shift(labelled[rows], unlabelled, seed), evidence.random[rows].all()
        if shift.difference and is_random:
            # They were drawn from the whole collection, of which other labels have taken a part.
            lots = np.random.default_rng(seed).random(len(rows)) * unlabelled_count
            others = labelled[~rows & (lots < len(unlabelled))]
            shift = find_shift(labelled[rows], unlabelled + others, seed)
        sites = find_sites(labelled.folders, unlabelled.folders, evidence.answers)
        if sites and count_groups((joined := join_groups(groups, sites.labelled))[rows]) >= (
            FEWEST_SITES
        ):
            by_site = _by_site(labelled, thresholds, joined, sites, refit, seed)
            before, after = (_f1(evidence, x.given, rows) for x in (labelled, by_site[0]))
            if shift.difference or abs(after - before) >= _LEAST_CHANGE:
                shift = _shift_by_site(labelled, by_site[0], rows, unlabelled, sites, seed)
                if not shift.difference:
                    (labelled, thresholds), clusters = by_site, joined
                    kind = (
                        f"images in {count_groups(joined[rows]):,} folders, a folder at a time, "
                        f"since {sites.unseen.mean():.0%} of the rest lie in folders with no label"
                    )
        if shift.difference:
            basis = _why_unlike(evidence, rows, groups, shift.difference)
            continue
        counted = rows & _kept(rows, evidence.answers.shape[1])
        basis = f"Cross-validated on {counted.sum():,} {kind}."
        suspicion = 0.0 if is_random else shift.suspicion
        if suspicion >= _NOTABLE_SUSPICION:
            basis += " They differ a little from the rest, and the range allows for that."
        if _all_tagged(evidence, rows) and not is_random:
            basis += " All of them have a tag: if other images have none, it is too high."
        break
    kept = _kept(counted, evidence.answers.shape[1])
    by_fold, folds = np.unique(thresholds[kept], axis=0, return_inverse=True)
    return HeldOut(
        answers=evidence.answers[kept],
        probabilities=labelled.probabilities[kept].astype(np.float32),
        thresholds=by_fold,
        folds=folds.ravel(),
        groups=groups[kept],
        clusters=clusters[kept],
        counted=counted[kept],
        unlabelled=unlabelled_count,
        basis=basis,
        suspicion=suspicion,
    )


def _candidates(
    evidence: Evidence, complete: np.ndarray, groups: np.ndarray
) -> Iterator[tuple[np.ndarray, str]]:
    """Masks of items that may stand for the collection, best first, and what to call them."""
    random = complete & evidence.random
    unpicked = random | (complete & ~evidence.chosen)
    n_random = count_groups(groups[random])
    if (
        n_random < ENOUGH_RANDOM
        and (unpicked != random).any()
        and count_groups(groups[unpicked]) >= ENOUGH_IMAGES
    ):
        yield unpicked, "labelled images, assuming that they are typical of the collection"
    if n_random >= ENOUGH_IMAGES:
        yield random, "images drawn at random"


def _kept(preferred: np.ndarray, tags: int) -> np.ndarray:
    """A mask of as many items as a model file has room for."""
    kept = np.zeros_like(preferred)
    kept[np.argsort(~preferred, kind="stable")[: max(_MOST_CELLS // tags, _ALWAYS_KEPT)]] = True
    return kept


def _by_site(
    labelled: Scored,
    thresholds: np.ndarray,
    clusters: np.ndarray,
    sites: Sites,
    refit: Refit,
    seed: int,
) -> tuple[Scored, np.ndarray]:
    """Score a share of the items again, with their whole folder held out. See `Sites`."""
    parts = labelled.probabilities.copy(), thresholds.copy(), labelled.given.copy()
    loses_folder = np.random.default_rng(seed).random(len(labelled)) < sites.share_to_hold_out
    for train, test in make_splits(clusters, seed):
        if len(test := test[loses_folder[test]]):
            for part, values in zip(parts, refit((train, test)), strict=True):
                part[test] = values
    return replace(labelled, probabilities=parts[0], given=parts[2], groups=clusters), parts[1]


def _shift_by_site(
    labelled: Scored, by_site: Scored, rows: np.ndarray, rest: Scored, sites: Sites, seed: int
) -> Shift:
    """Sites differ, so images are compared within the labelled folders, and then whole folders."""
    own_folders = np.isin(sites.unlabelled, sites.labelled[rows])
    in_shared = rows & np.isin(sites.labelled, sites.unlabelled)
    if (within := find_shift(labelled[in_shared], rest[own_folders], seed)).difference:
        return within
    between = find_shift(by_site[rows], replace(rest, groups=sites.unlabelled), seed)
    return between if between.difference else within


def _f1(evidence: Evidence, given: np.ndarray, rows: np.ndarray) -> float:
    yes, given = evidence.answers[rows] == 1, (given & (evidence.answers != UNKNOWN))[rows]
    return float(2 * (yes & given).sum() / max(yes.sum() + given.sum(), 1))


def _all_tagged(evidence: Evidence, rows: np.ndarray) -> bool:
    return bool((evidence.answers[rows] == 1).any(axis=1).all())


def _why_too_few(
    evidence: Evidence, answered: np.ndarray, complete: np.ndarray, groups: np.ndarray
) -> str:
    if evidence.partial.any() and not (evidence.answers == 0).any():
        reason = "the labels give yeses alone, so wrong tags cannot be counted"
    elif (answered != complete).any():
        reason = "the tags go to boxes, and labels of whole images cannot measure those"
    elif not (complete & (evidence.random | ~evidence.chosen)).all():
        reason = "too few images were drawn at random, and the other labels are a biased sample"
    else:
        reason = "too few labels to say"
    needed = ENOUGH_IMAGES - count_groups(groups[complete & evidence.random])
    return f"No estimate: {reason}. Label at least {needed} more {_SEE_SUGGEST}"


def _why_unlike(evidence: Evidence, rows: np.ndarray, groups: np.ndarray, shift: str) -> str:
    needed = ENOUGH_IMAGES - count_groups(groups[rows & evidence.random])
    amount = f"at least {needed} more" if needed > 0 else "more, and skip none of them,"
    text = f"No estimate: the labelled images {shift}. Label {amount} {_SEE_SUGGEST}"
    if _all_tagged(evidence, rows):
        text += " For an image with no tag, write (none): a blank cell is no label."
    return text
