"""The table of counts."""

import csv

from fewtag.export.job import ExportJob
from fewtag.export.results import Exported, count_items
from fewtag.formats.read.tabular.cells import guard
from fewtag.formats.write.outputs import open_table
from fewtag.pipeline.counting import Count, count_tags
from fewtag.pipeline.destinations import writing


def export_counts(job: ExportJob, bom: bool | None = None) -> Exported:
    counts, wanted = count_tags(job.predictions), set(job.tags)
    job.workspace.progress.note(counts.basis)
    if not job.dry_run:
        with writing(job.workspace, job.output, bom=bom), open_table(job.output) as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(Count._fields)
            for folder, tag, images, count, *interval in (
                x for x in counts.rows if x.tag in wanted
            ):
                number = f"{count:.1f}".removesuffix(".0")
                table.writerow([guard(folder), guard(tag), images, number, *interval])
    return Exported(count_items(job.predictions), left_out=job.workspace.catalogue.problems())
