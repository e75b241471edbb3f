"""From vectors and answers to a model, by the chosen method. Every model is made here.

`train` validates its model and keeps it in the state. `refit_quickly` does neither, and serves
only the review page, until `train` has caught up.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from threadpoolctl import threadpool_limits

from fewtag.core.errors import InputError
from fewtag.core.features import PATCHES
from fewtag.core.records import Tag
from fewtag.core.tags import most_specific
from fewtag.index.items import ItemTable
from fewtag.labels.answers import resolve
from fewtag.labels.current import CurrentLabels, current_labels, with_pointers
from fewtag.labels.grouping import group_parents, groups_of
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names, describe_names
from fewtag.learn.records import Fit, Quality, TagQuality
from fewtag.pipeline import estimating
from fewtag.pipeline.earlier_model import all_learned, fit_from_earlier
from fewtag.pipeline.kept_model import current_stamp, model_path
from fewtag.pipeline.model import Model, write_model
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.promising import with_promise
from fewtag.pipeline.summary import load_summary
from fewtag.pipeline.yes_rankings import yes_rankings
from fewtag.project.workspace import Workspace

_THREADS_FROM_LABELS = 3_000
"""With fewer, the folds run side by side instead: small products gain little from BLAS's threads,
and lose much when the cores are busy encoding."""
_UNREACHED = 0.5
"""The threshold of a tag without evidence, whose probability is 0."""
_NOT_VALIDATED = Quality(None, "No estimate yet: the model is being validated.", [])
_blas_limit = threading.Lock()
"""Held by the fit that sets BLAS's number of threads, which the whole process shares."""


@dataclass(frozen=True)
class Trained:
    """A model, with what it was fitted on."""

    model: Model
    fit: Fit
    labels: CurrentLabels
    summary: Summary
    names: Names | None
    expected: np.ndarray
    """The probabilities of the summary's sample."""


def check_can_fit(workspace: Workspace, *, has_tags: bool, has_labels: bool) -> None:
    """Refuse, before any slow work, what could not end in a model."""
    options = workspace.options
    if not has_tags:
        raise InputError("there is nothing to learn from: give --labels, --tags or both")
    if options.method == "rsslda" and not workspace.encoder.gives_counts:
        raise InputError(
            f"the rsslda method takes counts of visual words, which {options.encoder} "
            "does not give: use --encoder sift"
        )
    if not has_labels and not (workspace.uses_names or options.earlier_model):
        if options.method != "auto":
            cause = f"the {options.method} method does not use tag names"
        elif not options.names:
            cause = "tag names are turned off"
        else:
            cause = f"the {options.encoder} encoder cannot read tag names"
        raise InputError(f"no image is labelled, and {cause}: give --labels")


def check_classes(workspace: Workspace) -> None:
    """Refuse a single label with one class, which every image would get whatever it shows."""
    if group_parents(workspace) is not None:
        return
    table = resolve(workspace)
    classes = most_specific(list(compress(table.tags, (table.values == 1).any(axis=0))))
    if len(classes) < 2 and (workspace.options.earlier_model or workspace.uses_names):
        classes = most_specific(table.tags)
    if len(classes) == 1 and (table.values[:, table.tags.index(classes[0])] != 0).all():
        raise InputError(
            f"there is only one class to learn, '{classes[0]}', so --single-label would give it to "
            "every image. Label some images with another class or as (none), or else pass "
            "--no-single-label. To find what is unlike these examples, run fewtag unusual"
        )


def train(
    workspace: Workspace, table: ItemTable, summary: Summary | None = None, *, spare_cores: int = 0
) -> Trained:
    """Tune, fit and validate a model, and keep it in the state."""
    summary = summary or load_summary(workspace, table)
    jobs = max(workspace.cores - spare_cores, 1)

    def validated(labels: CurrentLabels, names: Names | None) -> Fit:
        workspace.progress.start("Learning", 1)
        with _blas_limit, _limit_blas(labels):
            return _fit(workspace, labels, summary, names, jobs)

    trained = _make_model(workspace, table, summary, validated)
    fit, predictions = trained.fit, Predictions(trained.model, trained.labels)
    model = estimating.with_estimates(workspace, predictions, fit, trained.expected)
    model = replace(model, rankings=yes_rankings(Predictions(model, trained.labels), fit.held_out))
    write_model(model, model_path(workspace))
    workspace.progress.advance(1)
    return replace(trained, model=model)


def can_refit_quickly(workspace: Workspace) -> bool:
    """The published methods tune and validate in every fit, and so does learning on."""
    return workspace.options.method == "auto" and not workspace.options.earlier_model


def refit_quickly(
    workspace: Workspace, table: ItemTable, summary: Summary, previous: Model | None
) -> Trained:
    """Fit all tags in one solve, with the settings and the held-out answers of `previous`."""
    earlier = Fit(previous.scorer, None, previous.settings) if previous else None
    seed = workspace.options.seed

    def quick(labels: CurrentLabels, names: Names | None) -> Fit:
        with ExitStack() as stack:
            # A validated fit that is under way has set the limit, and must keep it.
            if _blas_limit.acquire(blocking=False):
                stack.callback(_blas_limit.release)
                stack.enter_context(_limit_blas(labels))
            return fit_default(
                labels.evidence, summary, names, seed=seed, previous=earlier, validate=False
            )

    trained = _make_model(workspace, table, summary, quick)
    quality = previous.quality if previous else _NOT_VALIDATED
    known = dict(zip(previous.tags if previous else [], quality.tags, strict=True))
    by_tag = [known.get(tag, TagQuality()) for tag in trained.model.tags]
    model = replace(trained.model, quality=replace(quality, tags=by_tag), stamp="")
    if previous and previous.tags == model.tags and not previous.is_from_file:
        model = replace(model, held_out=previous.held_out)
    reference = model.held_out or Reference.of(trained.labels.evidence, None)
    return replace(
        trained, model=with_promise(model, workspace.options, trained.expected, reference)
    )


def _make_model(
    workspace: Workspace,
    table: ItemTable,
    summary: Summary,
    fit_with: Callable[[CurrentLabels, Names | None], Fit],
) -> Trained:
    """Fit the current labels and choose the usual thresholds. The rest is left to the caller."""
    options, encoder = workspace.options, workspace.encoder
    with workspace.database.transaction(write=False):
        stamp = current_stamp(workspace, table)
        labels = with_pointers(workspace, current_labels(workspace, table))
        tags = [Tag(tag.name, tag.description) for tag in workspace.vocabulary.active()]
        groups = groups_of(workspace, labels.answers.tags).fitted_to(labels.values)
    check_can_fit(workspace, has_tags=bool(tags), has_labels=len(labels.rows) > 0)
    check_classes(workspace)
    names = describe_names(tags, workspace.embed) if workspace.uses_names else None
    fit = fit_with(labels, names)
    if groups and fit.held_out is not None:
        fit = replace(fit, held_out=groups.normalise(fit.held_out.copy()))
    sample = fit.expected(summary.sample)
    thresholds = choose_thresholds(sample, groups)
    inherited, yeses, learned_from = all_learned(workspace, labels)
    untaught = set(estimating.tags_without_evidence(tags, labels.values, named=False)) - inherited
    unnamed = estimating.tags_without_evidence(tags, labels.values, named=names is not None)
    no_evidence = sorted(untaught.intersection(unnamed))
    thresholds[no_evidence] = _UNREACHED
    model = Model(
        encoder=options.encoder,
        dtype=options.dtype,
        dimensions=table.vectors.shape[1],
        codebook=encoder.codebook or {},
        method=options.method,
        settings=fit.settings,
        tags=tags,
        scorer=fit.scorer,
        thresholds=thresholds,
        unsure_from=thresholds,
        quality=_NOT_VALIDATED,
        stamp=stamp,
        groups=groups,
        no_evidence=no_evidence,
        unfit_names=[] if fit.names_fit else sorted(untaught.difference(unnamed)),
        yeses=yeses.tolist(),
        detail=workspace.detail if PATCHES in fit.scorer.blocks or encoder.is_quick else "whole",
        rendering=table.rendering,
        learned_from=learned_from,
    )
    return Trained(model, fit, labels, summary, names, model.constrained(sample.copy()))


def _limit_blas(labels: CurrentLabels) -> threadpool_limits:
    return threadpool_limits(1 if len(labels.rows) < _THREADS_FROM_LABELS else None)


def _fit(
    workspace: Workspace, labels: CurrentLabels, summary: Summary, names: Names | None, jobs: int
) -> Fit:
    evidence, seed = labels.evidence, workspace.options.seed
    if workspace.options.earlier_model:
        return fit_from_earlier(workspace, labels, summary, names)
    if workspace.options.method == "multitask":
        from fewtag.learn.papers.loeff.published import fit_published

        return fit_published(evidence, summary.vectors, seed=seed)
    if workspace.options.method == "rsslda":
        from fewtag.learn.papers.zhuang.topic_tagger import fit_topic_tagger

        return fit_topic_tagger(evidence, labels.table.vectors, labels.rows, seed=seed, jobs=jobs)
    threads = jobs if len(labels.rows) < _THREADS_FROM_LABELS else 1
    return fit_default(evidence, summary, names, seed=seed, threads=threads)
