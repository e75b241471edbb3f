"""What a state folder holds, without reading an image or loading an encoder."""

from dataclasses import dataclass, field, replace
from typing import Any

from fewtag.core.records import Problem
from fewtag.images.find import excluder
from fewtag.labels.answers import resolve
from fewtag.labels.grouping import groups_of
from fewtag.labels.ordinary import ordinary_items
from fewtag.learn.evaluation.promise import Promise
from fewtag.learn.records import UNKNOWN, Interval, Quality
from fewtag.pipeline.kept_model import kept_model, with_own_thresholds
from fewtag.pipeline.rounds import Round, rounds_of
from fewtag.project.devices import asked_device
from fewtag.project.options import REMEMBERED
from fewtag.project.workspace import Workspace
from fewtag.store.log import Source


@dataclass(frozen=True)
class Status:
    """A collection as of its last scan."""

    state: str
    encoder: str
    method: str
    detail: str
    """As chosen. An encoder without patches sees whole images all the same."""
    options: dict[str, Any]
    """Every remembered option, by its key in fewtag.toml."""
    groups: dict[str, list[str]] = field(default_factory=dict)
    """The tags that exclude each other, by their parent, which is "" for those at the top."""
    images: int = 0
    encoded: int = 0
    """Images that have been read and encoded, with whichever encoder."""
    missing: int = 0
    """Photos that were not found at the last scan. Their answers are kept."""
    labelled: int = 0
    tags: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    read_with: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By source, the `encoding`, `separator` and `columns` that hold for it."""
    skipped: list[Problem] = field(default_factory=list)
    estimate: Interval | None = None
    """Micro F1 of the last validated model."""
    basis: str = "No model has been fitted."
    quality: Quality | None = None
    """All the figures of that model."""
    rounds: list[Round] = field(default_factory=list)
    promise: Promise | None = None
    """What its thresholds hold, if they were set for a precision or a recall."""


def describe(workspace: Workspace) -> Status:
    options = workspace.options
    detail = options.detail or "whole"
    remembered = {option.key: getattr(options, name) for name, option in REMEMBERED.items()} | {
        "detail": detail,
        "device": asked_device(workspace.database),
        "regions": options.regions,
        "only-tags": workspace.exists and workspace.database.setting("only_tags") is not None,
        "model": options.model_file,
        "keep-learning": options.earlier_model is not None,
    }
    empty = Status(str(workspace.state), options.encoder, options.method, detail, remembered)
    if not workspace.exists:
        return empty
    files = [file for file in workspace.catalogue.files() if not file.companion]
    skipped, answers = workspace.catalogue.problems(), resolve(workspace)
    if model := kept_model(workspace):
        model = with_own_thresholds(workspace, model)
    is_cut_anew = options.fixed_model and (options.min_precision or options.min_recall)
    return replace(
        empty,
        images=len(files) - len(skipped),
        encoded=sum(file.pixels is not None for file in files),
        missing=workspace.catalogue.count_missing(excluder(options.exclude)),
        labelled=int((answers.values != UNKNOWN).any(axis=1).sum())
        if answers.tags
        else len(ordinary_items(workspace)),
        tags=answers.tags,
        groups=groups_of(workspace, answers.tags).by_parent(),
        sources=workspace.log.sources(),
        read_with=_read_with(workspace),
        skipped=skipped,
        estimate=model.quality.micro_f1 if model else None,
        basis=model.quality.basis if model else empty.basis,
        quality=model.quality if model else None,
        rounds=rounds_of(workspace),
        promise=model.promise if model and not is_cut_anew else None,
    )


def _read_with(workspace: Workspace) -> dict[str, dict[str, Any]]:
    kept = {
        x.name: workspace.log.details(x.name).get("read_with", {}) for x in workspace.log.sources()
    }
    return {
        name: flags
        for name, its in kept.items()
        if (flags := {x: y for x, y in its.items() if x != "tag_names"})
    }
