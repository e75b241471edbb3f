"""Chooses the two weights of Loeff et al., for `--method multitask` and `MultiTaskTaggerCV`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fewtag.learn.evaluation.ranking import average_precisions
from fewtag.learn.optim.objective import scores
from fewtag.learn.optim.penalties import Penalty, trace_norm
from fewtag.learn.papers.loeff.design import Design
from fewtag.learn.papers.loeff.path import RegularisationPath
from fewtag.learn.records import UNKNOWN, Split


class Setting(NamedTuple):
    """The weights of the penalty and of the manifold term."""

    alpha: float
    manifold: float


# For centred rows of unit length.
ALPHAS = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)
MANIFOLDS = (0, 1, 10, 100)
DEFAULT = Setting(0.3, 10)
FOLDS = 3
_ENOUGH_ANSWERS = 100_000  # beyond this, the first fold is enough to choose by
_LEAST_GAIN = 0.005  # smaller gains are within the error of a rough fit
_ROUGH = 5e-4  # the tolerance of fits that are only compared, or calibrated on


def climb(
    score: Callable[[Setting], float],
    start: Setting,
    alphas: Sequence[float],
    manifolds: Sequence[float],
    least_gain: float = 0,
) -> Setting:
    """Hill climbing on a grid of weights: move to a better neighbour while there is one."""
    to_beat = score(start) + least_gain
    steps = [start._replace(alpha=a) for a in _beside(start.alpha, alphas)]
    steps += [start._replace(manifold=m) for m in _beside(start.manifold, manifolds)]
    better = next((step for step in steps if score(step) > to_beat), None)
    return start if better is None else climb(score, better, alphas, manifolds, least_gain)


def _nearest(target: float, grid: Sequence[float]) -> float:
    """On a logarithmic scale."""
    return max(grid, key=lambda value: min(value, target) / max(value, target))


def _beside(value: float, grid: Sequence[float]) -> list[float]:
    return sorted(x for x in grid if x > value)[:1] + sorted(x for x in grid if x < value)[-1:]


class Tuner:
    """Cross-validates weights on (n, m) answers. With `classes`, each row has just one class."""

    def __init__(
        self,
        design: Design,
        answers: np.ndarray,
        splits: list[Split],
        loss: str = "hinge",
        penalty: Penalty = trace_norm,
        classes: bool = False,
    ) -> None:
        self._penalty, self._classes = penalty, classes
        self._compared = 1 if answers.size > _ENOUGH_ANSWERS else len(splits)
        self._folds = []
        self._tried: dict[Setting, np.ndarray] = {}
        for train, test in splits:
            seen = np.full_like(answers, UNKNOWN)
            seen[train] = answers[train]
            trusted = design.trusting(seen)
            path = RegularisationPath(trusted.take(train), answers[train], loss)
            self._folds.append((path, trusted.take(test), answers[test]))

    def choose(
        self,
        alphas: Sequence[float] = ALPHAS,
        manifolds: Sequence[float] = MANIFOLDS,
        scale: float = 1,
    ) -> Setting:
        """Climb from the default; keep the setting whose gain most exceeds two standard errors.

        The default is the pair nearest to `DEFAULT`, for rows whose spread is `scale`.
        """
        alpha, manifold = scale * DEFAULT.alpha, DEFAULT.manifold
        default = Setting(_nearest(alpha, alphas), _nearest(manifold, manifolds))
        if len(baseline := self._held_out(default)) < 2:
            return default
        climb(self.score, default, alphas, manifolds, _LEAST_GAIN)

        def sure_gain(setting: Setting) -> float:
            gains = self._tried[setting] - baseline
            return gains.mean() - 2 * gains.std(ddof=1) / np.sqrt(len(gains))

        return max(self._tried, key=sure_gain)

    def score(self, setting: Setting) -> float:
        """The held-out mean average precision, or accuracy for classes. 0 if nothing is scored."""
        return float(values.mean()) if len(values := self._held_out(setting)) else 0.0

    def fold_weights(self, setting: Setting) -> list[np.ndarray]:
        """Each split's classifiers, fitted to its training rows."""
        return [path.solve(*setting, penalty=self._penalty, tol=_ROUGH) for path, *_ in self._folds]

    def _held_out(self, setting: Setting) -> np.ndarray:
        """The average precision of each tag in each fold or, for classes, each row's 1 or 0."""
        if setting not in self._tried:
            parts = [np.empty(0)]
            for path, test, truth in self._folds[: self._compared]:
                point = path.solve(*setting, penalty=self._penalty, tol=_ROUGH)
                outputs = scores(point, test.features, test.covariates)
                if not self._classes:
                    tags = path.learnable & (truth == 1).any(0) & (truth == 0).any(0)
                    parts.append(average_precisions(truth[:, tags], outputs[:, tags]))
                elif truth.shape[1] == 1:
                    parts.append((outputs[:, 0] > 0) == truth[:, 0])
                else:
                    outputs[:, ~path.learnable] = -np.inf
                    parts.append(outputs.argmax(1) == truth.argmax(1))
            self._tried[setting] = np.concatenate(parts)
        return self._tried[setting]
