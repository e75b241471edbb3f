"""Going on from an earlier model: it is corrected, and then averaged with a fresh fit.

The correction is logistic regression with the earlier log odds as an offset. Its penalty keeps the
weights near zero, so a tag about which the new answers say nothing stays as it was. The fresh fit
is the default model on the new answers. For each tag, it counts by its share of all the yeses.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.scorer import CombinedScorer, RetaggedScorer
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names
from fewtag.learn.odds import log_odds
from fewtag.learn.optim.losses import Logistic, Loss, PositiveUnlabelled
from fewtag.learn.optim.objective import Objective
from fewtag.learn.optim.penalties import SlopePrior
from fewtag.learn.records import UNKNOWN, Evidence, Fit
from fewtag.learn.scorer import Scorer

_RIDGES = (0.05, 0.01, 0.25, 2.0)
"""The first serves when there are too few answers to choose."""
_LABEL_FREQUENCY = 0.5
_SHIFT = SlopePrior(*np.array([0, 0.01, 1], np.float32).reshape(3, 1, 1))


@dataclass(frozen=True)
class _WithOffset:
    loss: Loss
    offset: np.ndarray

    def __call__(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        return self.loss(scores + self.offset)

    def curvature(self) -> np.ndarray:
        return self.loss.curvature()


class Earlier(NamedTuple):
    """An earlier model, set against the present tags and labels."""

    scorer: Scorer
    columns: np.ndarray
    """For each of its tags, the column now or `DROPPED`."""
    yeses: np.ndarray
    """By column, how many it learned from that the present labels lack."""
    seen: np.ndarray
    """(n,) booleans: the labelled items that it learned from too."""


def adapt(
    earlier: Earlier, evidence: Evidence, summary: Summary, names: Names | None, *, seed: int
) -> Fit:
    count, yeses = evidence.answers.shape[1], (evidence.answers == 1).sum(0)
    is_new = ~np.isin(range(count), earlier.columns)
    shares = np.where(is_new, 1, yeses / np.maximum(yeses + earlier.yeses, 1)).astype(np.float32)
    if (shares == 1).all():  # The labels hold all that it knew, so the model need not carry it.
        return fit_default(evidence, summary, names, seed=seed)
    experts: list[Scorer] = [RetaggedScorer(earlier.scorer, earlier.columns, count)]
    held_out, settings, names_fit = None, {}, True
    if len(evidence.answers):
        old = replace(evidence, answers=np.where(is_new, UNKNOWN, evidence.answers))
        offsets = experts[0].log_odds(evidence.features)
        correction, held_out, settings["ridge"] = _correct(offsets, old, summary, seed)
        experts.append(correction)
    slopes = [1 - shares] * len(experts)
    if len(taught := np.flatnonzero(shares)):
        its_names = names and names._replace(vectors=names.vectors[taught])
        fresh = fit_default(evidence.for_tags(taught), summary, its_names, seed=seed)
        experts.append(RetaggedScorer(fresh.scorer, taught, count))
        slopes, names_fit = [*slopes, shares], fresh.names_fit
        if held_out is not None and fresh.held_out is not None:
            # An item that the earlier model has seen is held out only from the fresh fit.
            weights = np.where(earlier.seen[:, None], 1, shares[taught])
            held_out[:, taught] += weights * (log_odds(fresh.held_out) - held_out[:, taught])
    scorer = CombinedScorer(tuple(experts), np.array(slopes), 0 * shares)
    return Fit(scorer, None if held_out is None else expit(held_out), settings, names_fit=names_fit)


def _correct(
    offsets: np.ndarray, evidence: Evidence, summary: Summary, seed: int
) -> tuple[LinearScorer, np.ndarray | None, float]:
    """The correction, the corrected held-out log odds, and the ridge that gave the best."""
    space = summary.vectors.space
    features, yes = space(evidence.vectors), (evidence.answers == 1).astype(np.float32)
    # Yeses alone say nothing against a tag that they never use.
    silent = evidence.silent & yes.any(0)
    weights = ((evidence.answers != UNKNOWN) | silent).astype(np.float32)

    def corrected(rows: np.ndarray, ridge: float) -> LinearScorer:
        loss: Loss = Logistic(yes[rows], weights[rows])
        if silent[rows].any():
            loss = PositiveUnlabelled(yes[rows], weights[rows], silent[rows], _LABEL_FREQUENCY)
        objective = Objective(
            features[rows],
            _WithOffset(loss, offsets[rows]),
            alpha=ridge,
            covariates=np.ones_like(yes[rows])[None],
            slope_prior=_SHIFT,
        )
        point = objective.solve(tol=1e-4).point
        return LinearScorer(space, point[:-1], point[-1])

    def held_out(ridge: float) -> np.ndarray:
        scores = offsets.copy()
        for train, test in splits:
            scores[test] += corrected(train, ridge).scores(features[test])
        return scores

    ridge, validated = _RIDGES[0], None
    if splits := make_splits(evidence.groups, seed):
        tried = {ridge: held_out(ridge) for ridge in _RIDGES}
        ridge = max(tried, key=lambda x: (weights * log_expit(tried[x] * (2 * yes - 1))).sum())
        validated = tried[ridge]
    return corrected(np.arange(len(features)), ridge), validated, ridge
