"""Two exports of a camera-trap survey: the table of events, and MegaDetector's format."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from fewtag.core.errors import UnreadableImageError
from fewtag.export.captures import find_captures, require_captures
from fewtag.export.findings import USUAL_GAP, Findings, found_empty, is_species
from fewtag.export.job import ExportJob
from fewtag.export.results import Exported
from fewtag.formats.write.events import write_events
from fewtag.formats.write.megadetector import write_megadetector
from fewtag.images.kinds import is_clip
from fewtag.images.video import open_clip
from fewtag.pipeline.destinations import writing


def export_events(
    job: ExportJob,
    gap: float = USUAL_GAP,
    bom: bool | None = None,
    timezone: str | None = None,
    clock: Sequence[str] = (),
) -> Exported:
    workspace, findings = job.workspace, Findings(job)
    captures, left_out = find_captures(workspace, findings.places, clock, timezone)
    require_captures(captures, left_out)
    events = findings.events(captures, gap)
    if not job.dry_run:
        with writing(workspace, job.output, bom=bom):
            write_events(job.output, events)
    return Exported(len(captures), left_out=[*left_out, *workspace.catalogue.problems()])


def export_megadetector(job: ExportJob) -> Exported:
    workspace, table = job.workspace, job.predictions.table
    if not job.dry_run:
        items = (
            item._replace(
                tags=tuple(tag for tag in item.tags if is_species(tag.name)),
                unsure=tuple(tag for tag in item.unsure if is_species(tag.name)),
            )
            for item in job.tagged(evidence=True)
        )
        with writing(workspace, job.output):
            write_megadetector(
                job.output,
                items,
                list(filter(is_species, job.tags)),
                workspace.catalogue.problems(),
                partial(_frame_rate, workspace.folder),
                found_empty(job.predictions),
            )
    return Exported(len({*table.line_paths, *(file.path for file in table.searched)}))


def _frame_rate(folder: Path, path: str) -> float | None:
    if not is_clip(path):
        return None
    with suppress(UnreadableImageError), open_clip(folder / path) as clip:
        return round(float(clip.stream.guessed_rate or 0), 3)
    return 0.0
