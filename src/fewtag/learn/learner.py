"""The default model on one user's labels, ready to be fitted to any subset at any settings."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewtag.learn.calibration import Link
from fewtag.learn.cues import NameCues, slope_prior
from fewtag.learn.linear import LinearScorer
from fewtag.learn.losses import Logistic, YesesAlone
from fewtag.learn.names import Names
from fewtag.learn.objective import Objective, principal_axes
from fewtag.learn.penalties import frobenius, trace_norm
from fewtag.learn.records import UNKNOWN, Evidence
from fewtag.learn.spreading import spread
from fewtag.learn.summary import Summary
from fewtag.learn.trust import trust_in_names

_TOLERANCE = 2e-4
_TRACE_SCALE = 8.0
_CONTRAST_ROWS = 200
_CONTRAST_PER_YES = 2
_UNUSED_TAG_WEIGHT = 0.3
_CHOSEN_WEIGHT = 0.25
_TRUST_ROWS = 3000


@dataclass(frozen=True)
class Settings:
    """The weights that validation chooses. The defaults serve when labels are too few."""

    ridge: float = 0.05
    """The weight of the penalty, for rows whose variances sum to 1."""
    manifold: float = 0.0
    """From 0, all directions alike, to 1, the collection's `smooth_root`."""
    trace: float = 0.0
    """The share of the penalty that is the trace norm."""
    spreading: float = 0.4
    """The share of the final model that is self-trained on the unlabelled images."""
    coverage: float = 0.5
    """The share of the true tags that a source of yeses alone writes down."""


@dataclass(frozen=True)
class Solved:
    """The optimum for some rows, and the (m,) trust in the names that those rows gave."""

    settings: Settings
    point: np.ndarray
    trust: np.ndarray


class Learner:
    """Holds the labelled rows, and after them unlabelled ones for the tags that have no "no"."""

    def __init__(self, evidence: Evidence, summary: Summary, names: Names | None) -> None:
        self.answers = evidence.answers
        self.silent = evidence.partial[:, None] & (evidence.answers == UNKNOWN)
        self._summary = summary
        self._sample = summary.spherical if names is None else summary.flat
        self._names = names and NameCues.of(names, summary.flat)

        contrast, contrast_weights = _contrast(self.answers, self.silent, summary.sample)
        self._rows = self._sample.space(np.vstack([evidence.vectors, contrast]))
        # A tag that a source never uses may be missing from its vocabulary, not from its images.
        silence = np.where((self.answers == 1).any(0), 1, _UNUSED_TAG_WEIGHT)
        weights = np.where(self.silent, np.float32(silence), self.answers != UNKNOWN)
        self._weights = np.vstack([weights, contrast_weights])
        below = (0, len(contrast)), (0, 0)
        self._targets = np.pad(self.answers == 1, below).astype(np.float32)
        self._silent = np.pad(self.silent, below, constant_values=True)
        self._chosen = np.pad(evidence.chosen, below[0])
        self._cues = self._names(self._rows) if self._names else np.ones_like(self._weights)[None]
        self._rotated: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    def solve(self, rows: np.ndarray, settings: Settings, earlier: Solved | None = None) -> Solved:
        """Fit to these labelled rows. `earlier` must have been fitted to the same ones."""
        rows = np.concatenate([rows, np.arange(len(self.answers), len(self._rows))])
        trust = earlier.trust if earlier else self._trust(rows)
        features, _ = self._features(settings.manifold)
        targets, weights, silent = self._targets[rows], self._weights[rows], self._silent[rows]
        objective = Objective(
            features[rows],
            YesesAlone(targets, weights, silent, settings.coverage)
            if silent.any()
            else Logistic(targets, weights),
            partial(_blend, settings.trace) if settings.trace and features.size else frobenius,
            settings.ridge,
            cues=self._trusted_cues(rows, trust),
            slope_prior=slope_prior(named=self._names is not None),
        )
        start = (
            earlier.point if earlier and earlier.settings.manifold == settings.manifold else None
        )
        return Solved(settings, objective.solve(start, tol=_TOLERANCE).point, trust)

    def scores(self, solved: Solved, rows: np.ndarray, spreading: float) -> np.ndarray:
        """The log odds of some labelled rows, before calibration."""
        weights, intercept = self._linear(solved, spreading)
        return self._rows[rows] @ weights + intercept

    def scorer(self, solved: Solved, link: Link) -> LinearScorer:
        """The same model, for any encoder vectors."""
        linear = self._linear(solved, solved.settings.spreading)
        return LinearScorer(self._sample.space, *linear, link)

    def _linear(self, solved: Solved, spreading: float) -> tuple[np.ndarray, np.ndarray]:
        _, axes = self._features(solved.settings.manifold)
        weights, slopes = axes @ solved.point[: axes.shape[1]], solved.point[axes.shape[1] :].copy()
        intercept = slopes[0]
        if self._names:
            slopes[1:] *= solved.trust
            from_names, intercept = self._names.linear(slopes)
            weights += from_names
        if spreading:
            learned, its_intercept = spread(
                weights, intercept, self._sample, self._summary.averaging
            )
            weights += spreading * (learned - weights)
            intercept += spreading * (its_intercept - intercept)
        return weights, intercept

    def _features(self, manifold: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows where the penalty is plain and the solver quick, and the (d, r) map there."""
        if manifold not in self._rotated:
            shaped = self._shape(self._rows.T, manifold).T
            axes = principal_axes(shaped)
            self._rotated[manifold] = shaped @ axes, self._shape(axes, manifold)
        return self._rotated[manifold]

    def _shape(self, columns: np.ndarray, manifold: float) -> np.ndarray:
        if not manifold or not columns.size:
            return columns
        return (1 - manifold) * columns + manifold * (self._summary.smooth_root @ columns)

    def _trust(self, rows: np.ndarray) -> np.ndarray:
        if self._names is None:
            return np.zeros(self.answers.shape[1], np.float32)
        rows = rows[:: 1 + len(rows) // _TRUST_ROWS]
        # Rows picked for being uncertain are those where even a good name tells little.
        emphasis = np.where(self._chosen[rows, None], np.float32(_CHOSEN_WEIGHT), 1)
        answers = Logistic(self._targets[rows], self._weights[rows] * emphasis)
        return trust_in_names(self._cues[1, rows], answers)

    def _trusted_cues(self, rows: np.ndarray, trust: np.ndarray) -> np.ndarray:
        cues = self._cues.take(rows, axis=1)
        cues[1:] *= trust
        return cues


def _blend(share: float, weights: np.ndarray) -> tuple[float, np.ndarray]:
    (plain, plain_pull), (shared, shared_pull) = frobenius(weights), trace_norm(weights)
    a, b = 1 - share, share * _TRACE_SCALE
    return a * plain + b * shared, a * plain_pull + b * shared_pull


def _contrast(
    answers: np.ndarray, silent: np.ndarray, sample: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Unlabelled vectors and their weights: what a tag with yeses alone is told apart from."""
    yeses = (answers == 1).sum(0)
    lacking = ~(answers == 0).any(0) & (silent.sum(0) < yeses)
    count = min(len(sample), _CONTRAST_ROWS) if lacking.any() else 0
    vectors = sample[np.linspace(0, len(sample) - 1, count).astype(int)]
    weights = lacking * _CONTRAST_PER_YES * yeses / max(count, 1)
    return vectors, np.tile(weights.astype(np.float32), (count, 1))
