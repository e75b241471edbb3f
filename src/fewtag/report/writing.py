"""Writing a report: one HTML file that needs nothing else."""

import base64
from collections.abc import Collection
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
from fewtag.project.workspace import Workspace

_SIDE = 176
_MOST_PROBLEMS = 500

_Key = tuple[str, Box | None, float | None]
"""A path, a region of it, and the second of a clip or the page of a stack."""


def write_page(workspace: Workspace, template: str, path: Path, **values: object) -> None:
    templates = Environment(
        loader=PackageLoader("fewtag.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent="{:.0%}".format, number="{:,}".format, leaf=leaf)
    page = templates.get_template(template).stream(
        folder=workspace.folder.name,
        today=date.today().isoformat(),
        version=fewtag.__version__,
        options=workspace.options,
        most_problems=_MOST_PROBLEMS,
        **values,
    )
    workspace.require_folder()
    with writing(workspace, path), replacing(path) as draft:
        page.dump(str(draft), "utf-8", "backslashreplace")


def small_pictures(workspace: Workspace, wanted: Collection[_Key]) -> dict[_Key, str]:
    """Base64 JPEGs; empty for a file that can no longer be read."""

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
