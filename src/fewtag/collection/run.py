"""One whole run of `fewtag tag`: check everything, then store, encode, fit and write."""

import time
from dataclasses import replace

from fewtag.collection.collection import Collection
from fewtag.collection.labels.imports.storing import changed_pictures
from fewtag.collection.labels.keywords import needs_pixels
from fewtag.collection.modelling import earlier
from fewtag.collection.modelling.fitting import model_path
from fewtag.collection.modelling.model import Model, read_model, write_model
from fewtag.collection.outputs.destinations import check_destinations
from fewtag.collection.tagging import checks
from fewtag.collection.tagging.intake import take_labels
from fewtag.collection.tagging.outcome import Outcome
from fewtag.collection.tagging.request import Request
from fewtag.collection.tagging.summing_up import sum_up
from fewtag.collection.tagging.writing import write_outputs


def tag_folder(collection: Collection, request: Request) -> Outcome:
    started, workspace = time.perf_counter(), collection.workspace
    checks.note_dropped_options(workspace, request)
    workspace.choose(names=request.names, min_precision=request.min_precision, limit=request.limit)
    check_destinations(workspace, request.outputs, request.inputs)
    tags = checks.read_vocabulary(collection, request)
    model = checks.read_asked_model(workspace, request)
    scanned = collection.scan(request.exclude)
    if model and request.keep_learning:
        collection.adopt(model, keep_learning=True)
        model = None
    early = None
    if needs_pixels(workspace, request.labels) and not model:
        early = collection.encode(limit=request.limit, scheduler=request.scheduler)
    intake = take_labels(collection, request, tags)
    if model:
        _adopt(collection, model)
    else:
        checks.explain_detail(workspace, request.asked.get("detail"))
    encoded = collection.encode(limit=request.limit, scheduler=request.scheduler)
    changed = changed_pictures(workspace, intake.reports)
    if not model:
        collection.fit(names=request.names, min_precision=request.min_precision)
    elif request.min_precision:
        _cut_for_precision(collection, request.min_precision)
    predictions = collection.predictions()
    counts = write_outputs(collection, request, predictions)
    outcome = sum_up(workspace, scanned, intake, early or encoded, changed, predictions, counts)
    return replace(outcome, seconds=time.perf_counter() - started)


def _adopt(collection: Collection, model: Model) -> None:
    own = collection.tags
    collection.adopt(model)
    if aside := sorted(set(own) - set(collection.tags)):
        more = f" and {len(aside) - 3:,} more" if len(aside) > 3 else ""
        collection.workspace.progress.note(
            f"The model has no tag {', '.join(aside[:3])}{more}: set aside, with the answers kept."
        )


def _cut_for_precision(collection: Collection, precision: float) -> None:
    path, labels = model_path(collection.workspace), collection.predictions().labels
    write_model(earlier.cut_for_precision(read_model(path), labels, precision), path)
