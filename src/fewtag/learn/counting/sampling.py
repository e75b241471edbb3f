"""Which held-out answers calibrate a count, and whether they stand for the collection."""

from enum import Enum, auto

import numpy as np

from fewtag.learn.evaluation.reference import FEWEST_LABELS, MOST_TESTED, Reference, doubt_of
from fewtag.learn.records import UNKNOWN

_STANDARD_ERRORS = 2.3


class Sampling(Enum):
    """How the labelled items were picked."""

    FAIR = auto()
    BY_CLASS = auto()
    """Their tags have other shares than in the collection."""
    BY_SCORE = auto()
    """A model picked them, so its probabilities are as right for them as for the rest."""
    CLEAR_CASES = auto()
    """They are easier than the rest, so they cannot show how far the model errs there."""


def best_sample(
    reference: Reference, probabilities: np.ndarray, answers: np.ndarray
) -> tuple[Reference, Sampling]:
    """Given the (n, m) probabilities and answers of the whole collection."""
    reference = reference[~reference.partial]
    random, unpicked = reference[reference.random], reference.samples()[-1]
    is_easy = not unpicked.random.all() and _is_clearer(unpicked, probabilities, answers)
    for sample in [random] if is_easy else [unpicked, random]:
        if sample.weights.sum() >= FEWEST_LABELS and sample.is_typical(probabilities):
            return sample, Sampling.FAIR
    if 2 * len(unpicked) >= len(reference):
        return unpicked, Sampling.CLEAR_CASES if is_easy else Sampling.BY_CLASS
    return reference, Sampling.BY_SCORE


def _is_clearer(labelled: Reference, probabilities: np.ndarray, answers: np.ndarray) -> bool:
    """Whether the model doubts less on the labelled items, although they were held out."""
    here = doubt_of(labelled.probabilities)
    there = doubt_of(probabilities)[(answers == UNKNOWN).all(1)]
    if min(len(here), len(there)) < FEWEST_LABELS:
        return False
    sizes = np.minimum([len(here), len(there)], MOST_TESTED)
    error = np.sqrt(max(here.var(), there.var()) * (1 / sizes).sum())
    return bool(there.mean() - here.mean() > _STANDARD_ERRORS * error)
