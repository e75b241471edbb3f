"""A model from another folder: learning on from it, or cutting it at a chosen precision."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewtag.core.errors import InputError
from fewtag.labels.current import CurrentLabels
from fewtag.learn.adaptation import NEW, Adaptable, adapt
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.learn.records import Fit
from fewtag.pipeline.model import Model, read_model, write_model
from fewtag.project.workspace import Workspace

_SAMPLE_ROWS = 2000
_TO_END = "to learn from this folder's labels alone, pass --no-keep-learning"


def keep_as_start(workspace: Workspace, model: Model) -> None:
    """Let every later fit start from this model, which has just been adopted."""
    write_model(model, _path(workspace))
    digest = hashlib.sha256(_path(workspace).read_bytes()).hexdigest()
    workspace.choose(fixed_model=False, earlier_model=digest)
    workspace.remember()


def check_can_learn_on(model: Model) -> Adaptable:
    if not isinstance(model.scorer, Adaptable):
        raise InputError(f"a model of the {model.method} method cannot go on learning")
    return model.scorer


def fit_from_earlier(workspace: Workspace, labels: CurrentLabels) -> Fit:
    model = read_model(_path(workspace))
    now = {"method": workspace.options.method, "detail": workspace.detail}
    for option, value in now.items():
        if getattr(model, option) not in (value, "whole"):
            was = getattr(model, option)
            raise InputError(f"the earlier model needs --{option} {was}; {_TO_END}")
    columns = _columns(workspace, model, labels.answers.tags)
    return adapt(check_can_learn_on(model), columns, labels.evidence, seed=workspace.options.seed)


def learned_earlier(workspace: Workspace, tags: list[str]) -> set[int]:
    """The places of those tags that the earlier model, if there is one, has learned."""
    if not workspace.options.earlier_model:
        return set()
    columns = _columns(workspace, read_model(_path(workspace)), tags)
    return set(np.flatnonzero(columns != NEW).tolist())


def cut_for_precision(model: Model, labels: CurrentLabels, precision: float) -> Model:
    """Thresholds for this folder. Its answers, which the model has never seen, check them."""
    table, evidence = labels.table, labels.evidence
    unseen = model.probabilities(evidence.vectors, evidence.patches) if len(labels.rows) else None
    thresholds = choose_thresholds(
        Fit(model.scorer, unseen),
        evidence,
        table.vectors[:_SAMPLE_ROWS],
        table.patches.take(slice(_SAMPLE_ROWS)) if table.patches else None,
        min_precision=precision,
        groups=model.groups,
    )
    thresholds[model.no_evidence] = model.thresholds[model.no_evidence]
    return replace(model, thresholds=thresholds)


def _columns(workspace: Workspace, model: Model, tags: list[str]) -> np.ndarray:
    """Each tag's column in the model, under whatever name it had there."""
    find = workspace.vocabulary.find
    column_of = {find(x): n for n, x in enumerate(model.names) if n not in model.no_evidence}
    return np.array([column_of.get(find(name), NEW) for name in tags])


def _path(workspace: Workspace) -> Path:
    return workspace.state / "earlier-model.safetensors"
