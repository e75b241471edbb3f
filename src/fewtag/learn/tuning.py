"""Choosing the default model's settings by validation, and trusting it only as far as it goes."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from fewtag.learn.calibration import Calibration, calibrate
from fewtag.learn.folds import Split, with_enough_held_out
from fewtag.learn.learner import Learner, Settings, Solved

_SEARCH_ROWS = 5000

_RIDGE_STEP = 3.0
_RIDGE_STEPS = 4
_RIDGE_DEVIATION = 1.0
"""Of the prior on the ridge, in steps."""
_EVIDENCE_WEIGHT = 0.5
"""Held-out losses share their training rows, so they count for less than independent ones."""
_SPREADING_DEVIATION = 0.3
_ALTERNATIVES = {"trace": (0.7, 1.0), "manifold": (1.0, 0.3)}
"""The value tried beside zero, and the log odds against it before any label."""
_NEGLIGIBLE = 0.1
"""A smaller share is not worth the time that it costs."""
_MAX_TAGS_FOR_TRACE = 600


class Validation:
    """Folds over a learner's rows. A fold's fits start from its own last one, never another's."""

    def __init__(self, learner: Learner, splits: list[Split]) -> None:
        self._learner, self._splits = learner, splits
        self._solved: list[Solved] = []
        self.rows = np.concatenate([test for _, test in splits])

    def solve(self, settings: Settings) -> None:
        """Fit every fold."""
        self._solved = [
            self._learner.solve(train, settings, self._solved[fold] if self._solved else None)
            for fold, (train, _) in enumerate(self._splits)
        ]

    def scores(self, spreading: float = 0.0) -> np.ndarray:
        """The held-out log odds of `rows`, from the last `solve`."""
        folds = zip(self._solved, self._splits, strict=True)
        return np.vstack([self._learner.scores(fit, test, spreading) for fit, (_, test) in folds])

    def cost(self, scores: np.ndarray) -> float:
        """How badly those scores fit once calibrated, as a negative log likelihood."""
        return _EVIDENCE_WEIGHT * self.calibrate(scores, adapt=3).loss

    def calibrate(self, scores: np.ndarray, adapt: float = 1.0) -> Calibration:
        """The link that fits those scores best."""
        answers, silent = self._learner.answers[self.rows], self._learner.silent[self.rows]
        return calibrate(scores, answers, silent, adapt=adapt)


def tune(
    learner: Learner,
    splits: list[Split],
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
        validation.solve(candidate)
        return validation.cost(validation.scores())

    if learner.silent.any():
        validation.solve(settings)
        settings = replace(settings, coverage=validation.calibrate(validation.scores()).coverage)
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
    for name, worth_trying in {
        "trace": 1 < learner.answers.shape[1] <= _MAX_TAGS_FOR_TRACE,
        "manifold": True,
    }.items():
        if worth_trying and name not in fixed:
            value, prior_cost = _ALTERNATIVES[name]
            cost = loss(replace(settings, **{name: value})) + prior_cost
            mean = _posterior_mean({0.0: usual, value: cost})
            changes[name] = mean if mean > _NEGLIGIBLE else 0.0
    return replace(settings, **changes)


def tune_spreading(validation: Validation, usual: float) -> tuple[float, np.ndarray]:
    """The posterior mean of the self-trained model's share, and the held-out scores with it."""
    plain = validation.scores()
    change = validation.scores(spreading=1) - plain
    costs = {
        share: validation.cost(plain + share * change)
        + ((share - usual) / _SPREADING_DEVIATION) ** 2 / 2
        for share in (0, 0.2, 0.4, 0.6, 0.8, 1)
    }
    share = _posterior_mean(costs)
    return share, plain + share * change


def _affordable(splits: list[Split], seed: int) -> list[Split]:
    """With many labels, one fold and a share of the rows are enough to choose by."""
    rng = np.random.default_rng(seed)
    return [
        (np.sort(rng.permutation(train)[:_SEARCH_ROWS]), test)
        for train, test in with_enough_held_out(splits)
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
