"""One whole run of `fewtag tag`: check everything, then store, encode, fit and write."""

import time
from collections.abc import Callable
from dataclasses import replace

from fewtag.collection import Collection
from fewtag.index.encoding import Encoded, read_again
from fewtag.labels.imports.keywords import needs_pixels
from fewtag.labels.imports.storing import changed_pictures, settle
from fewtag.pipeline import earlier_model
from fewtag.pipeline.destinations import check_destinations
from fewtag.pipeline.kept_model import model_path
from fewtag.pipeline.model import Model, read_model, write_model
from fewtag.pipeline.run import checks
from fewtag.pipeline.run.label_intake import take_labels
from fewtag.pipeline.run.last_run import LastRun, inputs_digest, keep_run, own_thresholds
from fewtag.pipeline.run.outcome import Outcome, RunTally
from fewtag.pipeline.run.outputs import write_outputs
from fewtag.pipeline.run.request import Request
from fewtag.pipeline.run.tally import listed_in_report, sum_up, tally_of

ReportWriter = Callable[[Collection, Outcome], None]


def tag_folder(
    collection: Collection, request: Request, write_report: ReportWriter | None = None
) -> Outcome:
    """`write_report` writes `request.report`, if that has to be done."""
    started, workspace = time.perf_counter(), collection.workspace
    checks.note_dropped_options(workspace, request)
    workspace.choose(names=request.names, min_precision=request.min_precision, limit=request.limit)
    check_destinations(workspace, request.outputs, request.inputs)
    tags = checks.read_vocabulary(collection, request)
    model = checks.read_asked_model(workspace, request)
    scanned, last = collection.scan(request.exclude), LastRun.of(workspace)
    last = last if last and last.model_stands(workspace, request) else None
    if model and request.keep_learning:
        if not last:
            collection.adopt(model, keep_learning=True)
        model = None
    early = None
    if needs_pixels(workspace, request.labels) and not (model or last):
        early = collection.encode(limit=request.limit, scheduler=request.scheduler)
    intake = take_labels(collection, request, tags)
    if not model:
        checks.explain_detail(workspace, request.asked.get("detail"))
    if (
        last
        and last.model_stands(workspace, request)
        and last.outputs_stand(
            workspace, request, listed_in_report(workspace, request, scanned, intake)
        )
    ):
        # A file that was skipped may be readable by now.
        tally = RunTally.from_json(last.tally)
        early = read_again(workspace, request.scheduler) if tally.skipped else Encoded()
        settle(workspace)
        if last.model_stands(workspace, request):
            workspace.remember()
            workspace.progress.note("Nothing has changed: the last run's model and outputs stand.")
            changed = changed_pictures(workspace, intake.reports)
            return sum_up(workspace, scanned, intake, early, changed, tally, started)
    if model:
        _adopt(collection, model)
    else:
        workspace.choose(fixed_model=False)
    encoded = collection.encode(limit=request.limit, scheduler=request.scheduler)
    changed = changed_pictures(workspace, intake.reports)
    inputs = inputs_digest(workspace, request, collection.table.files_revision)
    if model and request.min_precision:
        _cut_for_precision(collection, request.min_precision)
    elif not model and not (last and last.model_stands(workspace, request)):
        collection.fit(names=request.names, min_precision=request.min_precision)
    thresholds, predictions = own_thresholds(workspace), collection.predictions()
    counts = write_outputs(collection, request, predictions)
    tally = tally_of(workspace, predictions, counts, encoded.skipped)
    outcome = sum_up(workspace, scanned, intake, early or encoded, changed, tally, started)
    if write_report:
        write_report(collection, outcome)
    else:
        request = replace(request, report=None)
    listed = listed_in_report(workspace, request, scanned, intake)
    keep_run(workspace, request, inputs, thresholds, tally, listed)
    return outcome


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
    write_model(earlier_model.cut_for_precision(read_model(path), labels, precision), path)
