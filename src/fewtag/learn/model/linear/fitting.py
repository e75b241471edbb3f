"""Fitting the linear expert: logistic loss, names as a prior, and settings from validation."""

from dataclasses import asdict, fields, replace

import numpy as np

from fewtag.core.features import VECTOR
from fewtag.learn.calibration import USUAL_LINK
from fewtag.learn.experts import Learned, Task, Vote
from fewtag.learn.model.linear.propagation import Propagation
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.training import Settings, Trainer
from fewtag.learn.model.linear.tuning import Validation, tune
from fewtag.learn.odds import log_odds


def learn_linear(trainer: Trainer, task: Task, sample: np.ndarray, settings: Settings) -> Learned:
    """`sample` holds the vectors of the task's sample. Validation starts from the `settings`."""
    evidence, summary, splits = trainer.evidence, trainer.summary, task.splits
    propagation = Propagation(evidence, summary)
    link, held_out, folds, nearby = USUAL_LINK, None, list[LinearScorer](), []

    if task.previous:
        kept = {field.name for field in fields(Settings)} & task.previous.settings.keys()
        settings = replace(settings, **{name: task.previous.settings[name] for name in kept})
        link = (task.previous.scorer.expert(VECTOR) or task.previous.scorer).link
    elif splits:
        validation = Validation(trainer, splits, task.threads)
        settings = tune(validation, settings, task.seed)
        scores = validation.scores(settings)[np.argsort(validation.rows)]
        settings = replace(settings, propagation=propagation.best_weight(splits, scores))
        scorers = validation.scorers(replace(settings, kernel_residual=0))
        for (train, test), scorer in zip(splits, scorers, strict=True):
            if graph := propagation.term(train, settings.propagation):
                scores[test] = graph(scores[test], summary.space(evidence.vectors[test]))
            folds.append(replace(scorer, graph=graph))
        link = validation.calibrate(scores[validation.rows]).link
        held_out, nearby = log_odds(link(scores)), [validation.average()]

    solved = trainer.solve(np.arange(len(evidence.answers)), settings, nearby)
    graph = propagation.term(solved.rows, settings.propagation)
    final = replace(trainer.scorer(solved, settings), graph=graph)
    votes = [
        _vote(replace(scorer, link=link), sample[:size])
        for scorer, (_, size) in zip([final, *folds], task.subsets, strict=True)
    ]
    return Learned(votes, held_out, {**asdict(settings), "trust": float(solved.trust.mean())})


def _vote(scorer: LinearScorer, sample: np.ndarray) -> Vote:
    # The sample includes labelled images, on which the kernel residual is overconfident.
    return Vote(scorer, log_odds(replace(scorer, kernel_residual=None).of_vectors(sample)))
