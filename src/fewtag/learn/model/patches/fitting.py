"""The default model with patches: how much they count for each tag, from held-out answers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from fewtag.learn.evaluation.folds import Split, make_splits
from fewtag.learn.model.calibration import calibrate
from fewtag.learn.model.fitting import fit_trainer
from fewtag.learn.model.patches.sample import FOLD_ITEMS
from fewtag.learn.model.patches.scorer import PatchScorer, log_odds
from fewtag.learn.model.patches.training import PatchTrainer
from fewtag.learn.model.training import Trainer
from fewtag.learn.model.zero_shot_calibration import SLOPE, calibrated_without_labels
from fewtag.learn.names import Names
from fewtag.learn.optim.losses import Logistic
from fewtag.learn.optim.objective import Objective
from fewtag.learn.optim.penalties import SlopePrior
from fewtag.learn.records import Evidence, Fit
from fewtag.learn.summary import Summary

_PRIOR = np.array(
    [
        [0, 1, 0.1],  # a constant
        [1, 0.1, 0.001],  # the score at the tag's usual weight
        [0, 0.1, 0.03],  # what one more unit of weight adds to it
    ],
    np.float32,
)
"""For each covariate, its slope's mean, the variance that tags share, and a tag's own."""
_SHIFT = "patch_weight_shift"


def fit_with_patches(
    evidence: Evidence,
    summary: Summary,
    names: Names | None,
    *,
    seed: int,
    previous: Fit | None = None,
    validate: bool = True,
    threads: int = 1,
) -> Fit:
    """`fit_whole` and, if the collection has patches, a classifier of those beside it."""
    if previous and (SLOPE in previous.settings or not len(evidence.answers)):
        previous, validate = None, False
    whole, link = previous, None
    if previous and isinstance(previous.scorer, PatchScorer):
        whole, link = replace(previous, scorer=previous.scorer.whole), previous.scorer.link
    whole_trainer = Trainer(evidence, summary, names)
    fit_whole = partial(
        fit_trainer, whole_trainer, seed=seed, previous=whole, validate=validate, threads=threads
    )
    if summary.patches is None:
        return calibrated_without_labels(fit_whole(), evidence, summary, names)
    splits = make_splits(evidence.groups, seed) if validate and not previous else []
    # The patches' directions need nothing of the whole-image fit.
    learn = partial(_learn_directions, whole_trainer, splits)
    with ThreadPoolExecutor(1) as beside:
        learned = beside.submit(learn).result if threads > 1 else learn
        fit, trainer = fit_whole(), learned()
    if fit.held_out is not None:
        return _validated(trainer, fit, log_odds(fit.held_out), evidence.answers, threads)
    shift = previous.settings.get(_SHIFT, 0.0) if previous else 0.0
    scorer = trainer.fit(np.arange(len(evidence.answers)), fit.scorer).shifted(shift)
    fit = Fit(replace(scorer, link=link or scorer.link), None, fit.settings | {_SHIFT: shift})
    return calibrated_without_labels(fit, evidence, summary, names)


def _learn_directions(whole: Trainer, splits: list[Split]) -> PatchTrainer:
    trainer = PatchTrainer(whole.evidence, whole.summary, whole)
    trainer.learn([np.arange(len(whole.answers)), *(train for train, _ in splits)])
    return trainer


def _validated(
    trainer: PatchTrainer, fit: Fit, whole: np.ndarray, answers: np.ndarray, threads: int
) -> Fit:
    """Stack the two classifiers on the folds of `fit`, whose held-out log odds are `whole`."""
    rows, tests = np.arange(len(whole)), [test for test, _ in fit.folds]
    trains = [np.setdiff1d(rows, test) for test in tests]
    scorers, sizes = [scorer for _, scorer in fit.folds], [FOLD_ITEMS] * len(tests)
    with ThreadPoolExecutor(threads) as pool:
        final = pool.submit(trainer.fit, rows, fit.scorer)
        blends = list(pool.map(trainer.fit, trains, scorers, sizes))
    best, usual, more, scores = np.empty((4, *whole.shape), np.float32)
    for test, blend in zip(tests, blends, strict=True):
        best[test] = blend.classifier(trainer.patches.take(test))
        usual[test] = blend.at(blend.prior).scores(whole[test], best[test])
        more[test] = blend.at(blend.prior + 1).scores(whole[test], best[test])
    covariates, folds = np.stack([np.ones_like(usual), usual, more - usual]), []
    for train, test, blend in zip(trains, tests, blends, strict=True):
        # A fold's weights come from the other folds, so that its own scores stay held out.
        scorer = blend.shifted(_fit_shifts(covariates[:, train], trainer.answers[train]))
        scores[test] = scorer.scores(whole[test], best[test])
        folds.append((test, scorer))
    link = calibrate(scores, answers, trainer.silent).link
    shifts = _fit_shifts(covariates, trainer.answers)
    return Fit(
        replace(final.result().shifted(shifts), link=link),
        link(scores),
        fit.settings | {_SHIFT: float(shifts.mean())},
        tuple((test, replace(scorer, link=link)) for test, scorer in folds),
    )


def _fit_shifts(covariates: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """(m,) how far the answers move each tag's weight from its usual one."""
    no_features, prior = np.empty((len(answers), 0), np.float32), SlopePrior(*_PRIOR.T[..., None])
    objective = Objective(
        no_features, Logistic.of(answers), covariates=covariates, slope_prior=prior
    )
    _, scale, shifts = objective.solve(tol=1e-4).point
    return shifts / np.maximum(scale, 0.3)
