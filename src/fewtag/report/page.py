"""The report of `tag`."""

from pathlib import Path

from fewtag.pipeline.run.outcome import Outcome
from fewtag.pipeline.run.stages import Pipeline
from fewtag.report.content import tell
from fewtag.report.writing import small_pictures, write_page


def write_report(pipeline: Pipeline, outcome: Outcome, path: Path) -> None:
    workspace = pipeline.workspace
    workspace.progress.start("Preparing the report", 1)
    story = tell(pipeline)
    rows = [row for tag in story.tags for row in (tag.examples, tag.best, tag.borderline)]
    wanted = {(x.path, x.box, x.when) for row in [*rows, *story.topics] for x in row}
    tags = sorted(story.tags, key=lambda tag: -outcome.given[tag.name])
    values = {"outcome": outcome, "story": story, "tags": tags}
    write_page(workspace, "report.html", path, pictures=small_pictures(workspace, wanted), **values)
