"""A model from good examples alone, whose one tag goes to pictures that are unlike them.

Unlike a ranking, it must judge one picture at a time. So it is fitted to the examples themselves,
and its limit comes from examples that were held out.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import linalg
from scipy.special import expit

from fewtag.core.features import LAYERS, PATCHES, VECTOR, Features
from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.model.patches.sample import PatchSample
from fewtag.learn.novelty.home import FEWEST_AT_HOME, Subspace, bursts
from fewtag.learn.novelty.odd_patches import PatchBank
from fewtag.learn.novelty.ranking import direction_trust
from fewtag.learn.scorer import Arrays, Peak, Scorer, prefixed, under
from fewtag.learn.space import unit_rows

MOST_ITEMS = 400
"""Of the examples, and of the unlabelled pictures."""
_AXES, _PATCH_ITEMS = 24, 100
_DIRECTION_WEIGHT = 2.0
_FALSE_ALARMS = 0.05
_SHARPNESS = 2.0
"""Log odds for each standard deviation, so that a usual good picture gets a few per cent."""


@dataclass(frozen=True)
class UnusualScorer(Scorer):
    """Its probability is a half at the limit. It ranks pictures, and is not calibrated."""

    kind: ClassVar[str] = "unusual"

    spaces: dict[str, Subspace]
    bank: PatchBank | None
    direction: np.ndarray
    """From the examples towards the unlabelled pictures, which may share defects."""
    weights: np.ndarray
    """For each term, and last the intercept."""

    @classmethod
    def of(cls, good: Features, rest: Features, seed: int) -> Self:
        """`rest` are unlabelled pictures, if there are any."""
        groups = bursts(good.vectors)
        if len(np.unique(groups)) < FEWEST_AT_HOME:  # Parts can be as alike as copies are.
            groups = np.arange(len(good))
        splits, held_out, away = make_splits(groups, seed), [], []
        for fold, (train, test) in enumerate(splits):
            is_left_out = np.arange(len(rest)) % len(splits) == fold
            part = cls._unweighted(good.take(train), rest.take(np.flatnonzero(~is_left_out)))
            held_out.append(part.terms(good.take(test)))
            away.append(part._looks(rest.take(np.flatnonzero(is_left_out))) @ part.direction)
        terms, others = np.vstack(held_out), np.concatenate(away)
        weights = 1 / (terms.std(0) + 1e-6)
        gap = (others.mean() - terms[:, -1].mean()) / (others.std() + 1e-6) if len(others) else 0
        weights[-1] *= _DIRECTION_WEIGHT * direction_trust(gap, min(len(good), max(len(rest), 1)))
        scores = terms @ weights
        limit = np.quantile(scores, 1 - _FALSE_ALARMS)
        whole = cls._unweighted(good, rest)
        weights = np.append(weights, -limit) / (scores.std() + 1e-6)
        return cls(whole.spaces, whole.bank, whole.direction, weights.astype(np.float32))

    @classmethod
    def _unweighted(cls, good: Features, rest: Features) -> Self:
        rows = {block: _rows(good, block) for block in (VECTOR, LAYERS) if block in good}
        spaces = {x: Subspace.of(rows[x], min(_AXES, len(good) // 2)) for x in rows}
        bank = None
        if PATCHES in good:
            bank = PatchBank.of(good, PatchSample(good.read(PATCHES, slice(_PATCH_ITEMS))))
        bare = cls(spaces, bank, np.empty(0), np.empty(0))
        looks = np.vstack([bare._looks(good), bare._looks(rest)])
        looks -= looks.mean(0)
        kernel, is_rest = looks @ looks.T, np.arange(len(looks)) >= len(good)
        kernel[np.diag_indices_from(kernel)] += kernel.diagonal().mean() + 1e-6
        mixes = linalg.solve(kernel, (is_rest - is_rest.mean()).astype(np.float32), assume_a="pos")
        return cls(spaces, bank, mixes @ looks, bare.weights)

    @property
    def blocks(self) -> frozenset[str]:
        return frozenset([*self.spaces, *([PATCHES] if self.bank else [])])

    def terms(self, features: Features) -> np.ndarray:
        """(items, terms): the distance in each block, and last the place along the direction."""
        apart = (space.distances(_rows(features, x)) for x, space in self.spaces.items())
        patches = [self.bank.scores(features)] if self.bank else []
        along = self._looks(features) @ self.direction
        return np.column_stack([*(np.log(x + 1e-6) for x in apart), *patches, along])

    def scores(self, features: Features) -> np.ndarray:
        """(items,) in standard deviations of the good examples, above the limit."""
        return self.terms(features) @ self.weights[:-1] + self.weights[-1]

    def probabilities(self, features: Features) -> np.ndarray:
        if not len(features):
            return np.empty((0, 1), np.float32)
        return expit(_SHARPNESS * self.scores(features))[:, None].astype(np.float32)

    def evidence(
        self, features: Features, items: np.ndarray, tags: np.ndarray
    ) -> list[Peak | None]:
        return [*self.bank.evidence(features.take(items))] if self.bank else [None] * len(items)

    def _looks(self, features: Features) -> np.ndarray:
        block, space = [*self.spaces.items()][-1]
        return unit_rows((_rows(features, block) - space.mean) * space.scale)

    def to_arrays(self) -> Arrays:
        arrays = {"direction": self.direction, "weights": self.weights}
        for name, part in {**self.spaces, PATCHES: self.bank}.items():
            arrays |= prefixed(name, vars(part) if part else {})
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        spaces = {x: Subspace(**own) for x in (VECTOR, LAYERS) if (own := under(x, arrays))}
        bank = PatchBank(**own) if (own := under(PATCHES, arrays)) else None
        return cls(spaces, bank, arrays["direction"], arrays["weights"])


def _rows(features: Features, block: str) -> np.ndarray:
    rows = np.asarray(features.read(block), np.float32)
    return unit_rows(rows) if block == VECTOR else rows
