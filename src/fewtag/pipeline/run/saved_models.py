"""Tagging a collection with a model from a file.

There are three ways. To keep learning, the collection takes the model as the start of every fit,
for good. A collection with tags of its own only tries the model. One without any borrows it, with
its tags and groups, until it is given labels to learn from.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fewtag.core.errors import InputError
from fewtag.core.features import LAYERS
from fewtag.images.choices import as_text
from fewtag.index.codebooks import keep_codebook
from fewtag.labels import grouping
from fewtag.labels.answers import resolve
from fewtag.labels.only_tags import restore_all_tags
from fewtag.labels.ordinary import ordinary_items
from fewtag.pipeline import earlier_model, estimating
from fewtag.pipeline.destinations import check_destinations, writing
from fewtag.pipeline.drift import with_home
from fewtag.pipeline.kept_model import kept_model, model_path
from fewtag.pipeline.model import Model, read_model, write_model
from fewtag.pipeline.promising import CHECKED_ELSEWHERE
from fewtag.pipeline.run.stages import Pipeline
from fewtag.pipeline.unusual import model_of_examples
from fewtag.project.windows import keep_windows
from fewtag.project.workspace import Workspace

_BORROWED = "borrowed_model"
"""None, or while a model is borrowed, the options that it has displaced."""
_OF_A_MODEL = ("encoder", "dtype", "method", "detail", "layers", "model_folder", "bands", "window")


def save_model(pipeline: Pipeline, path: Path) -> None:
    check_destinations(pipeline.workspace, [path])
    workspace = pipeline.workspace
    has_only_examples = workspace.exists and not pipeline.tags and ordinary_items(workspace)
    model = model_of_examples(workspace, pipeline.table) if has_only_examples else pipeline.model()
    model = with_home(workspace, model, pipeline.table)
    with writing(workspace, path):
        write_model(model, path)


def load_model(pipeline: Pipeline, path: Path, *, keep_learning: bool) -> Model:
    workspace, model = pipeline.workspace, read_model(path)
    if keep_learning:
        earlier_model.check_can_learn_on(model)
    if keep_learning or not has_own_tags(workspace):
        adopt_model(pipeline, model, path, keep_learning=keep_learning)
    else:
        pipeline.try_out(**_options_for(workspace, model, path))
        _install(workspace, model)
    return model


def is_borrowed(workspace: Workspace) -> bool:
    stored = workspace.exists and workspace.database.setting(_BORROWED) is not None
    return stored or workspace.options.fixed_model


def has_own_tags(workspace: Workspace) -> bool:
    return workspace.exists and bool(workspace.vocabulary.active()) and not is_borrowed(workspace)


def adopt_model(pipeline: Pipeline, model: Model, path: Path, *, keep_learning: bool) -> None:
    """Put a model in the state, with its encoder, tags and groups."""
    workspace, database = pipeline.workspace, pipeline.workspace.database
    limit = workspace.options.limit
    pipeline.end_trial()
    # A collection that was never encoded has no encoder to go back to.
    names = _OF_A_MODEL if _has_read_images(workspace) else ("method",)
    displaced = {name: getattr(workspace.options, name) for name in names}
    workspace.choose(**_options_for(workspace, model, path))
    with database.transaction():
        if database.setting(_BORROWED) is None:
            database.remember(_BORROWED, displaced)
        ids = workspace.vocabulary.add(model.tags, declared=True)
        workspace.vocabulary.mark_classes(ids.values())
        if not keep_learning:
            workspace.vocabulary.keep_only(ids.values())
        grouping.adopt_groups(workspace, model.names, model.groups)
        _install(workspace, model)
        if keep_learning:
            _start_from(workspace, model)
        workspace.remember()
    pipeline.drop_results()
    pipeline.limit_to(limit)


def learn_on(pipeline: Pipeline) -> None:
    """Make the borrowed model the start of every fit."""
    workspace = pipeline.workspace
    if not (workspace.options.fixed_model and (model := kept_model(workspace))):
        raise InputError("--keep-learning needs --model")
    earlier_model.check_can_learn_on(model)
    with workspace.database.transaction():
        restore_all_tags(workspace)
        _start_from(workspace, model)
    pipeline.drop_results()


def can_learn_on(workspace: Workspace) -> bool:
    """Whether `learn_on` would succeed."""
    model = kept_model(workspace) if workspace.options.fixed_model else None
    return model is not None and earlier_model.can_learn_on(model)


def learn_from_answers(pipeline: Pipeline) -> None:
    """For the review page, whose answers must teach the model, even a borrowed one."""
    workspace = pipeline.workspace
    pipeline.end_trial()
    if can_learn_on(workspace):
        learn_on(pipeline)
        workspace.progress.note("Your answers correct the saved model, as with --keep-learning.")
    elif workspace.options.fixed_model:
        workspace.choose(fixed_model=False, model_file=None)
        workspace.database.remember(_BORROWED, None)
        workspace.progress.note("The saved model cannot go on learning: a new one is fitted.")


def give_back_model(pipeline: Pipeline) -> None:
    """Stop using a model that is borrowed or on trial. Tags that have a yes stay."""
    workspace, database = pipeline.workspace, pipeline.workspace.database
    pipeline.end_trial(*_OF_A_MODEL, "fixed_model", "earlier_model", "model_file")
    if not is_borrowed(workspace):
        return
    with database.transaction():
        displaced, named = database.setting(_BORROWED), workspace.settings.given
        restore_all_tags(workspace)
        if displaced is not None:
            answers = resolve(workspace)
            has_yes = (answers.values == 1).any(axis=0)
            tags = workspace.vocabulary.active()
            workspace.vocabulary.keep_only(
                x.id for x, yes in zip(tags, has_yes, strict=True) if yes
            )
            for setting in grouping.choices(workspace):
                database.remember(setting, None)
            database.raise_revision()
            workspace.choose(**{x: value for x, value in displaced.items() if x not in named})
        workspace.choose(fixed_model=False, model_file=None)
        database.remember(_BORROWED, None)
    pipeline.drop_results()


def stop_learning_on(workspace: Workspace) -> None:
    if workspace.options.earlier_model:
        workspace.choose(earlier_model=None, model_file=None)


def _start_from(workspace: Workspace, model: Model) -> None:
    workspace.database.remember(_BORROWED, None)
    earlier_model.keep_as_start(workspace, model)


def _options_for(workspace: Workspace, model: Model, path: Path) -> dict[str, Any]:
    options, named = workspace.options, workspace.settings.given
    weights = options.model_folder if options.encoder == model.encoder else None
    detail: str | None = model.detail
    if detail == "whole":
        # A new collection needs no more than its model looks at.
        is_new = not _has_read_images(workspace)
        detail = None if is_new and options.detail == "patches" else options.detail
        detail = "whole" if detail == "quick" else detail
    return {
        "encoder": model.encoder,
        "dtype": model.dtype,
        "method": model.method,
        "detail": detail,
        "layers": LAYERS in model.scorer.blocks or options.layers,
        "model_folder": named.get("model_folder", weights),
        "bands": named.get("bands", as_text(model.rendering.bands)),
        "window": named.get("window", as_text(model.rendering.window)),
        "fixed_model": True,
        "earlier_model": None,
        "model_file": str(path.resolve()),
    }


def _install(workspace: Workspace, model: Model) -> None:
    keep_codebook(workspace, model.codebook)
    keep_windows(workspace.model_files, {**workspace.rendering.windows, **model.rendering.windows})
    basis = "No estimate: the model came from a file."
    if at_home := model.quality.micro_f1:
        basis += f" Where it was fitted, micro F1 was about {at_home.value:.0%}."
    elif agreement := model.quality.agreement:
        basis += f" Where it was fitted, it agreed {agreement:.0%} with its labels."
    if model.promise:
        model = replace(model, promise=model.promise.but(CHECKED_ELSEWHERE))
    write_model(
        replace(estimating.without_estimates(model, basis), stamp="", is_from_file=True),
        model_path(workspace),
    )


def _has_read_images(workspace: Workspace) -> bool:
    return workspace.exists and any(file.pixels for file in workspace.catalogue.files())
