"""The exports that list each item's tags: CSV, JSON Lines, COCO and Label Studio."""

from functools import partial

from fewtag.export.findings import found_empty
from fewtag.export.job import ExportJob
from fewtag.export.results import Exported, count_items
from fewtag.formats.write.exports import write_export
from fewtag.pipeline.destinations import writing


def _export(format: str, job: ExportJob, bom: bool | None = None) -> Exported:
    workspace, predictions = job.workspace, job.predictions
    if not job.dry_run:
        with writing(workspace, job.output, bom=bom):
            write_export(
                format,
                job.output,
                job.tagged(evidence=format == "jsonl"),
                job.tags,
                regions=workspace.options.regions,
                folder_name=workspace.folder.name,
                found_empty=found_empty(predictions) if format == "csv" else None,
            )
    return Exported(count_items(predictions))


export_csv = partial(_export, "csv")
export_jsonl = partial(_export, "jsonl")
export_coco = partial(_export, "coco")
export_label_studio = partial(_export, "labelstudio")
