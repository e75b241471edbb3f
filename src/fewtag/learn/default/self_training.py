"""Self-training on the unlabelled images, with targets smoothed over the neighbour graph."""

from functools import cached_property

import numpy as np
from scipy import sparse

from fewtag.learn.default.competition import chances_of, with_competition
from fewtag.learn.space import Sample

_STEP = 0.55
_TEACHER_COMPETITION = 0.2
_ENOUGH_IMAGES = 15
_LEAST_AGREEMENT = 0.3


class SelfTraining:
    """Rounds of self-training from a first model. Each is computed once, on demand.

    A round regresses, over the whole sample, the mean of the probabilities of each image's
    neighbours, and moves the model part of the way there. What neighbours do not share is mostly
    noise from the few labels or from the wording of a name, and the regression loses it.

    A model is (d + 1, m): weights, with the intercepts below. Rows of `neighbours` sum to 1.
    """

    def __init__(self, first: np.ndarray, sample: Sample, neighbours: sparse.csr_array) -> None:
        self._models, self._sample, self._neighbours = [first], sample, neighbours

    @cached_property
    def counts(self) -> np.ndarray:
        """(m,) on how many of the sample's images the first model expects each tag."""
        return chances_of(self.scores(self._models[0])).sum(0)

    def after(self, rounds: float) -> np.ndarray:
        """The model after so many rounds, the last of which can be a part of one."""
        before, following = int(rounds), int(np.ceil(rounds))
        while len(self._models) <= following:
            self._models.append(self._next(self._models[-1]))
        change = self._models[following] - self._models[before]
        return self._models[before] + np.float32(rounds - before) * change

    def scores(self, model: np.ndarray) -> np.ndarray:
        """A model's log odds for the sample."""
        return self._sample.rows @ model[:-1] + model[-1]

    def _next(self, model: np.ndarray) -> np.ndarray:
        scores = self.scores(model)
        targets = self._neighbours @ chances_of(with_competition(scores, _TEACHER_COMPETITION))
        learned, chances = self._sample.regress(targets), chances_of(scores)
        (low, gap, sharpness), (new_low, new_gap, new_sharpness) = (
            _separation(each, chances) for each in (scores, self._sample.rows @ learned)
        )
        # A tag with few images has mostly other tags' images as their neighbours.
        images = chances.sum(0)
        usable = (new_sharpness > _LEAST_AGREEMENT * sharpness) & (gap > 1e-4) & (new_gap > 0)
        share = _STEP * images * usable / (images + _ENOUGH_IMAGES)
        scale = gap / np.where(usable, new_gap, 1)
        return model + share * (np.vstack([scale * learned, low - scale * new_low]) - model)


def _separation(scores: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean score of the likely noes, the yeses' lead over it, and that lead in deviations."""
    high, low = (np.einsum("nm,nm->m", scores, w) / w.sum(0) for w in (chances, 1 - chances))
    return low, high - low, (high - low) / (scores.std(0) + 1e-20)
