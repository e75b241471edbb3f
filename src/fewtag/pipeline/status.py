"""What a state folder holds, without reading an image or loading an encoder."""

from dataclasses import dataclass, field, replace

from fewtag.core.records import Problem
from fewtag.labels.answers import resolve
from fewtag.learn.records import UNKNOWN, Interval
from fewtag.pipeline.kept_model import kept_model, with_own_thresholds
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
    images: int = 0
    encoded: int = 0
    """Images that have been read and encoded, with whichever encoder."""
    missing: int = 0
    """Photos that were not found at the last scan. Their answers are kept."""
    labelled: int = 0
    tags: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)
    estimate: Interval | None = None
    """Micro F1 of the last validated model."""
    basis: str = "No model has been fitted."


def describe(workspace: Workspace) -> Status:
    options = workspace.options
    empty = Status(str(workspace.state), options.encoder, options.method, options.detail or "whole")
    if not workspace.exists:
        return empty
    files = [file for file in workspace.catalogue.files() if not file.companion]
    skipped, answers = workspace.catalogue.problems(), resolve(workspace)
    if model := kept_model(workspace):
        model = with_own_thresholds(workspace, model)
    return replace(
        empty,
        images=len(files) - len(skipped),
        encoded=sum(file.pixels is not None for file in files),
        missing=workspace.catalogue.count_missing(),
        labelled=int((answers.values != UNKNOWN).any(axis=1).sum()),
        tags=answers.tags,
        sources=workspace.log.sources(),
        skipped=skipped,
        estimate=model.quality.micro_f1 if model else None,
        basis=model.quality.basis if model else empty.basis,
    )
