"""One whole run of `fewtag tag`: check everything, then store, encode, fit and write."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fewtag.core.records import Tag
from fewtag.index.encoding import Encoded, read_again
from fewtag.index.times.resolving import check_clocks
from fewtag.labels.imports.keywords import needs_pixels
from fewtag.labels.imports.storing import changed_pictures, settle
from fewtag.pipeline.destinations import check_destinations, record_output, remember_inputs
from fewtag.pipeline.model import Model
from fewtag.pipeline.run import checks, saved_models, trials
from fewtag.pipeline.run.label_intake import Intake, take_labels
from fewtag.pipeline.run.last_run import LastRun, inputs_of, keep_run
from fewtag.pipeline.run.outcome import Outcome, RunTally
from fewtag.pipeline.run.outputs import write_outputs
from fewtag.pipeline.run.program_input import clear_loaded
from fewtag.pipeline.run.stages import Pipeline
from fewtag.pipeline.run.tally import listed_in_report, sum_up, tally_of, tally_without_tags
from fewtag.pipeline.suggesting import check_suggestion_file
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.options import Request

ReportWriter = Callable[[Pipeline, Outcome], None]


def tag_folder(
    pipeline: Pipeline, request: Request, write_report: ReportWriter | None = None
) -> Outcome:
    """`write_report` writes `request.report`, if that has to be done."""
    workspace = pipeline.workspace
    check_destinations(workspace, request.outputs, _kept_inputs(request), reusable=request.unsure)
    if write_report is None:
        request = replace(request, report=None)
    if not trials.needs_copy(workspace, request):
        return _run(pipeline, request, write_report)
    with trials.copy_of(workspace) as copy:
        outcome = _run(copy, request, write_report)
    for path in request.outputs if outcome.given else ():
        record_output(workspace, path, guesses=path == request.output)
    remember_inputs(workspace, set(_kept_inputs(request)) - {request.model})
    workspace.progress.note(
        "This was a trial: the folder's own answers, tags and model are as they were, and of its "
        "options only --exclude is remembered."
    )
    return outcome


def _run(pipeline: Pipeline, request: Request, write_report: ReportWriter | None) -> Outcome:
    started, workspace = time.perf_counter(), pipeline.workspace
    tags = checks.read_vocabulary(workspace, request)
    model = start = checks.read_asked_model(workspace, request)
    scanned = pipeline.scan()
    check_clocks(workspace, workspace.settings.given.get("clock", ()))
    if request.unsure:
        is_read = _kept_inputs(request) != request.inputs
        check_suggestion_file(workspace, request.unsure, [], "--unsure", is_read=is_read)
    _choose_start(pipeline, request)
    pipeline.limit_to(request.limit)
    last = None if request.limit else LastRun.of(workspace)

    def model_stands() -> bool:
        return bool(last and last.model_stands(workspace, request))

    last = last if model_stands() else None
    if model and request.model and request.keep_learning:
        if not last:
            saved_models.adopt_model(pipeline, model, request.model, keep_learning=True)
        model = None
    early = None
    if needs_pixels(workspace, request.labels) and not (model or last):
        early = pipeline.encode(request.scheduler)
    intake = _take_labels(pipeline, request, tags)
    if not (model or workspace.options.fixed_model):
        checks.explain_detail(workspace)
    listed = listed_in_report(workspace, request, scanned, intake)
    if last and model_stands() and last.outputs_stand(workspace, request, listed):
        # A file that was skipped may be readable by now.
        tally = RunTally.from_json(last.tally)
        early = read_again(workspace, request.scheduler) if tally.skipped else Encoded()
        settle(workspace)
        if model_stands():
            workspace.remember()
            workspace.progress.note("Nothing has changed: the last run's model and outputs stand.")
            changed = changed_pictures(workspace, intake.reports)
            return sum_up(workspace, scanned, intake, early, changed, tally, started)
    if model:
        _borrow(pipeline, request, model)
    encoded = pipeline.encode(request.scheduler)
    changed = changed_pictures(workspace, intake.reports)
    if not pipeline.tags:
        workspace.remember()
        if request.save_model:
            saved_models.save_model(pipeline, request.save_model)
        tally = tally_without_tags(pipeline, encoded.skipped)
        return sum_up(workspace, scanned, intake, early or encoded, changed, tally, started)
    inputs = inputs_of(workspace, request, pipeline.table.files_revision)
    if not (workspace.options.fixed_model or model_stands()):
        pipeline.fit()
    thresholds, predictions = fingerprint(workspace, Input.THRESHOLDS), pipeline.predictions()
    counts = write_outputs(workspace, request, predictions)
    tally = tally_of(pipeline, predictions, counts, encoded.skipped, start)
    outcome = sum_up(workspace, scanned, intake, early or encoded, changed, tally, started)
    if write_report and request.report:
        write_report(pipeline, outcome)
    if request.limit:
        trials.note_trial(workspace)
    else:
        listed = listed_in_report(workspace, request, scanned, intake)
        keep_run(workspace, request, inputs, thresholds, tally, listed)
    return outcome


def _kept_inputs(request: Request) -> list[Path]:
    """All but a filled-in list of unsure images, which the run reads and then writes anew."""
    unsure = request.unsure and request.unsure.resolve()
    return [x for x in request.inputs if x.resolve() != unsure or str(x) not in request.labels]


def _choose_start(pipeline: Pipeline, request: Request) -> None:
    """Act on `--clear`, and on `--keep-learning` for a model that was loaded earlier."""
    workspace = pipeline.workspace
    clear_loaded(pipeline, request.clear)
    if request.keep_learning is False:
        saved_models.stop_learning_on(workspace)
    elif request.keep_learning and not (request.model or workspace.options.earlier_model):
        saved_models.learn_on(pipeline)


def _take_labels(pipeline: Pipeline, request: Request, tags: list[Tag]) -> Intake:
    """A borrowed model serves until the folder is given something to learn from."""
    workspace, options = pipeline.workspace, pipeline.workspace.options
    # A state of version 0.1 does not name the model's file, and kept the model for one run only.
    goes_on = options.model_file and not (request.labels or tags or request.changes_groups)
    if request.model or goes_on or not saved_models.is_borrowed(workspace):
        return take_labels(workspace, request, tags)
    with workspace.database.transaction():
        saved_models.give_back_model(pipeline)
        intake = take_labels(workspace, request, tags)
        workspace.remember()
    workspace.progress.note(
        "This run learns from the folder's own labels, without the saved model. "
        "To correct that model with them instead, pass it to --model with --keep-learning."
    )
    return intake


def _borrow(pipeline: Pipeline, request: Request, model: Model) -> None:
    assert request.model
    own = pipeline.tags
    saved_models.adopt_model(pipeline, model, request.model, keep_learning=False)
    if aside := sorted(set(own) - set(pipeline.tags)):
        more = f" and {len(aside) - 3:,} more" if len(aside) > 3 else ""
        pipeline.workspace.progress.note(
            f"The model has no tag {', '.join(aside[:3])}{more}, so this run gives that to nothing."
        )
