"""One run of `fewtag unusual`."""

from pathlib import Path
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.formats.write.outputs import write_table
from fewtag.labels.current import current_labels
from fewtag.learn.novelty.ranking import Basis
from fewtag.pipeline.destinations import writing
from fewtag.pipeline.run.stages import Pipeline
from fewtag.pipeline.unusual import Unusual, UnusualRows


class Found(NamedTuple):
    basis: Basis
    labelled: int
    images: list[Unusual]


def find_unusual(pipeline: Pipeline, n: int | None, output: Path | None = None) -> Found:
    workspace = pipeline.workspace
    if n is not None and n < 1:
        raise InputError(f"n must be at least 1, not {n}")
    table = pipeline.table
    summary = pipeline.summary()
    workspace.progress.start("Comparing the images", 1)
    ranked = UnusualRows.of(workspace, current_labels(workspace, table), summary)
    images = ranked.listed(n)
    workspace.progress.advance(1)
    if output:
        with writing(workspace, output, bom=workspace.options.bom) as path:
            rows = ((x.path, x.box, [f"{x.score:.4f}"]) for x in images)
            write_table(path, ["score"], rows, regions=workspace.options.regions)
    return Found(ranked.ranking.basis, ranked.labelled, images)
