"""The fitted model of a collection that has patches."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.patches import Patches, PatchSource
from fewtag.learn.linear import LinearScorer
from fewtag.learn.model.calibration import IDENTITY, Link
from fewtag.learn.model.patches.frames import best_of_views
from fewtag.learn.records import Scorer

ITEMS_AT_ONCE = 256
_KNOWN_ITEMS, _KNOWN_SCORES = 10_000, 4_000_000
_ODDS_FLOOR = 500.0
"""Added to the other tags' summed odds, so that only a clear match with another tag counts."""


@dataclass(frozen=True)
class PatchClassifier:
    """A patch p scores p @ directions - centres, a standard score among all patches."""

    directions: np.ndarray
    """(d, m)."""
    centres: np.ndarray

    def patch_scores(self, patches: Patches) -> np.ndarray:
        """(views, patches, m)."""
        return _scores_of(np.concatenate(list(self._odds(patches))))

    def __call__(self, source: PatchSource) -> np.ndarray:
        """(n, m): the score of each item's best patch."""
        best = np.empty((len(source), len(self.centres)), np.float32)
        identities, known = identities_of(source), self._known
        is_new = np.array([identity not in known for identity in identities], bool)
        for row in np.flatnonzero(~is_new).tolist():
            best[row] = known[identities[row]]
        new = np.flatnonzero(is_new)
        for start in range(0, len(new), ITEMS_AT_ONCE):
            patches = source[rows := new[start : start + ITEMS_AT_ONCE]]
            by_view = _scores_of(np.vstack([part.max(1) for part in self._odds(patches)]))
            best[rows] = found = best_of_views(by_view, patches)
            if identities[0] is not None and len(known) < min(
                _KNOWN_ITEMS, _KNOWN_SCORES // len(self.centres)
            ):
                known.update(zip((identities[row] for row in rows.tolist()), found, strict=True))
        return best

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


def identities_of(source: PatchSource) -> Sequence[Hashable]:
    """For each item, what tells its patches from any others; None if the source cannot say."""
    return getattr(source, "identities", None) or [None] * len(source)


@dataclass(frozen=True)
class PatchScorer:
    """Gives link(slopes[0] + slopes[1] * whole's log odds + slopes[2] * the best patch's score)."""

    kind: ClassVar[str] = "patches"

    whole: LinearScorer
    classifier: PatchClassifier
    slopes: np.ndarray
    """(3, m)."""
    link: Link = IDENTITY

    def probabilities(self, vectors: np.ndarray, patches: PatchSource | None = None) -> np.ndarray:
        """(n, d) encoder vectors and their items' patches to (n, m) float32 probabilities."""
        if patches is None:
            raise InputError("this model looks at patches, and was given whole images only")
        whole = log_odds(self.whole.probabilities(vectors))
        return self.link(self.scores(whole, self.classifier(patches)))

    def scores(self, whole: np.ndarray, best: np.ndarray) -> np.ndarray:
        """The log odds before the link, from the whole images' log odds and the best patches."""
        return self.slopes[0] + self.slopes[1] * whole + self.slopes[2] * best

    def to_arrays(self) -> dict[str, np.ndarray]:
        link = np.array([self.link.scores, self.link.log_odds])
        own = {x.name: getattr(self.classifier, x.name) for x in fields(PatchClassifier)}
        own |= {"slopes": self.slopes, "link": link}
        own = {f"patches.{name}": np.asarray(array, np.float32) for name, array in own.items()}
        return self.whole.to_arrays() | own

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        classifier = PatchClassifier(
            *(arrays[f"patches.{x.name}"] for x in fields(PatchClassifier))
        )
        link = Link(*map(tuple, arrays["patches.link"].tolist()))
        return cls(LinearScorer.from_arrays(arrays), classifier, arrays["patches.slopes"], link)


def apply_scorer(scorer: Scorer, vectors: np.ndarray, patches: PatchSource | None) -> np.ndarray:
    """Any scorer's probabilities, with the patches if it looks at them."""
    if isinstance(scorer, PatchScorer):
        return scorer.probabilities(vectors, patches)
    return scorer.probabilities(vectors)


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, np.float32(1e-12), np.float32(1 - 1e-7))
    return np.log(clipped / (1 - clipped))
