"""Handing tags to other programs: as one file, or as sidecars beside the images."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fewtag.collection.modelling.predicting import Predictions
from fewtag.collection.outputs.destinations import check_destinations
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.tags import tag_key
from fewtag.formats.write import exports
from fewtag.formats.xmp.sidecars import SidecarReport, export_sidecars

XMP = "xmp"
FORMATS = (*exports.FORMATS, XMP)


@dataclass(frozen=True)
class Exported:
    items: int
    sidecars: SidecarReport | None = None
    withheld: list[str] = field(default_factory=list)
    """Tags for which validation shows no skill. Only people's answers for them were written."""


def check_export(workspace: Workspace, format: str, output: Path | None) -> None:
    if format not in FORMATS:
        raise InputError(f"there is no format '{format}': use {', '.join(FORMATS)}")
    if format == XMP and output:
        raise InputError("sidecars are written beside the images, so xmp takes no output file")
    if format != XMP:
        if output is None:
            raise InputError(f"the {format} format needs an output file")
        check_destinations(workspace, [output])


def export_file(
    workspace: Workspace, predictions: Predictions, format: str, output: Path, *, dry_run: bool
) -> Exported:
    if not dry_run:
        workspace.require_folder()
        tags, regions = predictions.model.names, workspace.options.regions
        exports.write_export(format, output, predictions.tagged(), tags, regions=regions)
    return Exported(len(predictions.table.line_rows))


def export_keywords(
    workspace: Workspace,
    predictions: Predictions,
    *,
    application: str,
    include: Sequence[str],
    dry_run: bool,
) -> Exported:
    """Write sidecars. Guesses at a tag that pixels do not show are left out, unless included."""
    wanted = {tag_key(workspace.vocabulary.spelling(name)) for name in include}
    withheld = [name for name in predictions.model.no_skill if tag_key(name) not in wanted]
    unseen = set(withheld)
    items = (
        item._replace(tags=tuple(t for t in item.tags if t.by_person or t.name not in unseen))
        for item in predictions.tagged()
    )
    report = export_sidecars(
        workspace.folder,
        items,
        application=application,
        dry_run=dry_run,
        progress=workspace.progress,
    )
    workspace.require_folder()
    return Exported(len(predictions.table.line_rows), report, withheld)
