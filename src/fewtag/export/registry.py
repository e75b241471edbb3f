"""Handing tags to other programs: as one file, or as keywords in sidecars or images."""

from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.export import surveys
from fewtag.export.findings import found_empty
from fewtag.export.keywords import KeywordOptions
from fewtag.export.results import Exported, count_items
from fewtag.formats.write import exports
from fewtag.formats.xmp.embed.exiftool import find_exiftool
from fewtag.pipeline.destinations import check_destinations, writing
from fewtag.pipeline.predicting import Predictions
from fewtag.project.workspace import Workspace

XMP = "xmp"
FORMATS = (*exports.FORMATS, *surveys.FORMATS, XMP)


def check_export(
    workspace: Workspace, format: str, output: Path | None, options: KeywordOptions
) -> None:
    if format not in FORMATS:
        raise InputError(f"there is no format '{format}': use {', '.join(FORMATS)}")
    if format == XMP and output:
        raise InputError("sidecars are written beside the images, so xmp takes no output file")
    if format == XMP:
        if options.under and options.under.casefold() in (
            tag.name.casefold() for tag in workspace.vocabulary.active()
        ):
            raise InputError(f"'{options.under}' is one of your tags: give guesses a new parent")
        if options.embed:
            find_exiftool()
    else:
        if options.embed or options.under or options.exclude_tags:
            raise InputError("--embed, --under and --exclude-tag go with --format xmp")
        if output is None:
            raise InputError(f"the {format} format needs an output file")
        if format == surveys.CAMTRAP_DP:
            surveys.check_package_folder(workspace, output)
        else:
            check_destinations(workspace, [output])


def export_file(
    workspace: Workspace,
    predictions: Predictions,
    format: str,
    output: Path,
    *,
    dry_run: bool,
    bom: bool = False,
    gap: float | None = None,
) -> Exported:
    if format in surveys.FORMATS:
        files, left_out = surveys.export_survey(
            workspace, predictions, format, output, gap=gap, dry_run=dry_run, bom=bom
        )
        return Exported(files, left_out=left_out)
    if not dry_run:
        workspace.require_folder()
        tags, regions = predictions.model.names, workspace.options.regions
        items = predictions.tagged(evidence=format == "jsonl")
        empty = found_empty(predictions) if format == "csv" else None
        with writing(workspace, output, bom=bom and format == "csv"):
            exports.write_export(
                format,
                output,
                items,
                tags,
                regions=regions,
                folder_name=workspace.folder.name,
                found_empty=empty,
            )
    return Exported(count_items(predictions))
