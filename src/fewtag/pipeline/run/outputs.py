"""Writing a run's tables and its model."""

from collections import Counter
from collections.abc import Iterator

from fewtag.collection import Collection
from fewtag.core.records import TaggedItem
from fewtag.formats.write.outputs import write_scores, write_tags
from fewtag.pipeline.destinations import writing
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.run.request import Request


def write_outputs(
    collection: Collection, request: Request, predictions: Predictions
) -> Counter[str | None]:
    """Also counts the lines that have each tag and, under None, those without any."""
    workspace, regions = collection.workspace, collection.options.regions
    counts: Counter[str | None] = Counter()

    def counted() -> Iterator[TaggedItem]:
        for item in predictions.tagged():
            counts.update([tag.name for tag in item.tags] if item.tags else [None])
            yield item

    workspace.require_folder()
    workspace.progress.start("Writing", 1)
    if request.scores:
        with writing(workspace, request.scores, bom=request.bom) as path:
            write_scores(path, predictions.model.names, predictions.scores(), regions=regions)
    with writing(workspace, request.output, guesses=True, bom=request.bom) as path:
        write_tags(path, counted(), regions=regions)
    if request.save_model:
        collection.save_model(request.save_model)
    workspace.progress.advance(1)
    return counts
