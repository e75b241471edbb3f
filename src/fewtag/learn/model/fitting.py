"""The default method: an expert for each block of the features, and one combiner."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from fewtag.core.features import VECTOR
from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.experts import Task
from fewtag.learn.model.combiner import combine, usual_scores
from fewtag.learn.model.linear.fitting import learn_linear
from fewtag.learn.model.linear.training import Trainer, usual_settings
from fewtag.learn.model.name_fit import names_fit
from fewtag.learn.model.summary import Summary
from fewtag.learn.model.zero_shot_calibration import SLOPE, calibrated_without_labels
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence, Fit


def fit_default(
    evidence: Evidence,
    summary: Summary,
    names: Names | None,
    *,
    seed: int,
    previous: Fit | None = None,
    validate: bool = True,
    threads: int = 1,
) -> Fit:
    """Fit every tag, from its answers, its name, or both.

    With `previous`, its settings and calibration are kept, and without `validate` the usual ones
    are. Either is quick, and gives no `held_out`. `threads` do not change the result.
    """
    # A calibration made without labels does not suit a fit with some, nor the reverse.
    if previous and (SLOPE in previous.settings or not len(evidence.answers)):
        previous, validate = None, False
    splits = make_splits(evidence.groups, seed) if validate and not previous else []
    trainer = Trainer(evidence, summary.vectors, names, summary.experts.values())
    directions = trainer.names.directions if trainer.names else None
    known = trainer.trust, directions, summary.vectors.narrowness
    task = Task(evidence, summary.sample, splits, *known, seed, threads, previous)
    usual = usual_settings(named=previous is None and trainer.names_help())
    with ThreadPoolExecutor(threads) as pool:
        linear = pool.submit(learn_linear, trainer, task, task.sample.vectors, usual)
        jobs = {block: pool.submit(each.learn, task) for block, each in summary.experts.items()}
    learned = {VECTOR: linear.result()}
    learned |= {block: result for block, job in jobs.items() if (result := job.result())}
    for block, expert in summary.experts.items():
        if smoothed := expert.smooth(task, partial(usual_scores, learned)):
            learned[f"{block}_neighbours"] = smoothed
    fit = combine(task, learned)
    if names is None or directions is None or (evidence.answers == 1).any(0).all():
        return fit
    is_fit = names_fit(names, summary.vectors, fit.expected(summary.sample).sum(0))
    fit = replace(fit, names_fit=is_fit)
    if len(evidence.answers):
        return fit
    return calibrated_without_labels(fit, summary.vectors, directions)
