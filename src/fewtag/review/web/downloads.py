"""The files that the page offers: the same as the command line writes."""

import shutil
import tempfile
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, JSONResponse, Response

from fewtag.core.errors import InputError
from fewtag.export import remembering
from fewtag.export.registry import FORMATS
from fewtag.formats.write.outputs import write_scores, write_tags
from fewtag.pipeline.destinations import writing
from fewtag.review.live.session import Session

OFFERS = {
    "tags": ("tags.csv", "Each image with its tags. Your answers override the model."),
    "scores": ("scores.csv", "The model's probability for every image and tag."),
    "labels": ("labels.csv", "Only what people answered. A backup that --labels reads."),
} | {
    x.name: (x.default_output + (".zip" if x.kind == "folder" else ""), x.title)
    for x in FORMATS.values()
    if x.default_output
}


def download(session: Session, format: str) -> Response:
    """The file of one format, or for "list" what there is to download."""
    if format == "list":
        return JSONResponse([{"format": x, "file": a, "title": b} for x, (a, b) in OFFERS.items()])
    if format not in OFFERS:
        raise InputError(f"there is no download '{format}'")
    scratch = tempfile.TemporaryDirectory(prefix="fewtag-")
    path = Path(scratch.name) / OFFERS[format][0]
    try:
        if path.suffix == ".zip":
            folder = path.with_suffix("")
            _write(session, format, folder)
            shutil.make_archive(str(folder), "zip", folder)
        else:
            _write(session, format, path)
    except BaseException:
        scratch.cleanup()
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(scratch.cleanup))


def _write(session: Session, format: str, path: Path) -> None:
    workspace = session.workspace
    if format in FORMATS:
        remembering.export(workspace, session.validated_predictions, format, path)
    elif format == "labels":
        session.collection.export_labels(path)
    else:
        predictions, regions = session.validated_predictions(), workspace.options.regions
        with writing(workspace, path, guesses=format == "tags", bom=workspace.options.bom):
            if format == "tags":
                write_tags(path, predictions.tagged(), regions=regions)
            else:
                write_scores(path, predictions.model.names, predictions.scores(), regions=regions)
