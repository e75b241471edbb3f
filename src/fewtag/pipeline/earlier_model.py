"""Learning on from a model of another folder."""

import hashlib
from pathlib import Path

import numpy as np

from fewtag.core.errors import InputError
from fewtag.labels.current import CurrentLabels
from fewtag.learn.model.adaptation import Earlier, adapt
from fewtag.learn.model.scorer import DROPPED, KINDS
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names
from fewtag.learn.records import Fit
from fewtag.pipeline.model import Model, read_model, write_model
from fewtag.project.workspace import Workspace

_TO_END = "to learn from this folder's labels alone, pass --no-keep-learning"
_USUAL_YESES = 20
"""Assumed of a model file that does not say."""


def keep_as_start(workspace: Workspace, model: Model) -> None:
    """Let every later fit start from this model, which has just been adopted."""
    write_model(model, _path(workspace))
    digest = hashlib.sha256(_path(workspace).read_bytes()).hexdigest()
    workspace.choose(fixed_model=False, earlier_model=digest)
    workspace.remember()


def read_start(workspace: Workspace) -> Model | None:
    """The saved model that every fit starts from, if there is one."""
    return read_model(_path(workspace)) if workspace.options.earlier_model else None


def can_learn_on(model: Model) -> bool:
    return model.scorer.kind in KINDS


def check_can_learn_on(model: Model) -> None:
    if not can_learn_on(model):
        raise InputError(f"a model of the {model.method} method cannot go on learning")


def fit_from_earlier(
    workspace: Workspace, labels: CurrentLabels, summary: Summary, names: Names | None
) -> Fit:
    model = read_model(_path(workspace))
    now = {"method": workspace.options.method, "detail": workspace.detail}
    for option, value in now.items():
        # Every detail but the quick one has the vectors that a model of whole images takes.
        if (was := getattr(model, option)) != value and (was != "whole" or value == "quick"):
            raise InputError(f"the earlier model needs --{option} {was}; {_TO_END}")
    earlier = _set_against(workspace, model, labels)
    return adapt(earlier, labels.evidence, summary, names, seed=workspace.options.seed)


def all_learned(
    workspace: Workspace, labels: CurrentLabels
) -> tuple[set[int], np.ndarray, np.ndarray]:
    """The columns that any earlier model knows, and a new model's `yeses` and `learned_from`."""
    yeses, items = (labels.values == 1).sum(0), labels.table.fingerprints[labels.rows]
    if not (model := read_start(workspace)):
        return set(), yeses, items
    earlier = _set_against(workspace, model, labels)
    columns = set(earlier.columns.tolist()) - {DROPPED}
    return columns, yeses + earlier.yeses, np.union1d(items, model.learned_from)


def _set_against(workspace: Workspace, model: Model, labels: CurrentLabels) -> Earlier:
    columns = _columns(workspace, model, labels.answers.tags)
    own = np.array(model.yeses or [_USUAL_YESES] * len(columns))
    yeses = np.zeros(len(labels.answers.tags), int)
    np.add.at(yeses, columns[columns != DROPPED], own[columns != DROPPED])
    seen = np.isin(labels.table.fingerprints[labels.rows], model.learned_from)
    repeated = (labels.values[seen] == 1).sum(0)
    return Earlier(model.scorer, columns, np.maximum(yeses - repeated, 0), seen)


def _columns(workspace: Workspace, model: Model, tags: list[str]) -> np.ndarray:
    """For each of the model's tags, its column among `tags` after any renaming or merging."""
    find = workspace.vocabulary.find
    column_of = {find(name): column for column, name in enumerate(tags)}
    columns = np.array([column_of.get(find(name), DROPPED) for name in model.names])
    columns[model.no_evidence + model.unfit_names] = DROPPED
    return columns


def _path(workspace: Workspace) -> Path:
    return workspace.state / "earlier-model.safetensors"
