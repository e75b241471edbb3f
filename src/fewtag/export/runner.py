"""Checking and running an export in any format of the registry."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fewtag.core.errors import InputError
from fewtag.export.job import ExportJob
from fewtag.export.registry import ExportFormat, find_format
from fewtag.export.results import Exported
from fewtag.pipeline.destinations import check_destinations
from fewtag.pipeline.predicting import Predictions
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import FileEntry


def check_export(
    workspace: Workspace, format: str, output: Path | None, options: Mapping[str, Any]
) -> None:
    """Refuse what `run_export` would, without a model."""
    entry = find_format(format)
    if entry.kind == "keywords":
        if output:
            raise InputError(
                f"sidecars are written beside the images, so {format} takes no output file"
            )
    elif output is None:
        raise InputError(f"the {format} format needs an output {entry.kind}")
    elif entry.kind == "file" or not output.exists():
        check_destinations(workspace, [output])
    elif not output.is_dir():
        raise InputError(f"the {format} format is a folder, and {output} is a file")
    if entry.check:
        _function(entry.check)(workspace, output, **_taken(entry, options))


def run_export(
    workspace: Workspace,
    predict: Callable[[], Predictions],
    format: str,
    output: Path | None,
    options: Mapping[str, Any],
    *,
    dry_run: bool = False,
    files: Sequence[FileEntry] | None = None,
    may_embed: Callable[[str], bool] | None = None,
) -> Exported:
    """`predict` is called after the checks. Only the format's own options are used."""
    check_export(workspace, format, output, options)
    excluded = options.get("exclude_tags") or ()
    place = output or workspace.folder
    job = ExportJob(workspace, predict(), place, dry_run, files, excluded, may_embed)
    workspace.require_folder()
    entry = find_format(format)
    # With every tag excluded, a keyword export still has its earlier keywords to take back.
    if entry.kind != "keywords" and not job.tags:
        raise InputError("every tag is excluded, so the export would be empty: see --exclude-tag")
    return _function(entry.writer)(job, **_taken(entry, options))


def _function(name: str) -> Callable[..., Any]:
    return resolve_name(f"{__package__}.{name}")


def _taken(entry: ExportFormat, options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in entry.options if options.get(name) is not None}
