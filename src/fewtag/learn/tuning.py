"""Choosing the default model's settings by validation, and trusting it only as far as it goes."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from fewtag.learn.calibration import Calibration, calibrate
from fewtag.learn.folds import group_folds
from fewtag.learn.learner import Learner, Settings, Solved

_FOLDS = 5
_MANY_ROWS, _FOLDS_FOR_MANY = 10_000, 3
_ENOUGH_HELD_OUT = 800
_SEARCH_ROWS = 5000

_RIDGE_STEP = 3.0
_RIDGE_STEPS = 4
_RIDGE_DEVIATION = 1.0
"""Of the prior on the ridge, in steps."""
_EVIDENCE_WEIGHT = 0.5
"""Held-out losses share their training rows, so they count for less than independent ones."""
_MAX_TAGS_FOR_TRACE = 600


class Validation:
    """Folds over a learner's rows. A fold's fits start from its own last one, never another's."""

    def __init__(self, learner: Learner, splits: list[tuple[np.ndarray, np.ndarray]]) -> None:
        self._learner, self._splits = learner, splits
        self._last: list[Solved | None] = [None] * len(splits)
        self.rows = np.concatenate([test for _, test in splits])

    def scores(self, settings: Settings) -> np.ndarray:
        """The held-out log odds of `rows`."""
        parts = []
        for fold, (train, test) in enumerate(self._splits):
            self._last[fold] = solved = self._learner.solve(train, settings, self._last[fold])
            parts.append(self._learner.scores(solved, test))
        return np.vstack(parts)

    def calibrate(self, scores: np.ndarray, adapt: float = 1.0) -> Calibration:
        """The link that fits those scores best."""
        answers, silent = self._learner.answers[self.rows], self._learner.silent[self.rows]
        return calibrate(scores, answers, silent, adapt=adapt)


def make_splits(groups: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows. There are none if a single group holds every row."""
    folds = group_folds(groups, _FOLDS if len(groups) < _MANY_ROWS else _FOLDS_FOR_MANY, seed)
    splits = [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]
    return splits if len(splits) > 1 else []


def tune(
    learner: Learner,
    splits: list[tuple[np.ndarray, np.ndarray]],
    settings: Settings,
    fixed: Collection[str],
    seed: int,
) -> Settings:
    """Move each of the `settings` that is not `fixed` to its posterior mean, one after another.

    Candidates are weighed by a prior and by their held-out log loss after calibration. Few labels
    leave the prior in charge, and many overrule it, with no switch between the two.
    """
    validation = Validation(learner, _affordable(splits, seed))

    def loss(candidate: Settings) -> float:
        return _EVIDENCE_WEIGHT * validation.calibrate(validation.scores(candidate), 3).loss

    if learner.silent.any():
        coverage = validation.calibrate(validation.scores(settings)).coverage
        settings = replace(settings, coverage=coverage)
    usual = loss(settings)

    if "ridge" not in fixed:
        costs = {0: usual}
        for _ in range(2 * _RIDGE_STEPS):
            best = min(costs, key=costs.__getitem__)
            untried = [s for s in (best - 1, best + 1) if s not in costs and abs(s) <= _RIDGE_STEPS]
            if not untried:
                break
            step = untried[0]
            candidate = replace(settings, ridge=settings.ridge * _RIDGE_STEP**step)
            costs[step] = loss(candidate) + (step / _RIDGE_DEVIATION) ** 2 / 2
        settings = replace(settings, ridge=settings.ridge * _RIDGE_STEP ** _lowest_point(costs))
        usual = loss(settings)

    changes = {}
    if "trace" not in fixed and 1 < learner.answers.shape[1] <= _MAX_TAGS_FOR_TRACE:
        costs = {0.0: usual, 0.7: loss(replace(settings, trace=0.7)) + 1}
        share = _posterior_mean(costs)
        changes["trace"] = share if share > 0.1 else 0.0  # A trace of it is not worth its time.
    if "manifold" not in fixed:
        others = {weight: loss(replace(settings, manifold=weight)) + 1 for weight in (0.0, 1.0)}
        changes["manifold"] = _posterior_mean({settings.manifold: usual, **others})
    return replace(settings, **changes)


def _affordable(
    splits: list[tuple[np.ndarray, np.ndarray]], seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """With many labels, one fold and a share of the rows are enough to choose by."""
    rng = np.random.default_rng(seed)
    needed = 1 + np.searchsorted(np.cumsum([len(test) for _, test in splits]), _ENOUGH_HELD_OUT)
    return [
        (np.sort(rng.permutation(train)[:_SEARCH_ROWS]), test) for train, test in splits[:needed]
    ]


def _posterior_mean(costs: dict[float, float]) -> float:
    return float(np.dot(list(costs), softmax([-cost for cost in costs.values()])))


def _lowest_point(costs: dict[int, float]) -> float:
    """Where the parabola through the best step and its two neighbours is lowest."""
    best = min(costs, key=costs.__getitem__)
    if best - 1 not in costs or best + 1 not in costs:
        return best
    before, after = costs[best - 1] - costs[best], costs[best + 1] - costs[best]
    return best + (before - after) / max(2 * (before + after), 1e-9)
