"""The model that a state folder holds, and whether it still stands."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewtag.core.errors import InputError
from fewtag.index.codebooks import keep_codebook
from fewtag.index.items import ItemTable
from fewtag.labels.grouping import adopt_groups
from fewtag.pipeline import estimating
from fewtag.pipeline.model import Model, read_model, write_model
from fewtag.project.workspace import Workspace

_STAMP_VERSION = 3
"""Models with an older stamp kept no held-out probabilities, so none of them counts as current."""


def adopt_model(
    workspace: Workspace, model: Model, weights: str | None, *, keep_tags: bool = False
) -> None:
    """Make a model from elsewhere the collection's own, with its encoder and vocabulary."""
    workspace.choose(earlier_model=None)
    workspace.choose(encoder=model.encoder, dtype=model.dtype, method=model.method)
    if model.detail != "whole":
        workspace.choose(detail=model.detail)
    elif workspace.options.detail == "patches" and not workspace.database.setting("options"):
        workspace.choose(detail=None)  # A new collection needs no more than its model looks at.
    workspace.choose(fixed_model=True, model_folder=weights or workspace.options.model_folder)
    keep_codebook(workspace, model.codebook)
    basis = "No estimate: the model came from a file."
    if at_home := model.quality.micro_f1:
        basis += f" Where it was fitted, micro F1 was about {at_home.value:.0%}."
    model = estimating.without_estimates(model, basis)
    with workspace.database.transaction():
        ids = workspace.vocabulary.add(model.tags, declared=True)
        if not keep_tags:
            workspace.vocabulary.keep_only(ids.values())
        adopt_groups(workspace, model.names, model.groups)
        write_model(replace(model, stamp=""), model_path(workspace))
        workspace.remember()


def model_path(workspace: Workspace) -> Path:
    return workspace.state / "model.safetensors"


def kept_model(workspace: Workspace) -> Model | None:
    """The model in the state folder. A damaged one counts as none, and is fitted again."""
    with suppress(InputError):
        return read_model(model_path(workspace))
    return None


def is_current(workspace: Workspace, table: ItemTable, model: Model) -> bool:
    return workspace.options.fixed_model or model.stamp == current_stamp(workspace, table)


def with_own_thresholds(workspace: Workspace, model: Model) -> Model:
    """The model, with the thresholds that a person has set, and its figures at those."""
    own = {tag.name: tag.threshold for tag in workspace.vocabulary.active()}
    return estimating.with_thresholds(model, np.array(list(map(own.get, model.names)), float))


def current_stamp(workspace: Workspace, table: ItemTable) -> str:
    options = workspace.options
    choices = (_STAMP_VERSION, options.method, options.names, options.min_precision, options.seed)
    encoding = (workspace.encoder.key, workspace.detail)
    digest = hashlib.sha256(table.fingerprints.tobytes())
    digest.update(repr((workspace.database.revision, encoding, choices)).encode())
    digest.update((options.earlier_model or "").encode())
    if patch_cache := workspace.patch_cache:
        digest.update(patch_cache.path.name.encode())  # It changes with the patches' recipe.
    return digest.hexdigest()
