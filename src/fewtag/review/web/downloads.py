"""The files that the page offers: the same as the command line writes."""

import tempfile
from pathlib import Path
from typing import Literal

from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from fewtag.collection.labels.answers import each_answer, resolve
from fewtag.collection.modelling.fitting import with_own_thresholds
from fewtag.collection.modelling.predicting import Predictions
from fewtag.collection.outputs.exporting import export_file
from fewtag.formats.write.outputs import write_answers, write_scores, write_tags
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
    workspace = session.workspace
    regions = workspace.options.regions
    if format == "labels":
        write_answers(path, each_answer(workspace), regions=regions)
        return
    index, model = session.caught_up()
    model = with_own_thresholds(workspace, model)
    predictions = Predictions(index.table, model, resolve(workspace, model.names))
    if format == "tags":
        write_tags(path, predictions.tagged(), regions=regions)
    elif format == "scores":
        write_scores(path, model.names, predictions.scores(), regions=regions)
    else:
        export_file(workspace, predictions, format, path, dry_run=False)
