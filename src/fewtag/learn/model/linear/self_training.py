"""Self-training on the unlabelled images, with targets smoothed over the neighbour graph."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from fewtag.learn.model.linear.competition import with_competition
from fewtag.learn.odds import chances_of

_RIDGE = 2
_STEP = 0.55
_TEACHER_COMPETITION = 0.2
_ENOUGH_IMAGES = 15
_LEAST_AGREEMENT = 0.3
_KEPT_SCORES = 2_000_000


class NeighbourRegression:
    """Ridge regression, over a sample, of the mean of each row's neighbours' values.

    It keeps to some (d, k) orthonormal `axes`, on which the `rows` are `projected`. The main axes
    are as accurate as all, in a third of the time. Rows of `neighbours` sum to 1.
    """

    def __init__(
        self,
        rows: np.ndarray,
        axes: np.ndarray,
        projected: np.ndarray,
        neighbours: sparse.csr_array,
    ) -> None:
        self.rows, self._axes, self._projected = rows, axes, projected
        gram = projected.T @ projected + _RIDGE * np.eye(axes.shape[1], dtype="f")
        self._solver = np.linalg.inv(gram) @ (neighbours.T @ (projected - projected.mean(0))).T

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(d, m) weights for (n, m) values, and the rows' scores under them."""
        weights = self._solver @ values
        return self._axes @ weights, self._projected @ weights


class SelfTraining:
    """Rounds of self-training from a first model. Each is computed once, on demand.

    A round regresses, over the whole sample, the mean of the probabilities of each image's
    neighbours, and moves the model part of the way there. What neighbours do not share is mostly
    noise from the few labels or from the wording of a name, and the regression loses it.

    A model is (d + 1, m): weights, with the intercepts below.
    """

    def __init__(self, first: np.ndarray, regression: NeighbourRegression) -> None:
        self._models, self._regression = [first], regression
        self._scores: dict[int, np.ndarray] = {}
        """The sample's log odds after each round, unless they are too many to keep."""

    @cached_property
    def counts(self) -> np.ndarray:
        """(m,) on how many of the sample's images the first model expects each tag."""
        return chances_of(self._scores_at(0)).sum(0)

    def after(self, rounds: float) -> np.ndarray:
        """The model after so many rounds, the last of which can be a part of one."""
        return _between(self._model_at, rounds)

    def scores_after(self, rounds: float) -> np.ndarray:
        """That model's log odds for the sample."""
        self.after(rounds)
        return _between(self._scores_at, rounds)

    def _model_at(self, rounds: int) -> np.ndarray:
        while (done := len(self._models) - 1) < rounds:
            model, scores = self._next(self._models[done], self._scores_at(done))
            self._models.append(model)
            self._keep(done + 1, scores)
        return self._models[rounds]

    def _scores_at(self, rounds: int) -> np.ndarray:
        if (scores := self._scores.get(rounds)) is None:
            model = self._models[rounds]
            self._keep(rounds, scores := self._regression.rows @ model[:-1] + model[-1])
        return scores

    def _keep(self, rounds: int, scores: np.ndarray) -> None:
        if scores.size <= _KEPT_SCORES:
            self._scores[rounds] = scores

    def _next(self, model: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model and the sample's scores after one more round."""
        teacher = chances_of(with_competition(scores, _TEACHER_COMPETITION))
        (learned, regressed), chances = self._regression(teacher), chances_of(scores)
        (low, gap, sharpness), (new_low, new_gap, new_sharpness) = _separations(
            chances, scores, regressed
        )
        # A tag with few images has mostly other tags' images as their neighbours.
        images = chances.sum(0)
        usable = (new_sharpness > _LEAST_AGREEMENT * sharpness) & (gap > 1e-4) & (new_gap > 0)
        share = _STEP * images * usable / (images + _ENOUGH_IMAGES)
        scale = gap / np.where(usable, new_gap, 1)
        # Scores are linear in the model, so they make the same move, and need no product.
        regressed *= share * scale
        regressed += share * (low - scale * new_low)
        regressed += (1 - share) * scores
        goal = np.vstack([scale * learned, low - scale * new_low])
        return model + share * (goal - model), regressed


def _between(at: Callable[[int], np.ndarray], rounds: float) -> np.ndarray:
    before, part = at(int(rounds)), np.float32(rounds % 1)
    return before + part * (at(int(rounds) + 1) - before) if part else before


def _separations(chances: np.ndarray, *tables: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """The mean score of the likely noes, the yeses' lead over it, and that lead in deviations."""
    yeses, noes = chances.sum(0), (1 - chances).sum(0)
    for scores in tables:
        centred = scores - (mean := scores.mean(0))
        lead = np.einsum("nm,nm->m", centred, chances)
        gap = lead / yeses + lead / noes
        deviation = np.sqrt(np.einsum("nm,nm->m", centred, centred) / len(scores))
        yield mean - lead / noes, gap, gap / (deviation + 1e-20)
