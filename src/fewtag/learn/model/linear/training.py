"""The default model on one user's labels, ready to be fitted to any subset at any settings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fewtag.learn.experts import Expert
from fewtag.learn.model.linear import pseudo_negatives
from fewtag.learn.model.linear.competition import with_competition
from fewtag.learn.model.linear.kernel_residual import KernelResidual
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.self_training import SelfTraining
from fewtag.learn.model.linear.summary import VectorSummary
from fewtag.learn.model.linear.trust import trust_in_names
from fewtag.learn.model.linear.zero_shot import ZeroShotPrior, slope_prior
from fewtag.learn.names import Names
from fewtag.learn.odds import offsets_for
from fewtag.learn.optim.losses import Logistic, Loss, PositiveUnlabelled
from fewtag.learn.optim.objective import Objective, principal_axes
from fewtag.learn.records import UNKNOWN, Evidence
from fewtag.learn.space import thinned

_TOLERANCE, _FOLD_TOLERANCE = 2e-4, 1e-3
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
    self_training: float = 1.1
    """The number of rounds of self-training on the unlabelled images."""
    competition: float = 0.25
    """From 0, independent tags, to 1, tags that exclude each other."""
    kernel_residual: float = 7.0
    """The weight of the kernel ridge residual: log odds for a residual of 1."""
    propagation: float = 0.0
    """From 0 to 1: the share of the log odds that comes from graph propagation."""
    label_frequency: float = 0.5
    """The share of the true tags that a source of yeses alone writes down."""


def usual_settings(*, named: bool) -> Settings:
    """Without names the first model is rougher, and gains from more self-training."""
    return Settings() if named else Settings(ridge=0.04, self_training=2.5)


@dataclass(frozen=True)
class Solved:
    """The optimum for some rows, the (m,) trust in the names that they gave, and what follows."""

    rows: np.ndarray
    settings: Settings
    point: np.ndarray
    trust: np.ndarray
    models: SelfTraining
    reordered: dict[tuple[float, float], LinearScorer] = field(default_factory=dict)
    """The latest, by `self_training` and `competition`."""
    residuals: dict[float, KernelResidual] = field(default_factory=dict)
    """Of that latest model, at a weight of 1, by `label_frequency`."""


class Trainer:
    """Holds the labelled rows, and after them unlabelled ones for the tags with too few noes."""

    def __init__(
        self,
        evidence: Evidence,
        summary: VectorSummary,
        names: Names | None,
        experts: Iterable[Expert] = (),
    ) -> None:
        """The further `experts` may cast doubt on names."""
        self.evidence, self.answers = evidence, evidence.answers
        self.silent = evidence.silent
        self.summary = summary
        if names is None:
            self._sample, self._regression = summary.spherical, summary.spherical_regression
        else:
            self._sample, self._regression = summary.flat, summary.flat_regression
        self.names = None if names is None else ZeroShotPrior.of(names, summary.flat)
        self._doubts = np.zeros(self.answers.shape, np.float32)
        for expert in experts:
            self._doubts += expert.doubts(evidence, self.names.directions) if self.names else 0

        unlabelled, against_lone, against_chosen = self._pseudo_negatives(evidence)
        self._rows = np.vstack([self._sample.space(evidence.vectors), unlabelled])
        # A tag that a source never uses may be missing from its vocabulary, not from its images.
        silence = np.where((self.answers == 1).any(0), 1, _UNUSED_TAG_WEIGHT)
        weights = np.where(self.silent, np.float32(silence), self.answers != UNKNOWN)
        self._weights = np.vstack([weights, against_lone + against_chosen])
        # Pseudo-negatives that were picked by a name are no evidence for that name.
        self._trust_weights = np.vstack([weights, against_lone])
        below = (0, len(unlabelled)), (0, 0)
        self._targets = np.pad(self.answers == 1, below).astype(np.float32)
        self._silent = np.pad(self.silent, below, constant_values=True)
        self._chosen = np.pad(evidence.chosen, below[0])
        self._covariates = (
            self.names(self._rows) if self.names else np.ones_like(self._weights)[None]
        )
        self._rotated: dict[float, tuple[np.ndarray, np.ndarray]] = {}
        self._trusts: dict[bytes, np.ndarray] = {}

    def names_help(self) -> bool:
        """Whether the labels bear out most names. They do not if the names are codes."""
        return bool(self.trust(np.arange(len(self.answers))).mean() > 0.5)

    def solve(self, rows: np.ndarray, settings: Settings, earlier: Sequence[Solved] = ()) -> Solved:
        """Fit to these labelled rows, starting from `earlier` fits, which saw no other rows."""
        labelled, rows, trust = rows, self._with_unlabelled(rows), self.trust(rows)
        features, _ = self._features(settings.manifold)
        objective = Objective(
            features[rows],
            self._loss(rows, settings.label_frequency),
            alpha=settings.ridge,
            covariates=self._trusted_covariates(rows, trust),
            slope_prior=slope_prior(named=self.names is not None),
        )
        tolerance = _TOLERANCE if len(labelled) == len(self.answers) else _FOLD_TOLERANCE
        point = objective.solve(self._start(settings, earlier), tol=tolerance).point
        first = self._linear(point, trust, settings.manifold)
        models = SelfTraining(first, self._regression)
        return Solved(labelled, settings, point, trust, models)

    def scorer(self, solved: Solved, settings: Settings) -> LinearScorer:
        """The model before calibration, with the steps that follow the linear fit.

        The first two reorder the images. How common each tag is stays as the labels said.
        """
        if (key := (settings.self_training, settings.competition)) not in solved.reordered:
            solved.reordered.clear()
            solved.residuals.clear()
            solved.reordered[key] = self._reordered(solved.models, *key)
        scorer = solved.reordered[key]
        if not settings.kernel_residual or not len(solved.rows):
            return scorer
        if (frequency := settings.label_frequency) not in solved.residuals:
            rows, axes = self._rows[solved.rows], self.summary.kernel_axes
            _, errors = self._loss(solved.rows, frequency)(scorer.scores(rows))
            solved.residuals[frequency] = KernelResidual.fit(rows, -errors, axes)
        residual = solved.residuals[frequency]
        weights = residual.weights * np.float32(settings.kernel_residual)
        return replace(scorer, kernel_residual=replace(residual, weights=weights))

    def scores(self, solved: Solved, rows: np.ndarray, settings: Settings) -> np.ndarray:
        """That model's log odds for some labelled rows."""
        if settings.self_training or settings.competition or settings.kernel_residual:
            return self.scorer(solved, settings).scores(self._rows[rows])
        return self.rankings(solved, rows, settings)

    def rankings(self, solved: Solved, rows: np.ndarray, settings: Settings) -> np.ndarray:
        """`scores` without the kernel residual, and up to a constant for each tag."""
        model = solved.models.after(settings.self_training)
        return with_competition(self._rows[rows] @ model[:-1] + model[-1], settings.competition)

    def trust(self, rows: np.ndarray) -> np.ndarray:
        """(m,) how far these labelled rows bear out each name."""
        if self.names is None:
            return np.zeros(self.answers.shape[1], np.float32)
        rows = thinned(self._with_unlabelled(rows), _TRUST_ROWS)
        if (key := rows.tobytes()) not in self._trusts:
            # Rows picked for being uncertain are those where even a good name tells little.
            emphasis = np.where(self._chosen[rows, None], np.float32(_CHOSEN_WEIGHT), 1)
            answers = Logistic(self._targets[rows], self._trust_weights[rows] * emphasis)
            doubts = self._doubts[rows[rows < len(self._doubts)]].sum(0)
            self._trusts[key] = trust_in_names(self._covariates[1, rows], answers, doubts)
        return self._trusts[key]

    def _with_unlabelled(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([rows, np.arange(len(self.answers), len(self._rows))])

    def _start(self, settings: Settings, earlier: Sequence[Solved]) -> np.ndarray | None:
        """On the line through the two solutions whose settings are nearest."""

        def gap(solved: Solved) -> np.ndarray:
            # Scaled so that a solution with the same ridge is the nearest.
            manifold = 0.01 * (solved.settings.manifold - settings.manifold)
            return np.array([np.log(solved.settings.ridge / settings.ridge), manifold])

        nearest = sorted(earlier, key=lambda solved: float(np.linalg.norm(gap(solved))))[:2]
        points = [self._on_axes(solved, settings.manifold) for solved in nearest]
        if len(points) < 2:
            return points[0] if points else None
        line = gap(nearest[1]) - gap(nearest[0])
        share = np.clip(-gap(nearest[0]) @ line / (line @ line + 1e-12), -1, 1)
        return points[0] + np.float32(share) * (points[1] - points[0])

    def _on_axes(self, solved: Solved, manifold: float) -> np.ndarray:
        """The point that gives the rows the same scores, on the features of another `manifold`."""
        if solved.settings.manifold == manifold:
            return solved.point
        old, new = self._features(solved.settings.manifold)[0], self._features(manifold)[0]
        weights, slopes = np.split(solved.point, [old.shape[1]])
        energy = np.square(new).sum(0)[:, None]
        energy += 1e-4 * energy.max(initial=0) + 1e-20
        return np.vstack([new.T @ (old @ weights) / energy, slopes])

    def _reordered(
        self, models: SelfTraining, self_training: float, competition: float
    ) -> LinearScorer:
        model, space = models.after(self_training), self._sample.space
        scores = with_competition(models.scores_after(self_training), competition)
        offsets = offsets_for(scores, models.counts)
        return LinearScorer(space, model[:-1], model[-1], competition=competition, offsets=offsets)

    def _pseudo_negatives(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Unlabelled rows and their two kinds of weight; no rows if no tag needs them."""
        sample = self._sample.rows
        rows = sample[
            np.linspace(0, len(sample) - 1, min(len(sample), pseudo_negatives.ROWS)).astype(int)
        ]
        lone = pseudo_negatives.against_lone_yeses(
            evidence, len(rows), named=self.names is not None
        )
        chosen = np.zeros_like(lone)
        if self.names:
            chosen = pseudo_negatives.against_chosen_yeses(evidence, self.names(rows)[1])
        kept = slice(None if lone.any() or chosen.any() else 0)
        return rows[kept], lone[kept], chosen[kept]

    def _loss(self, rows: np.ndarray, label_frequency: float) -> Loss:
        targets, weights, silent = self._targets[rows], self._weights[rows], self._silent[rows]
        if silent.any():
            return PositiveUnlabelled(targets, weights, silent, label_frequency)
        return Logistic(targets, weights)

    def _linear(self, point: np.ndarray, trust: np.ndarray, manifold: float) -> np.ndarray:
        """A solver's point as weights in the sample's space, with the intercepts below."""
        _, axes = self._features(manifold)
        weights, slopes = axes @ point[: axes.shape[1]], point[axes.shape[1] :]
        if self.names is None:
            return np.vstack([weights, slopes])
        from_names, intercepts = self.names.scaled(trust).linear(slopes)
        return np.vstack([weights + from_names, intercepts], dtype=np.float32)

    def _features(self, manifold: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows on their principal axes, where the solver is quick, and the (d, r) map."""
        if manifold not in self._rotated:
            shaped = self._shape(self._rows.T, manifold).T
            axes = principal_axes(shaped)
            self._rotated[manifold] = shaped @ axes, self._shape(axes, manifold)
        return self._rotated[manifold]

    def _shape(self, columns: np.ndarray, manifold: float) -> np.ndarray:
        if not manifold or not columns.size:
            return columns
        return (1 - manifold) * columns + manifold * (self.summary.smooth_root @ columns)

    def _trusted_covariates(self, rows: np.ndarray, trust: np.ndarray) -> np.ndarray:
        covariates = self._covariates.take(rows, axis=1)
        covariates[1:] *= trust
        return covariates
