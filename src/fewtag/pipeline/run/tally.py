"""Gathering a run's counts and problems."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fewtag.core.records import UNSURE, Problem
from fewtag.index import windows
from fewtag.index.encoding import Encoded, Scanned
from fewtag.labels import grouping
from fewtag.labels.answers import conflicts
from fewtag.labels.current import current_labels
from fewtag.labels.imports import reading
from fewtag.labels.imports.copies import conflicts_of_copies
from fewtag.labels.imports.reading import Imported
from fewtag.labels.imports.storing import settle_unlisted, unmatched_rows
from fewtag.labels.ordinary import known_rows
from fewtag.learn.novelty.ranking import Basis
from fewtag.learn.records import Quality
from fewtag.pipeline.drift import find_drift
from fewtag.pipeline.model import Model
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.rounds import rounds_of
from fewtag.pipeline.run.label_intake import Intake
from fewtag.pipeline.run.outcome import Outcome, RunTally
from fewtag.pipeline.run.stages import Pipeline
from fewtag.pipeline.unusual import kind_without_label
from fewtag.project.options import Request
from fewtag.project.workspace import Workspace

_EXAMPLES = 3


def tally_of(
    pipeline: Pipeline,
    predictions: Predictions,
    counts: Counter[str | None],
    skipped: list[Problem],
    start: Model | None,
) -> RunTally:
    """`start` is the saved model that this run learned on from, if any."""
    workspace, table = pipeline.workspace, predictions.table
    model, labels, answers = predictions.model, predictions.labels, predictions.labels.answers
    has_classes = not workspace.options.fixed_model and Basis.of(labels.values) is Basis.CLASSES
    kind = kind_without_label(workspace, labels, pipeline.summary()) if has_classes else ()
    return RunTally(
        images=predictions.table.images,
        regions=len(predictions.table.line_rows) if workspace.options.regions else None,
        labelled=len(labels.rows),
        given={name: counts[name] for name in model.names},
        untagged=counts[None],
        unsure=counts[UNSURE],
        no_skill=model.no_skill,
        no_evidence=[model.names[tag] for tag in model.no_evidence],
        unfit_names=[model.names[tag] for tag in model.unfit_names],
        groups=model.groups.by_parent(),
        looks_single_label=not workspace.options.fixed_model
        and grouping.looks_single_label(workspace, answers.tags, labels.values),
        only_normal=len(labels.rows) > 0 and not (labels.values == 1).any(),
        new_kind=[table.files[row].path for row in kind[:_EXAMPLES]],
        drift=find_drift(start or model, table),
        skipped=skipped,
        warnings=[
            *grouping.clashes(workspace, answers.items, answers.tags, answers.values),
            *windows.odd_files(workspace, predictions.table),
        ],
        conflicts=[*conflicts(workspace, answers), *conflicts_of_copies(workspace, answers)],
        quality=model.quality,
        kinds=windows.how_shown(predictions.table),
        pages=windows.pages_in_words(predictions.table),
        promise=model.promise,
    )


def tally_without_tags(pipeline: Pipeline, skipped: list[Problem]) -> RunTally:
    """For a collection that has only good examples, and so no model."""
    workspace, table = pipeline.workspace, pipeline.table
    return RunTally(
        images=table.images,
        regions=len(table.line_rows) if workspace.options.regions else None,
        labelled=len(known_rows(workspace, current_labels(workspace, table))[0]),
        given={},
        untagged=0,
        unsure=0,
        no_skill=[],
        no_evidence=[],
        unfit_names=[],
        groups={},
        looks_single_label=False,
        only_normal=True,
        new_kind=[],
        drift=None,
        skipped=skipped,
        warnings=[*windows.odd_files(workspace, table)],
        conflicts=[],
        quality=Quality(None, "No estimate: there are no tags.", []),
        kinds=windows.how_shown(table),
        pages=windows.pages_in_words(table),
        promise=None,
    )


def sum_up(
    workspace: Workspace,
    scanned: Scanned,
    intake: Intake,
    encoded: Encoded,
    changed: list[Problem],
    tally: RunTally,
    started: float,
) -> Outcome:
    """`changed` are the rows whose path shows another picture now."""
    replaced = _replaced(encoded.replaced, intake.imports, changed)
    mismatches = _mismatches(workspace, intake)
    problems: dict[str, Any] = {
        "skipped": sorted([*scanned.skipped, *tally.skipped]),
        "warnings": list(dict.fromkeys([*replaced, *mismatches, *tally.warnings])),
    }
    new = min(encoded.encoded, tally.images)
    return Outcome(
        **(vars(tally) | problems),
        encoded=new,
        cached=tally.images - new,
        sources=workspace.log.sources(),
        imports=[settle_unlisted(workspace, report) for report in intake.reports],
        unmatched=_unmatched(workspace, intake),
        seconds=time.perf_counter() - started,
        rounds=rounds_of(workspace),
    )


def listed_in_report(
    workspace: Workspace, request: Request, scanned: Scanned, intake: Intake
) -> list[Problem]:
    """What scanning and reading the labels found. It can change while the model stands."""
    if not request.report:
        return []
    return sorted(scanned.skipped + _unmatched(workspace, intake) + _mismatches(workspace, intake))


def _unmatched(workspace: Workspace, intake: Intake) -> list[Problem]:
    return list(dict.fromkeys(row for x in intake.read for row in unmatched_rows(workspace, x)))


def _mismatches(workspace: Workspace, intake: Intake) -> list[Problem]:
    return [problem for x in intake.read for problem in reading.size_mismatches(workspace, x)]


def _replaced(
    problems: list[Problem], imports: list[Imported], changed: list[Problem]
) -> Iterator[Problem]:
    """Rows that were read in this run label the new pictures, unless `changed` says otherwise."""
    yield from changed
    explained = {problem.path for problem in changed}
    problems = [problem for problem in problems if problem.path not in explained]
    source_of = {path: x.source for x in imports for path, _ in x.matched} if problems else {}
    for path, reason in problems:
        if path in source_of:
            reason = f"now holds other pixels, and {Path(source_of[path]).name} labels those"
        yield Problem(path, reason)
