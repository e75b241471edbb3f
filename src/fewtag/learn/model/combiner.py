"""The combiner: how much each expert counts for each tag, by stacking their held-out scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewtag.learn.calibration import IDENTITY, calibrate
from fewtag.learn.experts import Learned, Task, Vote, pooled
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.learn.odds import chances_of, offsets_for
from fewtag.learn.optim.losses import Logistic
from fewtag.learn.optim.objective import Objective
from fewtag.learn.optim.penalties import SlopePrior
from fewtag.learn.records import Fit, Fold

# For each covariate of the stacking: its slope's mean, the variance that the tags share, and a
# tag's own variance.
_CONSTANT_PRIOR = 0, 1, 0.1
_USUAL_SUM_PRIOR = 1, 0.1, 0.001
_SHIFT_PRIOR = 0, 0.1, 0.03
_OVERLOOKED, _RARE = 1.2, 0.1
"""Log odds added, at weight 1, for a name that finds few whole images: more show it somewhere."""
_NEVER = np.float32(-30)


class Blend:
    """The votes of one subset, to be summed at any weights. The first vote has no weight."""

    def __init__(self, votes: Sequence[Vote]) -> None:
        self.votes = votes
        usual = [vote.usual_weights(votes[0].sample) for vote in votes[1:]]
        self.usual = np.array(usual, np.float32).reshape(-1, votes[0].sample.shape[1])
        """(further experts, m)."""

    def shifted(self, shifts: np.ndarray) -> CombinedScorer:
        greatest = np.array([vote.greatest_weight for vote in self.votes[1:]], np.float32)[:, None]
        return self.at(np.clip(self.usual + shifts, 0, greatest))

    def at(self, weights: np.ndarray) -> CombinedScorer:
        scores = self.votes[0].sample
        slopes, intercepts = np.ones_like(scores[:1]), np.zeros_like(scores[0])
        for vote, weight in zip(self.votes[1:], weights, strict=True):
            weight = weight * vote.reliability
            kept, added = 1 - vote.displaces * weight, weight * vote.slopes
            summed = kept * scores + added * vote.sample
            offsets = _offsets(vote, weight, scores, summed)
            scores, intercepts = summed + offsets, kept * intercepts + offsets
            slopes = np.vstack([kept * slopes, added])
        return CombinedScorer(tuple(vote.scorer for vote in self.votes), slopes, intercepts)

    def on_sample(self, scorer: CombinedScorer) -> np.ndarray:
        return scorer.link(scorer.sum_of([vote.sample for vote in self.votes]))


def usual_scores(learned: dict[str, Learned]) -> list[np.ndarray]:
    """For each subset, the sample's log odds when the experts have their usual weights."""
    blends = map(Blend, zip(*(each.votes for each in learned.values()), strict=True))
    return [blend.at(blend.usual).sum_of([x.sample for x in blend.votes]) for blend in blends]


def combine(task: Task, learned: dict[str, Learned]) -> Fit:
    """One calibrated model from what the experts of some blocks have learned."""
    final, *folds = map(Blend, zip(*(each.votes for each in learned.values()), strict=True))
    keys = [f"{block}_weight_shift" for block in list(learned)[1:]]
    settings = {name: x for each in learned.values() for name, x in each.settings.items()}
    if not folds:
        before = task.previous.settings if task.previous else {}
        shifts = np.array([before.get(key, 0) for key in keys], np.float32)[:, None]
        link = task.previous.scorer.link if task.previous else IDENTITY
        scorer = replace(final.shifted(shifts), link=link)
        settings |= dict(zip(keys, shifts.ravel().tolist(), strict=True))
        return Fit(scorer, None, settings, final.on_sample(scorer))

    evidence = task.evidence
    held_out = np.array([each.held_out for each in learned.values()])
    # Counting silence as a no shifts the scores, but keeps their order.
    answers = np.where(evidence.silent, 0, evidence.answers)
    covariates = np.empty((2 + len(keys), *answers.shape), np.float32)
    for (_, test), blend in zip(task.splits, folds, strict=True):
        covariates[:, test] = _covariates(blend, list(held_out[:, test]))
    scores, scorers = np.empty_like(held_out[0]), []
    for (train, test), blend in zip(task.splits, folds, strict=True):
        # A fold's weights come from the other folds, so that its own scores stay held out.
        scorers.append(blend.shifted(_fit_shifts(covariates[:, train], answers[train])))
        scores[test] = scorers[-1].sum_of(list(held_out[:, test]))
    # A lone expert has calibrated itself on these same scores.
    link = calibrate(scores, evidence.answers, evidence.silent).link if keys else IDENTITY
    shifts = _fit_shifts(covariates, answers)
    scorer = replace(final.shifted(shifts), link=link)
    settings |= dict(zip(keys, shifts.mean(1).tolist(), strict=True))
    by_fold = tuple(
        Fold(test, blend.on_sample(replace(its_scorer, link=link)))
        for (_, test), blend, its_scorer in zip(task.splits, folds, scorers, strict=True)
    )
    return Fit(scorer, link(scores), settings, final.on_sample(scorer), by_fold)


def _offsets(vote: Vote, weights: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(m,) shifts that keep each tag as common in the sample as it was before this vote.

    Tags whose frequency was only guessed from their names share an offset. One that this expert
    finds often then turns out common, however rare it seemed before.
    """
    counts = chances_of(np.where(vote.unseen, before, _NEVER)).sum(0)
    offsets = (before - after).mean(0, where=vote.unseen)
    offsets += offsets_for(np.where(vote.unseen, after + offsets, _NEVER), counts)
    shared = pooled(offsets / np.maximum(weights, 1e-6), vote.guessed, weights > 0)
    seems_rare = np.maximum(1 - counts / (_RARE * len(before)), 0)
    return weights * (shared + _OVERLOOKED * vote.guessed * seems_rare)


def _covariates(blend: Blend, scores: list[np.ndarray]) -> list[np.ndarray]:
    """A constant, the sum at the usual weights, and what a unit more of each weight adds to it."""
    usual = blend.at(blend.usual).sum_of(scores)
    steps = np.eye(len(blend.usual), dtype=np.float32)[..., None]
    more = (blend.at(blend.usual + step).sum_of(scores) for step in steps)
    return [np.ones_like(usual), usual, *(each - usual for each in more)]


def _fit_shifts(covariates: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """(further experts, m): how far the answers move each weight from its usual value."""
    if not (further := len(covariates) - 2):
        return np.empty((0, answers.shape[1]), np.float32)
    priors = np.array([_CONSTANT_PRIOR, _USUAL_SUM_PRIOR, *[_SHIFT_PRIOR] * further], np.float32)
    objective = Objective(
        np.empty((len(answers), 0), np.float32),
        Logistic.of(answers),
        covariates=covariates,
        slope_prior=SlopePrior(*priors.T[..., None]),
    )
    slopes = objective.solve(tol=1e-4).point
    return slopes[2:] / np.maximum(slopes[1], 0.3)
