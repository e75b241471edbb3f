"""Multiple-instance learning: which patch of each yes shows the tag, and what those share.

An image is a bag of patches, and a yes says only that one of them shows the tag. As in mi-SVM
(Andrews, Tsochantaridis and Hofmann 2002), the method alternates between choosing that patch, the
witness, and fitting a direction to the witnesses. The fit is linear discriminant analysis against
all the collection's patches, so it needs no noes and no solver.
"""

from collections.abc import Sequence

import numpy as np

from fewtag.core.patches import Patches
from fewtag.core.records import Area, Pointer
from fewtag.learn.patches.sample import PatchSample

MOST_YESES = 48
_ROUNDS = 3
_SHARPNESS = 2.0
"""Of the soft choice of a witness, per standard deviation of the patches' scores."""
_POINTER_SHARPNESS = 3.0
_NAME_YESES = 6.0
"""With so many yeses, the witnesses count half as much as a trusted name."""


def learn_direction(
    bags: Patches, pointers: Sequence[Sequence[Pointer]], name: np.ndarray, sample: PatchSample
) -> np.ndarray:
    """A tag's (d,) direction among the patches, from the `bags` of its yeses.

    `pointers` holds for each bag the areas, if any, where a person showed the tag. `name` is the
    name's standardised direction times the trust in it, which may be zero.
    """
    if not len(bags):
        return name
    vectors, owners, firsts = bags.vectors(), bags.owners, bags.starts[:-1]
    vectors -= sample.moments[0]
    prior = np.zeros(vectors.shape[:2], np.float32)
    for bag, areas in enumerate(pointers):
        if areas:
            prior[owners == bag] = _POINTER_SHARPNESS * np.log(bags[[bag]].overlap(areas) + 1e-3)

    def witnesses(directions: np.ndarray) -> np.ndarray:
        """(bags, d): each bag's patches, averaged with a softmax over their scores."""
        scores = prior + _SHARPNESS * (vectors @ directions.T[owners, :, None])[..., 0]
        weights = np.exp(scores - np.maximum.reduceat(scores.max(1), firsts)[owners, None])
        sums = np.add.reduceat((weights[:, None] @ vectors)[:, 0], firsts)
        return sums / np.add.reduceat(weights.sum(1), firsts)[:, None]

    def fitted(sums: np.ndarray, count: int) -> np.ndarray:
        share = np.float32(count / (count + _NAME_YESES))
        return name[:, None] + share * sample.standardised(sample.precision @ sums.T)

    found = witnesses(np.tile(name[:, None], len(bags)))
    for _ in range(_ROUNDS if len(bags) > 1 else 0):
        # Each bag's witness is chosen by the other bags, or it would only confirm itself.
        found = witnesses(sample.standardised(fitted(found.sum(0) - found, len(bags) - 1)))
    return fitted(found.sum(0, keepdims=True), len(bags))[:, 0]


def direction_of(item: Patches, area: Area, sample: PatchSample) -> np.ndarray:
    """The (d,) direction of what one item shows in an area, to search for more of it."""
    return learn_direction(item, [[area]], np.zeros_like(sample.moments[0]), sample)
