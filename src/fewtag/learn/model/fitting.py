"""The default method: an expert for each block of the features, and one combiner."""

from concurrent.futures import ThreadPoolExecutor

from fewtag.core.features import VECTOR
from fewtag.learn.evaluation.folds import make_splits
from fewtag.learn.experts import Task
from fewtag.learn.model.combiner import combine
from fewtag.learn.model.linear.fitting import learn_linear
from fewtag.learn.model.linear.training import Trainer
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
    trainer = Trainer(evidence, summary.vectors, names)
    directions = trainer.names.directions if trainer.names else None
    task = Task(
        evidence, summary.sample, splits, trainer.trust, directions, seed, threads, previous
    )
    with ThreadPoolExecutor(threads) as pool:
        jobs = {VECTOR: pool.submit(learn_linear, trainer, task, task.sample.vectors)}
        jobs |= {block: pool.submit(each.learn, task) for block, each in summary.experts.items()}
    learned = {block: job.result() for block, job in jobs.items()}
    fit = combine(task, learned)
    if len(evidence.answers) or directions is None:
        return fit
    return calibrated_without_labels(
        fit, summary.vectors, directions, learned[VECTOR].votes[0].scorer
    )
