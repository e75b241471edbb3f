"""One run of `discover`."""

from collections.abc import Sequence
from pathlib import Path

from fewtag.formats.read.tabular.cells import guard
from fewtag.formats.write.outputs import write_table
from fewtag.labels.imports.cluster_names import keep_proposals
from fewtag.pipeline import discovering
from fewtag.pipeline.destinations import writing
from fewtag.pipeline.discovering import Member
from fewtag.pipeline.run.stages import Pipeline
from fewtag.project.options import DECLARED


def discover(pipeline: Pipeline, n: int | None) -> list[Member]:
    count = DECLARED["n"].parse(n)
    members = discovering.discover(pipeline.workspace, pipeline.table, count)
    keep_proposals(pipeline.workspace, ((member.path, member.name) for member in members))
    return members


def write_clusters(pipeline: Pipeline, members: Sequence[Member], output: Path) -> None:
    workspace, options = pipeline.workspace, pipeline.workspace.options
    rows = ((x.path, x.box, [str(x.cluster), guard(x.name or "")]) for x in members)
    workspace.require_folder()
    with writing(workspace, output, bom=options.bom):
        write_table(output, ["cluster", "name"], rows, regions=options.regions)
