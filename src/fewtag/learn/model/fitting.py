"""The default method: logistic loss, the tags' names as a prior, and weights from validation."""

from dataclasses import asdict, fields, replace

import numpy as np

from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.linear import LinearScorer
from fewtag.learn.model.calibration import USUAL_LINK
from fewtag.learn.model.propagation import Propagation
from fewtag.learn.model.training import Settings, Trainer, usual_settings
from fewtag.learn.model.tuning import Validation, tune
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence, Fit
from fewtag.learn.summary import Summary


def fit_whole(
    evidence: Evidence,
    summary: Summary,
    names: Names | None,
    *,
    seed: int,
    previous: Fit | None = None,
    validate: bool = True,
    threads: int = 1,
) -> Fit:
    """Fit every tag to the whole images' vectors, from its answers, its name, or both.

    With `previous`, its settings and calibration are kept, and without `validate` the usual ones
    are: either is one solve, and gives no `held_out`. `threads` fit folds side by side, to the
    same result.
    """
    trainer = Trainer(evidence, summary, names)
    return fit_trainer(trainer, seed=seed, previous=previous, validate=validate, threads=threads)


def fit_trainer(
    trainer: Trainer, *, seed: int, previous: Fit | None, validate: bool, threads: int
) -> Fit:
    """`fit_whole`, for a caller that has further use for the trainer."""
    evidence, summary = trainer.evidence, trainer.summary
    propagation = Propagation(evidence, summary)
    settings = usual_settings(named=previous is None and trainer.names_help())
    link, held_out, folds, nearby = USUAL_LINK, None, [], []

    if previous is not None:
        kept = {field.name for field in fields(Settings)} & previous.settings.keys()
        settings = replace(settings, **{name: previous.settings[name] for name in kept})
        link = previous.scorer.link if isinstance(previous.scorer, LinearScorer) else link
    elif validate and (splits := make_splits(evidence.groups, seed)):
        validation = Validation(trainer, splits, threads)
        settings = tune(validation, settings, seed)
        scores = validation.scores(settings)[np.argsort(validation.rows)]
        settings = replace(settings, propagation=propagation.best_weight(splits, scores))
        # They serve for thresholds, which leave out the kernel residual.
        scorers = validation.scorers(replace(settings, kernel_residual=0))
        for (train, test), scorer in zip(splits, scorers, strict=True):
            if graph := propagation.term(train, settings.propagation):
                scores[test] = graph(scores[test], summary.space(evidence.vectors[test]))
            folds.append((test, replace(scorer, graph=graph)))
        link = validation.calibrate(scores[validation.rows]).link
        held_out, nearby = link(scores), [validation.average()]

    solved = trainer.solve(np.arange(len(evidence.answers)), settings, nearby)
    graph = propagation.term(solved.rows, settings.propagation)
    chosen = {**asdict(settings), "trust": float(solved.trust.mean())}
    calibrated = tuple((rows, replace(scorer, link=link)) for rows, scorer in folds)
    scorer = replace(trainer.scorer(solved, settings), link=link, graph=graph)
    return Fit(scorer, held_out, chosen, calibrated)
