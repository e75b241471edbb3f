"""Scoring an item by its best patch."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit

from fewtag.core.features import PATCHES, Features
from fewtag.core.patches import Patches
from fewtag.learn.model.patches.evidence import peak_of
from fewtag.learn.model.patches.frames import best_of_views
from fewtag.learn.scorer import Arrays, Peak, Scorer

ITEMS_AT_ONCE = 256
_KNOWN_ITEMS, _KNOWN_SCORES = 10_000, 4_000_000
_ODDS_FLOOR = 500.0
"""Added to the other tags' summed odds, so that only a clear match with another tag counts."""


@dataclass(frozen=True)
class PatchScorer(Scorer):
    """A patch p scores p @ directions - centres, a standard score among all patches.

    An item's log odds are the score of its best patch, up to a scale and offset that the combiner
    finds.
    """

    kind: ClassVar[str] = "best_patch"

    directions: np.ndarray
    """(d, m)."""
    centres: np.ndarray

    @property
    def blocks(self) -> frozenset[str]:
        return frozenset([PATCHES])

    def probabilities(self, features: Features) -> np.ndarray:
        return expit(self.log_odds(features))

    def log_odds(self, features: Features) -> np.ndarray:
        best = np.empty((len(features), len(self.centres)), np.float32)
        identities, known = identities_of(features), self._known
        is_new = np.array([identity not in known for identity in identities], bool)
        for row in np.flatnonzero(~is_new).tolist():
            best[row] = known[identities[row]]
        new = np.flatnonzero(is_new)
        for start in range(0, len(new), ITEMS_AT_ONCE):
            patches = features.read(PATCHES, rows := new[start : start + ITEMS_AT_ONCE])
            by_view = _scores_of(np.vstack([part.max(1) for part in self._odds(patches)]))
            best[rows] = found = best_of_views(by_view, patches)
            if identities[0] is not None and len(known) < min(
                _KNOWN_ITEMS, _KNOWN_SCORES // len(self.centres)
            ):
                known.update(zip((identities[row] for row in rows.tolist()), found, strict=True))
        return best

    def evidence(
        self, features: Features, items: np.ndarray, tags: np.ndarray
    ) -> list[Peak | None]:
        patches, found = features.read(PATCHES), []
        scores = _scores_of(np.concatenate(list(self._odds(patches))))
        learned = np.count_nonzero(self.directions, axis=0)
        for item, tag in zip(items.tolist(), tags.tolist(), strict=True):
            own = slice(patches.starts[item], patches.starts[item + 1])
            found.append(peak_of(patches.views[own], scores[own, :, tag]) if learned[tag] else None)
        return found

    def to_arrays(self) -> Arrays:
        return {"directions": self.directions, "centres": self.centres}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["directions"], arrays["centres"])

    def _odds(self, patches: Patches) -> Iterator[np.ndarray]:
        """(views, patches, m) in parts: exp(2 * score), over the root of the other tags' sum.

        So tags compete for a patch: a fork is not also a spoon.
        """
        for odds in patches.project(2 * self.directions, -2 * self.centres):
            np.exp(np.clip(odds, -40, 80, out=odds), out=odds)
            others = (np.einsum("vpm->vp", odds)[..., None] + _ODDS_FLOOR) - odds
            # The bound absorbs the rounding error of taking the largest odds off the sum.
            np.sqrt(np.maximum(others, _ODDS_FLOOR, out=others), out=others)
            yield np.divide(odds, others, out=odds)

    @cached_property
    def _known(self) -> dict[Hashable, np.ndarray]:
        """The first items' results: thresholds, estimates and outputs ask for the same ones."""
        return {}


def _scores_of(odds: np.ndarray) -> np.ndarray:
    """Standard scores again. A patch that no other tag claims gets its own back."""
    return np.log(odds * _ODDS_FLOOR**0.5) / 2


def identities_of(features: Features) -> Sequence[Hashable]:
    """For each item, what tells its patches from any others; None if their block cannot say."""
    return getattr(features.blocks[PATCHES], "identities", None) or [None] * len(features)
