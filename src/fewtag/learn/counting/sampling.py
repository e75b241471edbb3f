"""Which held-out answers calibrate a count, and whether they stand for the collection."""

from enum import Enum, auto

import numpy as np

from fewtag.learn.evaluation.reference import FEWEST_LABELS, Reference


class Sampling(Enum):
    """How the labelled items were picked."""

    FAIR = auto()
    BY_CLASS = auto()
    """Their tags have other shares than in the collection."""
    BY_SCORE = auto()
    """A model picked them, so its probabilities are as right for them as for the rest."""


def best_sample(reference: Reference, probabilities: np.ndarray) -> tuple[Reference, Sampling]:
    """Given the (n, m) probabilities of the whole collection."""
    reference = reference[~reference.partial]
    random, unpicked = reference[reference.random], reference.samples()[-1]
    for sample in unpicked, random:
        if sample.weights.sum() >= FEWEST_LABELS and sample.is_typical(probabilities):
            return sample, Sampling.FAIR
    if 2 * len(unpicked) >= len(reference):
        return unpicked, Sampling.BY_CLASS
    return reference, Sampling.BY_SCORE
