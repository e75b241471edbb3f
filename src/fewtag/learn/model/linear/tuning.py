"""Choosing the default model's settings: cross-validation, under a prior around the defaults."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from fewtag.learn.calibration import Calibration, calibrate
from fewtag.learn.evaluation.folds import with_enough_held_out
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.training import Settings, Solved, Trainer
from fewtag.learn.records import Split

_SEARCH_ROWS = 5000
_EARLIER_FITS = 3

_RIDGE_STEP = 3.0
_RIDGE_STEPS = 4
_RIDGE_DEVIATION = 1.0
"""Of the prior on the ridge, in steps."""
EVIDENCE_WEIGHT = 0.5
"""Held-out losses share their training rows, so they count for less than independent ones."""
_MANIFOLD_PRIOR_COST = 1.0
"""The log odds against the manifold term before any label."""
_ROUNDS, _ROUNDS_DEVIATION = (0, 0.5, 1, 2, 3), 0.8
_COMPETITIONS, _COMPETITION_DEVIATION = (0, 0.25, 0.5, 0.8), 0.25
_RESIDUAL, _RESIDUAL_DEVIATION = (0, 7, 14), 5
_RANKING_WEIGHT = 10
"""The log odds that a whole unit of mAP is worth, for each root of the number of yeses."""
_NEGLIGIBLE = 0.1
"""A smaller share is not worth the time that it costs."""
_TAGS_AT_ONCE = 4000
"""Over all threads, each of which holds several tables of the sample's scores."""


class Validation:
    """Folds over a trainer's rows. A fold's fits start from its own, never from another's."""

    def __init__(self, trainer: Trainer, splits: list[Split], threads: int = 1) -> None:
        self.trainer, self._splits = trainer, splits
        self._threads = min(threads, 1 + _TAGS_AT_ONCE // trainer.answers.shape[1])
        self._solved: list[list[Solved]] = [[] for _ in splits]
        """Each fold's latest fits, the newest last."""
        self.rows = np.concatenate([test for _, test in splits])

    def affordable(self, seed: int, *, costly: bool = False) -> "Validation":
        """With many labels, a fold or two and a share of the rows are enough to choose by."""
        splits = with_enough_held_out(self._splits, self.trainer.answers if costly else None)
        if len(splits) == len(self._splits):
            return self
        rng = np.random.default_rng(seed)
        fewer = [(np.sort(rng.permutation(train)[:_SEARCH_ROWS]), test) for train, test in splits]
        search = Validation(self.trainer, fewer, self._threads)
        search._solved = self._solved[: len(fewer)]
        return search

    def scores(self, settings: Settings, *, ranks_only: bool = False) -> np.ndarray:
        """The held-out log odds of `rows` or, more cheaply, scores that rank each tag's alike."""
        plain = _linear_only(settings)
        scores = self.trainer.rankings if ranks_only else self.trainer.scores

        def score(fold: int) -> np.ndarray:
            (train, test), fits = self._splits[fold], self._solved[fold]
            if not fits or fits[-1].settings != plain or len(fits[-1].rows) != len(train):
                fits[:] = [*fits[-_EARLIER_FITS:], self.trainer.solve(train, plain, fits)]
            return scores(fits[-1], test, settings)

        with ThreadPoolExecutor(self._threads) as threads:
            return np.vstack(list(threads.map(score, range(len(self._splits)))))

    def scorers(self, settings: Settings) -> list[LinearScorer]:
        """Each fold's model. `scores` must have been called last."""
        return [self.trainer.scorer(fits[-1], settings) for fits in self._solved]

    def average(self) -> Solved:
        """A start for the fit to all the rows. `scores` must have been called last."""
        latest = [fits[-1] for fits in self._solved]
        return replace(latest[0], point=np.mean([fit.point for fit in latest], axis=0))

    def cost(self, settings: Settings) -> float:
        """How badly the held-out scores fit once calibrated, as a negative log likelihood."""
        return EVIDENCE_WEIGHT * self.calibrate(self.scores(settings), adapt=3).loss

    def ranking_cost(self, settings: Settings) -> float:
        """The held-out mean average precision, on the scale of `cost`."""
        answers = np.where(self.trainer.silent, 0, self.trainer.answers)[self.rows]
        quality = mean_average_precision(answers, self.scores(settings, ranks_only=True))
        return -_RANKING_WEIGHT * np.sqrt((answers == 1).sum()) * quality

    def calibrate(self, scores: np.ndarray, adapt: float = 1.0) -> Calibration:
        """The link that fits those scores best."""
        answers, silent = self.trainer.answers[self.rows], self.trainer.silent[self.rows]
        return calibrate(scores, answers, silent, adapt=adapt)


def tune(folds: Validation, settings: Settings, seed: int) -> Settings:
    """Move each of the `settings` to its posterior mean, one after another.

    Candidates are weighed by a prior and by their held-out log loss after calibration. Few labels
    leave the prior in charge, and many overrule it, with no switch between the two.
    """
    validation = folds.affordable(seed)
    # For the settings whose every candidate takes a solve, or a pass over the sample.
    fewer = validation.affordable(seed, costly=True)
    if validation.trainer.silent.any():
        scores = validation.scores(_linear_only(settings))
        settings = replace(settings, label_frequency=validation.calibrate(scores).label_frequency)
    settings = replace(settings, ridge=_best_ridge(fewer, _linear_only(settings)))
    settings = replace(settings, manifold=_best_manifold(fewer, _linear_only(settings)))
    usual, settings = settings, replace(settings, kernel_residual=0)
    for name, values, deviation, measure in (
        # Self-training improves the top of a ranking at a cost in log loss, so mAP judges it.
        ("self_training", _ROUNDS, _ROUNDS_DEVIATION, fewer.ranking_cost),
        ("competition", _COMPETITIONS, _COMPETITION_DEVIATION, fewer.cost),
        ("kernel_residual", _RESIDUAL, _RESIDUAL_DEVIATION, validation.cost),
    ):
        gaps = {value: (value - getattr(usual, name)) / deviation for value in values}
        costs = {
            value: measure(replace(settings, **{name: value})) + gap**2 / 2
            for value, gap in gaps.items()
            if abs(gap) < 2.5
        }
        settings = replace(settings, **{name: posterior_mean(costs)})
    return settings


def _linear_only(settings: Settings) -> Settings:
    return replace(settings, self_training=0, competition=0, kernel_residual=0)


def _best_ridge(validation: Validation, settings: Settings) -> float:
    costs, untried = {}, [0]
    while untried:
        step = untried[0]
        candidate = replace(settings, ridge=settings.ridge * _RIDGE_STEP**step)
        costs[step] = validation.cost(candidate) + (step / _RIDGE_DEVIATION) ** 2 / 2
        best = min(costs, key=costs.__getitem__)
        untried = [s for s in (best + 1, best - 1) if s not in costs and abs(s) <= _RIDGE_STEPS]
    return settings.ridge * _RIDGE_STEP ** _lowest_point(costs)


def _best_manifold(validation: Validation, settings: Settings) -> float:
    without, full = (validation.cost(replace(settings, manifold=share)) for share in (0, 1))
    share = posterior_mean({0: without, 1: full + _MANIFOLD_PRIOR_COST})
    return share if share > _NEGLIGIBLE else 0.0


def posterior_mean(costs: dict[float, float]) -> float:
    return float(np.dot(list(costs), softmax([-cost for cost in costs.values()])))


def _lowest_point(costs: dict[int, float]) -> float:
    """Where the parabola through the best step and its two neighbours is lowest."""
    best = min(costs, key=costs.__getitem__)
    if best - 1 not in costs or best + 1 not in costs:
        return best
    before, after = costs[best - 1] - costs[best], costs[best + 1] - costs[best]
    return best + (before - after) / max(2 * (before + after), 1e-9)
