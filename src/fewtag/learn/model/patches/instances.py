"""Multiple-instance learning: which patch of each yes shows the tag, and what those share.

An image is a bag of patches, and a yes says only that one of them shows the tag. As in mi-SVM
(Andrews, Tsochantaridis and Hofmann 2002), the method alternates between choosing that patch, the
witness, and fitting a direction to the witnesses. The fit is linear discriminant analysis against
all the collection's patches, so it needs no noes and no solver.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fewtag.core.features import PATCHES, Features
from fewtag.core.patches import Patches
from fewtag.core.records import Area, Pointer
from fewtag.learn.model.patches.sample import PatchSample

MOST_YESES = 48
_ROUNDS = 2
_SHARPNESS = 2.0
"""Of the soft choice of a witness, per standard deviation of the patches' scores."""
_POINTER_SHARPNESS = 3.0
_NAME_YESES = 6.0
"""With so many yeses, the witnesses count half as much as a trusted name."""
_YESES_AT_ONCE = 4096


class Yeses(NamedTuple):
    """What a tag's direction is learned from."""

    items: Sequence[int]
    """At least one."""
    pointers: Sequence[Sequence[Pointer]]
    """For each item the areas, if any, where a person showed the tag."""
    name: np.ndarray
    """The name's standardised direction times the trust in it, which may be zero."""


def learn_directions(
    features: Features, tags: Sequence[Yeses], sample: PatchSample
) -> Iterator[np.ndarray]:
    """Each tag's (d,) direction among the patches.

    No tag affects another. They are learned side by side, so that an item is unpacked once for all
    the tags that it has.
    """
    parts = np.cumsum([len(tag.items) for tag in tags]) // _YESES_AT_ONCE
    for _, part in groupby(range(len(tags)), parts.__getitem__):
        yield from _side_by_side(features, [tags[tag] for tag in part], sample)


def direction_of(item: Patches, area: Area, sample: PatchSample) -> np.ndarray:
    """The (d,) direction of what one item shows in an area, to search for more of it."""
    yeses = Yeses([0], [[area]], 0 * sample.moments[0])
    return next(learn_directions(Features({PATCHES: item}), [yeses], sample))


def _side_by_side(features: Features, tags: Sequence[Yeses], sample: PatchSample) -> np.ndarray:
    counts, names = np.array([len(tag.items) for tag in tags]), np.array([x.name for x in tags])
    owners, firsts = np.repeat(np.arange(len(tags)), counts), counts.cumsum() - counts
    bags, own_names, others = _Bags(features, tags), names[owners], counts[owners] - 1

    def fitted(sums: np.ndarray, count: np.ndarray, names: np.ndarray) -> np.ndarray:
        directions = sample.standardised(sample.precision.times(sums))
        directions *= (count / (count + _NAME_YESES)).astype(np.float32)[:, None]
        return np.add(directions, names, out=directions)

    found = bags.witnesses(own_names) - sample.moments[0]
    for _ in range(_ROUNDS if others.any() else 0):
        # Each bag's witness is chosen by the other bags, or it would only confirm itself.
        sums = np.subtract(np.add.reduceat(found, firsts)[owners], found, out=found)
        directions = sample.standardised(fitted(sums, others, own_names))
        directions[others == 0] = own_names[others == 0]
        found = bags.witnesses(directions)
        found -= sample.moments[0]
    return fitted(np.add.reduceat(found, firsts), counts, names)


class _Bags:
    """The items of some tags' yeses. The yeses are numbered in order, tag after tag."""

    def __init__(self, features: Features, tags: Sequence[Yeses]) -> None:
        items, bag_of = np.unique(np.concatenate([x.items for x in tags]), return_inverse=True)
        pointers, patches = (
            [areas for tag in tags for areas in tag.pointers],
            features.read(PATCHES, items),
        )
        self._bags = [patches[[bag]] for bag in range(len(items))]
        self._yeses = np.split(np.argsort(bag_of, kind="stable"), np.bincount(bag_of).cumsum()[:-1])
        self._priors = [
            _pointed(bag, [pointers[yes] for yes in yeses.tolist()])
            for bag, yeses in zip(self._bags, self._yeses, strict=True)
        ]

    def witnesses(self, directions: np.ndarray) -> np.ndarray:
        """(yeses, d): each one's patches, averaged with a softmax over their scores."""
        found = np.empty_like(directions)
        for bag, yeses, prior in zip(self._bags, self._yeses, self._priors, strict=True):
            vectors = bag.vectors().reshape(-1, directions.shape[1])
            scores = prior + _SHARPNESS * (directions[yeses] @ vectors.T)
            weights = np.exp(scores - scores.max(1, keepdims=True))
            found[yeses] = (weights / weights.sum(1, keepdims=True)) @ vectors
        return found


def _pointed(bag: Patches, pointers: Sequence[Sequence[Pointer]]) -> np.ndarray | float:
    """(yeses, patches) log odds, up to a constant for each yes, that a patch is its witness."""
    if not any(pointers):
        return 0.0
    overlaps = np.array([bag.overlap(areas).ravel() for areas in pointers], np.float32)
    return _POINTER_SHARPNESS * np.log(overlaps + 1e-3)
