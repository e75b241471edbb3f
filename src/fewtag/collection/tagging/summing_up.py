"""Gathering a run's counts and problems."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fewtag.collection.indexing.encoding import Encoded, Scanned
from fewtag.collection.labels import grouping, importing
from fewtag.collection.labels.answers import conflicts
from fewtag.collection.labels.importing import Imported
from fewtag.collection.labels.imports.copies import conflicts_of_copies
from fewtag.collection.modelling.predicting import Predictions
from fewtag.collection.tagging.intake import Intake
from fewtag.collection.tagging.outcome import Outcome
from fewtag.collection.workspace import Workspace
from fewtag.core.records import Problem


def sum_up(
    workspace: Workspace,
    scanned: Scanned,
    intake: Intake,
    encoded: Encoded,
    changed: list[Problem],
    predictions: Predictions,
    counts: Counter[str | None],
) -> Outcome:
    """`changed` are the rows whose path shows another picture now. The caller sets `seconds`."""
    (imports, boxes, reports), regions = intake, workspace.options.regions
    read = [*imports, *filter(None, [boxes])]
    mismatches = [problem for x in read for problem in importing.size_mismatches(workspace, x)]
    answers = predictions.labels.answers
    clashes = grouping.clashes(workspace, answers.items, answers.tags, answers.values)
    return Outcome(
        images=predictions.table.images,
        regions=len(predictions.table.line_rows) if regions else None,
        encoded=encoded.encoded,
        cached=encoded.cached,
        labelled=len(predictions.labels.rows),
        given={name: counts[name] for name in predictions.model.names},
        untagged=counts[None],
        no_skill=predictions.model.no_skill,
        no_evidence=[predictions.model.names[tag] for tag in predictions.model.no_evidence],
        groups=predictions.model.groups.by_parent(),
        looks_single_label=not workspace.options.fixed_model
        and grouping.looks_single_label(workspace, answers.tags, predictions.labels.values),
        sources=workspace.log.sources(),
        imports=reports,
        skipped=sorted([*scanned.skipped, *encoded.skipped]),
        unmatched=list(dict.fromkeys(problem for x in read for problem in x.unmatched)),
        warnings=list(
            dict.fromkeys([*_replaced(encoded.replaced, imports, changed), *mismatches, *clashes])
        ),
        conflicts=[*conflicts(workspace, answers), *conflicts_of_copies(workspace, answers)],
        quality=predictions.model.quality,
        seconds=0.0,
    )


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
