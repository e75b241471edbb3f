"""Which labelled items can stand for the collection.

No test can show that labels of unknown origin are typical. So only two kinds count: those that
were drawn at random, and those that cover nearly all of the collection.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from fewtag.learn.evaluation.intervals import count_groups
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.records import UNKNOWN

ENOUGH_IMAGES, ENOUGH_TAGGED = 20, 10
"""Both count a burst, or a set of copies, once."""
NEARLY_ALL = 0.9
_MOST_SKIPPED = 0.2
_ARRIVAL_LEVEL = 0.001
_DRAW_MORE = "Label {:,} more from fewtag suggest --random."
_FILL = "Label the {:,} that were left blank, with (none) for an image that has no tag."


class Draws(NamedTuple):
    """Some draws at random."""

    labelled: np.ndarray
    """(n,) booleans."""
    skipped: int = 0
    """The items that were drawn too, and passed over."""
    grown: float = 0.0
    """The share of the collection that has arrived since, if that is small."""


@dataclass(frozen=True)
class Population:
    """The items that get tags. Photos are numbered in the order in which they arrived."""

    includes: np.ndarray
    """(n,) booleans: the labelled items that belong to it."""
    labelled_photos: np.ndarray
    unlabelled_photos: np.ndarray
    probabilities: np.ndarray
    """Those of a random sample of it."""
    is_labelled: np.ndarray
    """For each row of that sample."""


class FairSample(NamedTuple):
    rows: np.ndarray
    """(n,) booleans."""
    basis: str
    """A sentence on them, or on why there are none."""
    missing: float = 0.0
    """The share of the sample that has no label, and of which nothing is assumed."""
    needed: int = 0
    """How many more random labels would make one."""
    stale: np.ndarray | np.bool_ = np.False_
    """(n,) booleans: drawn at random, but no longer a draw from the collection."""


def fair_sample(labels: Reference, population: Population, draws: list[Draws]) -> FairSample:
    """All the labels if they cover the population, or else the first of `draws` that can serve."""
    size = int(population.includes.sum()) + len(population.unlabelled_photos)
    whole = population.includes & (labels.answers != UNKNOWN).all(axis=1)
    if whole.sum() >= NEARLY_ALL * size and count_groups(labels.groups[whole]) >= ENOUGH_IMAGES:
        basis = f"Cross-validated on {whole.sum():,} of the collection's {size:,} images."
        return FairSample(whole, basis, 1 - float(whole.sum()) / size)
    reason, needed = "only images drawn at random can stand for the collection", ENOUGH_IMAGES
    advice, stale = _DRAW_MORE, labels.random
    for drawn, skipped, grown in draws:
        rows = drawn & population.includes & ~labels.partial
        sample, missing = labels[rows], skipped / max(int(rows.sum()) + skipped, 1)
        if missing > _MOST_SKIPPED:
            reason, advice, needed = "too many images drawn at random were skipped", _FILL, skipped
        elif lacking := _lacking(sample):
            advice, needed, stale = _DRAW_MORE, lacking, stale & ~drawn
            if count_groups(sample.groups) >= ENOUGH_IMAGES:
                reason = f"fewer than {ENOUGH_TAGGED} of the images drawn at random have a tag"
        else:
            basis = f"Cross-validated on {len(sample):,} images drawn at random."
            # A few images that arrived after the draw are like those that it skipped.
            for late in dict.fromkeys([0, grown]):
                if _is_like(sample, population.labelled_photos[rows], population, late):
                    return FairSample(rows, basis, missing + late, stale=stale & ~drawn)
            reason = "the images drawn at random are unlike the collection, which may have grown"
    if size < ENOUGH_IMAGES or not (needed := min(needed, size - int(whole.sum()))):
        return FairSample(whole & False, "No estimate: there are too few different images.")
    basis = f"No estimate: {reason}. {advice.format(needed)}"
    return FairSample(whole & False, basis, 0, needed, stale)


def _lacking(sample: Reference) -> int:
    """How many more it takes for enough images, and at the rate so far for enough with a tag."""
    images = count_groups(sample.groups)
    tagged = count_groups(sample.groups[(sample.answers == 1).any(axis=1)])
    return max(
        ENOUGH_IMAGES - images, -(-(ENOUGH_TAGGED - tagged) * (images + 1) // (tagged + 1)), 0
    )


def _is_like(sample: Reference, photos: np.ndarray, population: Population, late: float) -> bool:
    """Whether it could be a draw from the whole population, or from what is still unlabelled."""
    rest, scores = population.unlabelled_photos, population.probabilities
    whole = np.append(rest, population.labelled_photos[population.includes])
    return (_is_spread(photos, whole, late) and sample.is_typical(scores)) or (
        not population.is_labelled.all()
        and _is_spread(photos, np.append(rest, photos), late)
        and sample.is_typical(scores[~population.is_labelled])
    )


def _is_spread(photos: np.ndarray, population: np.ndarray, late: float) -> bool:
    """Whether all arrivals but the `late` share are drawn from, by a one-sided Berk-Jones test."""
    shares = np.searchsorted(np.sort(population), np.sort(photos), "right") / len(population)
    ranks = np.arange(1, len(photos) + 1)
    shares = np.minimum(shares / (1 - late), 1)
    return bool(betainc(ranks, ranks[::-1], shares).min() > _ARRIVAL_LEVEL)
