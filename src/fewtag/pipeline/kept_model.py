"""The model that a state folder holds, and whether it still stands."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewtag.core.errors import InputError
from fewtag.index.items import ItemTable
from fewtag.pipeline import estimating
from fewtag.pipeline.earlier_model import can_learn_on
from fewtag.pipeline.model import Model, read_model
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.workspace import Workspace

_STAMP_VERSION = 5
"""Raise it when a model that was fitted by earlier code must be fitted again."""


def model_path(workspace: Workspace) -> Path:
    return workspace.model_files / "model.safetensors"


def kept_model(workspace: Workspace) -> Model | None:
    """The model in the state folder. A damaged one counts as none, and is fitted again."""
    with suppress(InputError):
        return read_model(model_path(workspace))
    return None


def advice_to_keep_model(workspace: Workspace) -> str:
    """What must follow `--labels` in advice, since labels alone displace a borrowed model."""
    settings, options = workspace.settings, workspace.options
    if not options.fixed_model or settings.trial or not settings.remembers:
        return ""
    model = kept_model(workspace)
    if model and can_learn_on(model):
        return " --keep-learning"
    return f' --model "{model_path(workspace)}"'


def is_current(workspace: Workspace, table: ItemTable, model: Model) -> bool:
    return workspace.options.fixed_model or model.stamp == current_stamp(workspace, table)


def with_own_thresholds(workspace: Workspace, model: Model) -> Model:
    """The model, with the thresholds that a person has set, and its figures at those."""
    own = {tag.name: tag.threshold for tag in workspace.vocabulary.active()}
    if model.promise and (by_hand := [x for x in model.names if own.get(x) is not None]):
        caveat = f"That leaves out the thresholds that were set by hand: {', '.join(by_hand)}."
        model = replace(model, promise=model.promise.but(caveat))
    return estimating.with_thresholds(model, np.array(list(map(own.get, model.names)), float))


def current_stamp(workspace: Workspace, table: ItemTable) -> str:
    inputs = Input.FEATURES | Input.ANSWERS | Input.MODEL_OPTIONS
    return fingerprint(workspace, inputs, _STAMP_VERSION, table.fingerprints.tobytes())
