"""What a program hands to a collection: labels, regions, answers and choices."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fewtag.core.records import Box, Problem, Tag
from fewtag.formats.read.options import ColumnRoles
from fewtag.labels import answering
from fewtag.labels.imports import reading, storing
from fewtag.labels.imports.keywords import needs_pixels
from fewtag.pipeline.run import saved_models
from fewtag.pipeline.run.stages import Pipeline
from fewtag.project.devices import forget_devices
from fewtag.project.windows import keep_windows


def import_labels(
    pipeline: Pipeline, source: Any, tags: list[Tag], partial: bool | None, **how_to_read: Any
) -> list[Problem]:
    """Returns the rows that were not used, and those whose path now shows another picture."""
    workspace = pipeline.workspace
    pipeline.ensure_scanned()
    if isinstance(source, str) and needs_pixels(workspace, [source]):
        pipeline.encode()
    imported = reading.read_source(workspace, source, tags=tags, **how_to_read)
    reports = storing.store_sources(workspace, [imported], tags=tags, partial=partial)
    workspace.remember()
    pipeline.drop_table()
    entry = workspace.catalogue.entry
    if reports[0].unlisted and all(entry(path).pixels for path, _ in imported.matched):
        storing.settle_unlisted(workspace, reports[0])
    return storing.unmatched_rows(workspace, imported) + storing.changed_pictures(
        workspace, reports
    )


def set_regions(
    pipeline: Pipeline,
    source: Path | None,
    *,
    columns: ColumnRoles | None = None,
    encoding: str | None = None,
    min_confidence: float | None = None,
) -> list[Problem]:
    """Returns the rows that were not used."""
    workspace, boxes = pipeline.workspace, None
    pipeline.ensure_scanned()
    if source is not None:
        workspace.settings.give(region_confidence=min_confidence)
        least = workspace.options.region_confidence
        boxes = reading.read_boxes(
            workspace, source, encoding=encoding, columns=columns, min_confidence=least
        )
    reading.store_regions(workspace, boxes)
    workspace.remember()
    pipeline.drop_table()
    return boxes.unmatched if boxes else []


def answer(pipeline: Pipeline, path: Path, tags: Mapping[str, bool | None], box: Box | None) -> int:
    """Returns the id for `undo`."""
    pipeline.ensure_scanned()
    item = answering.find_item(pipeline.workspace, path.as_posix(), box)
    if (table := pipeline.loaded_table) and item not in table.row_of:
        pipeline.drop_table()
    return answering.save_answers(pipeline.workspace, {item: tags}).action or 0


def clear_options(pipeline: Pipeline, keys: Sequence[str]) -> None:
    pipeline.workspace.settings.clear(keys)
    clear_loaded(pipeline, keys)
    pipeline.workspace.remember()
    pipeline.start_over()


def clear_loaded(pipeline: Pipeline, keys: Iterable[str]) -> None:
    """Let go of the regions, the device, the saved model or the windows, as `--clear` says."""
    named = {key.removeprefix("--") for key in keys}
    if "window" in named:
        keep_windows(pipeline.workspace.model_files, {})
        pipeline.drop_results()
    if "regions" in named and pipeline.workspace.options.regions:
        reading.store_regions(pipeline.workspace, None)
        pipeline.drop_table()
    if "device" in named:
        forget_devices(pipeline.workspace.database)
    if "model" in named:
        saved_models.give_back_model(pipeline)
        saved_models.stop_learning_on(pipeline.workspace)
