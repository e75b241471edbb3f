"""Which held-out answers calibrate a count, and what the way that they were picked leaves open."""

from typing import NamedTuple

import numpy as np

from fewtag.learn.evaluation.reference import FEWEST_LABELS, Reference, doubt_of
from fewtag.learn.records import UNKNOWN

MUCH_EASIER = 0.2
"""Labels that leave more of the doubt unchecked are not typical."""


class Sampling(NamedTuple):
    """How the labelled items were picked."""

    is_random: bool = False
    """Known to be. Labels that only look so are not."""
    by_class: float = 0.0
    """From 0 to 1: how far their tags are taken to have other shares than in the collection."""
    unchecked: float = 0.0
    """The share of the model's doubt on the other items that exceeds its doubt on these."""

    @property
    def is_typical(self) -> bool:
        return not self.by_class and self.unchecked <= MUCH_EASIER


RANDOM, ELSEWHERE = Sampling(is_random=True), Sampling(by_class=1)


def best_sample(
    reference: Reference, probabilities: np.ndarray, answers: np.ndarray, *, has_gaps: bool = False
) -> tuple[Reference, Sampling]:
    """Given the (n, m) probabilities and answers of the whole collection.

    With `has_gaps`, some items that were drawn at random were skipped.
    """
    reference = reference[~reference.partial]
    typical = reference.without_untypical(probabilities).samples()
    random = typical[0][typical[0].random]
    sample = random if 2 * len(random) >= len(typical[-1]) else typical[-1]
    if sample.weights.sum() >= FEWEST_LABELS:
        if sample.random.all() and not has_gaps:
            return sample, RANDOM
        if (unchecked := _unchecked(sample, probabilities, answers)) <= MUCH_EASIER:
            return sample, Sampling(unchecked=unchecked)
        if random.weights.sum() >= FEWEST_LABELS and not has_gaps:
            return random, RANDOM
    if 2 * len(unpicked := reference.samples()[-1]) < len(reference):
        return reference, Sampling(by_class=0.5)  # A model picked them, by their scores.
    # Easy images have other scores than hard ones, which would pass for other shares.
    unchecked = _unchecked(unpicked, probabilities, answers)
    return unpicked, Sampling(by_class=1 - unchecked, unchecked=unchecked)


def _unchecked(labelled: Reference, probabilities: np.ndarray, answers: np.ndarray) -> float:
    here = doubt_of(labelled.probabilities)
    there = doubt_of(probabilities)[(answers == UNKNOWN).all(1)]
    if min(len(here), len(there)) < FEWEST_LABELS or there.mean() <= here.mean():
        return 0.0
    return float(1 - here.mean() / there.mean())
