"""Writing a run's tables and its model."""

from collections import Counter
from collections.abc import Iterator

from fewtag.core.records import UNSURE, Box, TaggedItem
from fewtag.formats.write.outputs import write_scores, write_tags
from fewtag.pipeline.destinations import writing
from fewtag.pipeline.drift import with_home
from fewtag.pipeline.model import write_model
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.suggesting import write_unsure
from fewtag.project.options import Request
from fewtag.project.workspace import Workspace


def write_outputs(
    workspace: Workspace, request: Request, predictions: Predictions
) -> Counter[str | None]:
    """Also counts the lines with each tag, with an unsure one (UNSURE), and with neither (None)."""
    counts: Counter[str | None] = Counter()
    unsure: list[tuple[str, Box | None]] = []

    def counted() -> Iterator[TaggedItem]:
        for item in predictions.tagged():
            counts.update(tag.name for tag in item.tags)
            if item.unsure:
                counts[UNSURE] += 1
                unsure.append((item.path, item.box))
            elif not item.tags:
                counts[None] += 1
            yield item

    assert request.output
    regions = workspace.options.regions
    workspace.require_folder()
    workspace.progress.start("Writing", 1)
    if request.scores:
        with writing(workspace, request.scores, bom=workspace.options.bom) as path:
            write_scores(path, predictions.model.names, predictions.scores(), regions=regions)
    with writing(workspace, request.output, guesses=True, bom=workspace.options.bom) as path:
        write_tags(path, counted(), regions=regions)
    if request.unsure:
        write_unsure(workspace, request.unsure, predictions.table, unsure)
    if request.save_model:
        with writing(workspace, request.save_model) as path:
            write_model(with_home(workspace, predictions.model, predictions.table), path)
    workspace.progress.advance(1)
    return counts
