"""Writing the report: one HTML file that needs nothing else."""

import base64
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

import fewtag
from fewtag.core.errors import UnreadableImageError
from fewtag.core.files import replacing
from fewtag.core.records import Box
from fewtag.core.tags import leaf
from fewtag.images.pictures.thumbnails import thumbnail
from fewtag.pipeline.destinations import writing
from fewtag.pipeline.run.outcome import Outcome
from fewtag.pipeline.run.stages import Pipeline
from fewtag.project.workspace import Workspace
from fewtag.report.content import Story, tell

_SIDE = 176
_MOST_PROBLEMS = 500

_Key = tuple[str, Box | None, float | None]
"""A path, a region of it, and the second of a clip or the page of a stack."""


def write_report(pipeline: Pipeline, outcome: Outcome, path: Path) -> None:
    workspace = pipeline.workspace
    workspace.progress.start("Preparing the report", 1)
    story = tell(pipeline)
    templates = Environment(
        loader=PackageLoader("fewtag.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent="{:.0%}".format, number="{:,}".format, leaf=leaf)
    page = templates.get_template("report.html").stream(
        folder=workspace.folder.name,
        today=date.today().isoformat(),
        version=fewtag.__version__,
        options=workspace.options,
        outcome=outcome,
        story=story,
        tags=sorted(story.tags, key=lambda tag: -outcome.given[tag.name]),
        pictures=_pictures(workspace, story),
        most_problems=_MOST_PROBLEMS,
    )
    workspace.require_folder()
    with writing(workspace, path), replacing(path) as draft:
        page.dump(str(draft), "utf-8", "backslashreplace")


def _pictures(workspace: Workspace, story: Story) -> dict[_Key, str]:
    """Base64 JPEGs; empty for a file that can no longer be read."""
    rows = [row for tag in story.tags for row in (tag.examples, tag.best, tag.borderline)]
    wanted = {
        (shown.path, shown.box, shown.when) for row in [*rows, *story.topics] for shown in row
    }

    rendering = workspace.rendering

    def small(key: _Key) -> str:
        path, box, when = key
        try:
            jpeg = thumbnail(workspace.folder / path, _SIDE, box, when or 0, rendering)
            return base64.b64encode(jpeg).decode()
        except UnreadableImageError:
            return ""

    pictures = {}
    workspace.progress.start("Making the report's pictures", len(wanted))
    with ThreadPoolExecutor(workspace.cores) as threads:
        for key, picture in zip(wanted, threads.map(small, wanted), strict=True):
            pictures[key] = picture
            workspace.progress.advance(1)
    return pictures
