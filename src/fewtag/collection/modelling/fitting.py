"""From vectors and answers to a model, by the chosen method."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from fewtag.collection.indexing.codebooks import keep_codebook
from fewtag.collection.indexing.items import ItemTable
from fewtag.collection.labels.answers import AnswerTable, resolve
from fewtag.collection.modelling.model import Model, read_model, write_model
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.records import Tag
from fewtag.encode.protocol import CodebookEncoder
from fewtag.learn.default.fitting import fit_auto
from fewtag.learn.evaluation.groups import group_near_copies, join_groups
from fewtag.learn.evaluation.quality import estimate_quality
from fewtag.learn.evaluation.thresholds import choose_thresholds, held_out_thresholds
from fewtag.learn.names import Names, describe_names
from fewtag.learn.records import UNKNOWN, Evidence, Fit
from fewtag.learn.summary import Summary, summarise
from fewtag.store.arrays import read_arrays, write_arrays

REBUILD_SHARE = 0.1
"""The summary of the unlabelled images is kept until this share of them has come or gone."""
ALWAYS_REBUILD_BELOW = 2_000
"""For so few images it is quick to make, and then no result depends on earlier runs."""
_SUMMARY_VERSION = 1
_THREADS_FROM_LABELS = 3_000
"""With fewer, the folds run side by side instead: small products gain little from BLAS's threads,
and lose much when the cores are busy encoding."""


@dataclass(frozen=True)
class Labelled:
    """The encoded items that have an answer."""

    evidence: Evidence
    rows: np.ndarray
    """Where they lie in the table of items."""
    answers: AnswerTable
    answer_rows: np.ndarray
    """Where they lie in `answers`."""


@dataclass(frozen=True)
class Trained:
    """A model, with what it was fitted on."""

    model: Model
    fit: Fit
    labelled: Labelled
    summary: Summary
    names: Names | None


def match_answers(table: ItemTable, answers: AnswerTable) -> tuple[np.ndarray, np.ndarray]:
    """The rows in `table`, ascending, and in `answers`, of the encoded items with an answer."""
    rows = np.array([table.row_of.get(item, -1) for item in answers.items], int)
    answer_rows = np.flatnonzero((rows >= 0) & (answers.values != UNKNOWN).any(axis=1))
    answer_rows = answer_rows[np.argsort(rows[answer_rows])]
    return rows[answer_rows], answer_rows


def gather_labelled(table: ItemTable, answers: AnswerTable) -> Labelled:
    rows, kept = match_answers(table, answers)
    vectors = table.vectors[rows].astype(np.float32)
    taken_at = np.array([table.files[row].taken_at for row in rows], float)
    groups = group_near_copies(vectors, taken_at)
    if any(table.items[row].box for row in rows):
        # Boxes of one photo share their light and background, so they share a fold too.
        groups = join_groups(groups, np.array([table.items[row].photo for row in rows]))
    evidence = Evidence(
        vectors,
        answers.values[kept],
        groups,
        answers.random[kept],
        answers.chosen[kept],
        answers.partial[kept],
    )
    return Labelled(evidence, rows, answers, kept)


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
    if not has_labels and not workspace.uses_names:
        if options.method != "auto":
            cause = f"the {options.method} method does not use tag names"
        elif not options.names:
            cause = "tag names are turned off"
        else:
            cause = f"the {options.encoder} encoder cannot read tag names"
        raise InputError(f"no image is labelled, and {cause}: give --labels")


def train(
    workspace: Workspace, table: ItemTable, previous: Trained | None = None, *, spare_cores: int = 0
) -> Trained:
    """Fit and keep a model. Given a `previous` one, keep its settings and skip the validation."""
    options = workspace.options
    with workspace.database.transaction(write=False):
        stamp = _stamp(workspace, table)
        tags = [Tag(tag.name, tag.description) for tag in workspace.vocabulary.active()]
        answers = resolve(workspace)
    labelled = gather_labelled(table, answers)
    evidence = labelled.evidence
    check_can_fit(workspace, has_tags=bool(tags), has_labels=len(labelled.rows) > 0)
    if previous and previous.model.tags != tags:
        previous = None
    names = describe_names(tags, workspace.embed) if workspace.uses_names else None
    summary = load_summary(workspace, table)
    if previous and previous.summary.equals(summary):
        summary = previous.summary  # What it has worked out already is half the cost of a refit.

    workspace.progress.start("Learning", 1)
    jobs = max((workspace.jobs or joblib.cpu_count()) - spare_cores, 1)
    with threadpool_limits(1 if len(labelled.rows) < _THREADS_FROM_LABELS else None):
        fit = _fit(workspace, table, labelled, summary, names, previous, jobs)
    thresholds = choose_thresholds(
        fit, evidence, summary.sample, min_precision=options.min_precision
    )
    if previous and fit.held_out is None:
        quality = previous.model.quality
    else:
        cuts = thresholds
        if options.min_precision is None:
            cuts = held_out_thresholds(fit, evidence, summary.sample, thresholds)
        quality = estimate_quality(evidence, fit.held_out, cuts, seed=options.seed)
    encoder = workspace.encoder
    model = Model(
        encoder=options.encoder,
        dtype=options.dtype,
        dimensions=table.vectors.shape[1],
        codebook=(isinstance(encoder, CodebookEncoder) and encoder.codebook) or {},
        method=options.method,
        settings=fit.settings,
        tags=tags,
        scorer=fit.scorer,
        thresholds=thresholds,
        quality=quality,
        stamp=stamp,
    )
    write_model(model, model_path(workspace))
    workspace.progress.advance(1)
    return Trained(model, fit, labelled, summary, names)


def adopt_model(workspace: Workspace, model: Model, weights: str | None) -> None:
    """Make a model from elsewhere the collection's own, with its encoder and vocabulary."""
    workspace.choose(encoder=model.encoder, dtype=model.dtype, method=model.method)
    workspace.choose(fixed_model=True, model_folder=weights or workspace.options.model_folder)
    keep_codebook(workspace, model.codebook)
    basis = "No estimate: the model came from a file."
    if at_home := model.quality.micro_f1:
        basis += f" Where it was fitted, micro F1 was about {at_home.value:.0%}."
    quality = replace(model.quality, micro_f1=None, basis=basis)
    with workspace.database.transaction():
        ids = workspace.vocabulary.add(model.tags, declared=True)
        workspace.vocabulary.keep_only(ids.values())
        write_model(replace(model, stamp="", quality=quality), model_path(workspace))
        workspace.remember()


def model_path(workspace: Workspace) -> Path:
    return workspace.state / "model.safetensors"


def kept_model(workspace: Workspace) -> Model | None:
    """The model in the state folder. A damaged one is as good as none: it can be fitted again."""
    with suppress(InputError):
        return read_model(model_path(workspace))
    return None


def is_current(workspace: Workspace, table: ItemTable, model: Model) -> bool:
    return workspace.options.fixed_model or model.stamp == _stamp(workspace, table)


def with_own_thresholds(workspace: Workspace, model: Model) -> Model:
    """The model, with the thresholds that a person has set in place of its own."""
    own = {tag.name: tag.threshold for tag in workspace.vocabulary.active()}
    thresholds = model.thresholds.copy()
    for column, name in enumerate(model.names):
        if (threshold := own.get(name)) is not None:
            thresholds[column] = threshold
    return replace(model, thresholds=thresholds)


def load_summary(workspace: Workspace, table: ItemTable) -> Summary:
    """The collection's statistics and graph summary. New answers never rebuild them."""
    path, seed = workspace.state / "summary.safetensors", workspace.options.seed
    made_with = [_SUMMARY_VERSION, workspace.encoder.key, seed]
    with suppress(InputError):
        _, description, arrays = read_arrays(path, "summary", _SUMMARY_VERSION)
        members = arrays.pop("members")
        changed = 0
        if not np.array_equal(members, table.fingerprints):
            changed = len(np.setxor1d(members, table.fingerprints, assume_unique=True))
        allowed = REBUILD_SHARE * len(members) if len(members) >= ALWAYS_REBUILD_BELOW else 0
        if description == made_with and changed <= allowed:
            return Summary.from_arrays(arrays)
    workspace.progress.start("Relating the images", 1)
    hand_made = isinstance(workspace.encoder, CodebookEncoder) or (
        workspace.options.encoder == "picsom"
    )
    summary = summarise(table.vectors, seed=seed, standardise=hand_made)
    arrays = {**summary.to_arrays(), "members": table.fingerprints}
    write_arrays(path, "summary", _SUMMARY_VERSION, made_with, arrays)
    workspace.progress.advance(1)
    return summary


def _fit(
    workspace: Workspace,
    table: ItemTable,
    labelled: Labelled,
    summary: Summary,
    names: Names | None,
    previous: Trained | None,
    jobs: int,
) -> Fit:
    evidence, seed = labelled.evidence, workspace.options.seed
    if workspace.options.method == "multitask":
        from fewtag.learn.loeff.published import fit_published

        return fit_published(evidence, summary, seed=seed)
    if workspace.options.method == "rsslda":
        from fewtag.learn.zhuang.topic_tagger import fit_topic_tagger

        return fit_topic_tagger(evidence, table.vectors, labelled.rows, seed=seed, jobs=jobs)
    threads = jobs if len(labelled.rows) < _THREADS_FROM_LABELS else 1
    earlier = previous.fit if previous else None
    return fit_auto(evidence, summary, names, seed=seed, previous=earlier, threads=threads)


def _stamp(workspace: Workspace, table: ItemTable) -> str:
    options = workspace.options
    choices = (options.method, options.names, options.min_precision, options.seed)
    digest = hashlib.sha256(table.fingerprints.tobytes())
    digest.update(repr((workspace.database.revision, workspace.encoder.key, choices)).encode())
    return digest.hexdigest()
