"""The files that the page offers: the same as the command line writes."""

import json
import shutil
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from fewtag.core.errors import InputError
from fewtag.core.wording import counted
from fewtag.export import remembered_options
from fewtag.export.registry import FORMATS
from fewtag.formats.write.outputs import write_scores, write_suggestions, write_tags
from fewtag.pipeline.destinations import writing
from fewtag.pipeline.model import write_model
from fewtag.pipeline.suggesting import suggest
from fewtag.review.live.session import Session
from fewtag.review.web.wording import in_page_words

_SUGGESTED = 50
_MOST_NOTES = 5
_WRITING_IN_PLACE = threading.Lock()


@dataclass(frozen=True)
class Offer:
    format: str
    file: str
    title: str
    options: tuple[str, ...] = ()
    in_place: bool = False


OFFERS = [
    Offer("tags", "tags.csv", "Each image with its tags. Your answers override the model."),
    Offer("scores", "scores.csv", "The model's probability for every image and tag."),
    Offer("labels", "labels.csv", "Only what people answered: a backup that fewtag reads back."),
    *(
        Offer(x.name, x.default_output + (".zip" if x.kind == "folder" else ""), x.title, x.options)
        for x in FORMATS.values()
        if x.default_output and x.is_download
    ),
    *(
        Offer(x.name, x.default_output, x.title, in_place=True)
        for x in FORMATS.values()
        if x.default_output and not x.is_download
    ),
    Offer("suggestions", "next.csv", f"{_SUGGESTED} images to label next, in a spreadsheet."),
    Offer("model", "fewtag.model", "The model, to tag another folder with."),
]


def download(session: Session, format: str, given: Mapping[str, Any]) -> Response:
    """What the terminal would say about the file comes with it, in a header."""
    offer = next((offer for offer in OFFERS if offer.format == format), None)
    if offer is None or offer.in_place:
        raise InputError(f"there is no download '{format}'")
    scratch = tempfile.TemporaryDirectory(prefix="fewtag-")
    path = Path(scratch.name) / offer.file
    written = path.with_suffix("") if path.suffix == ".zip" else path
    try:
        with session.activity.keeping_notes() as notes:
            _write(session, format, written, {x: given[x] for x in offer.options if x in given})
        if written != path:
            shutil.make_archive(str(written), "zip", written)
    except BaseException:
        scratch.cleanup()
        raise
    said = [in_page_words(x.replace(str(written), offer.file)) for x in notes[:_MOST_NOTES]]
    return FileResponse(
        path,
        filename=path.name,
        headers={"Fewtag-Notes": json.dumps(said)},
        background=BackgroundTask(scratch.cleanup),
    )


def export_in_place(session: Session, format: str) -> list[str]:
    """Write where fewtag.toml says, or else among the images. Gives what there is to say."""
    offer = next((offer for offer in OFFERS if offer.format == format and offer.in_place), None)
    if offer is None:
        raise InputError(f"'{format}' is not written in place")
    asked = session.workspace.settings.request("export")
    place = (asked.format == format and asked.output) or session.workspace.folder / offer.file
    with _WRITING_IN_PLACE, session.activity.keeping_notes() as notes:
        try:
            _write(session, format, place, {})
        finally:
            session.activity.finish()
    return [f"The folders are in {place}.", *map(in_page_words, notes[:_MOST_NOTES])]


def _write(session: Session, format: str, path: Path, given: Mapping[str, Any]) -> None:
    workspace, predict = session.workspace, session.validated_predictions
    if format in FORMATS:
        done = remembered_options.export(
            workspace, predict, format, path, given, replace=bool(given)
        )
        if done.left_out:
            example = "{}: {}".format(*done.left_out[0])
            files = counted(len(done.left_out), "file")
            workspace.progress.note(f"It leaves out {files}, such as {example}.")
        return
    if format == "labels":
        session.collection.export_labels(path)
        return
    predictions, regions = predict(), workspace.options.regions
    if format == "model":
        write_model(predictions.model, path)
        return
    with writing(workspace, path, guesses=format == "tags", bom=workspace.options.bom):
        if format == "tags":
            write_tags(path, predictions.tagged(), regions=regions)
        elif format == "scores":
            write_scores(path, predictions.model.names, predictions.scores(), regions=regions)
        else:
            table, model = predictions.table, predictions.model
            picks = suggest(workspace, table, model, _SUGGESTED, all_random=False)
            write_suggestions(path, [pick[:2] for pick in picks], regions=regions)
