"""The files that the page offers: the same as the command line writes."""

import tempfile
from pathlib import Path
from typing import Literal

from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from fewtag.export.registry import export_file
from fewtag.formats.write.outputs import write_scores, write_tags
from fewtag.pipeline.destinations import writing
from fewtag.review.live.session import Session

Format = Literal["tags", "scores", "labels", "csv", "jsonl", "coco", "labelstudio"]

_NAMES = {
    "tags": "tags.csv",
    "scores": "scores.csv",
    "labels": "labels.csv",
    "csv": "tags-long.csv",
    "jsonl": "tags.jsonl",
    "coco": "tags-coco.json",
    "labelstudio": "tags-labelstudio.json",
}


def download(session: Session, format: Format) -> FileResponse:
    scratch = tempfile.TemporaryDirectory(prefix="fewtag-")
    path = Path(scratch.name) / _NAMES[format]
    try:
        _write(session, format, path)
    except BaseException:
        scratch.cleanup()
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(scratch.cleanup))


def _write(session: Session, format: Format, path: Path) -> None:
    if format == "labels":
        session.collection.export_labels(path)
        return
    predictions, regions = session.validated_predictions(), session.collection.options.regions
    if format == "tags":
        with writing(session.workspace, path, guesses=True):
            write_tags(path, predictions.tagged(), regions=regions)
    elif format == "scores":
        write_scores(path, predictions.model.names, predictions.scores(), regions=regions)
    else:
        export_file(session.workspace, predictions, format, path, dry_run=False)
