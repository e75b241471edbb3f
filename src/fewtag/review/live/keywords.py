"""Writing the tags as keywords for a photo manager, and taking them back.

Files change only as a plan says that the person has seen.
"""

import hashlib
from dataclasses import dataclass, replace

from fewtag.core.records import Problem
from fewtag.export import remembered_options
from fewtag.export.keywords import KeywordOptions, changes_by_tag
from fewtag.export.registry import FORMATS, XMP
from fewtag.export.results import Exported, TagChange
from fewtag.export.runner import check_export
from fewtag.pipeline.predicting import Predictions
from fewtag.project.config import CONFIG_NAME
from fewtag.project.workspace import Workspace
from fewtag.review.live.session import Session

_PROBLEMS_SHOWN = 200


@dataclass(frozen=True)
class KeywordReport:
    """What an export or its undo did, or would do."""

    plan: str
    """A digest of every file's changes."""
    written: bool
    sidecars: int
    images: int
    """The files of each kind that change."""
    unchanged: int
    by_tag: list[TagChange]
    excluded: list[str | None]
    """For each name that was to be left out, the tag in use that it leads to."""
    withheld: dict[str, str]
    """The tags whose guesses are left out, each with the reason."""
    warnings: list[str]
    problems: list[Problem]
    problem_count: int


def usual_options(session: Session) -> KeywordOptions:
    """Those that `fewtag export` would use now."""
    session.workspace.settings.reload()
    options = remembered_options.export_options(session.workspace)
    return KeywordOptions(**{name: options[name] for name in FORMATS[XMP].options})


def write_keywords(
    session: Session, options: KeywordOptions, *, undo: bool, plan: str | None
) -> KeywordReport:
    """Work out the plan, and carry it out only if it is the `plan` that was shown."""
    workspace, find = session.workspace, session.workspace.vocabulary.find
    in_use = {tag.id: tag.name for tag in workspace.vocabulary.active()}
    excluded = [in_use.get(find(name) or 0) for name in options.exclude_tags]
    options = replace(
        options,
        include=list(filter(find, options.include)),
        exclude_tags=list(filter(find, options.exclude_tags)),
    )
    if not undo:
        check_export(workspace, XMP, None, vars(options))
    predictions = None if undo else session.validated_predictions()
    # A scan in between would take the images that get keywords for new ones.
    with session.encoder.scanning:
        try:
            done = _run(session, predictions, options, dry_run=True)
            if written := (digest := _digest(done)) == plan:
                done = _run(session, predictions, options, dry_run=False)
        finally:
            session.activity.finish()
    assert done.sidecars is not None
    changes, problems = done.sidecars.changes, [*done.sidecars.problems, *done.sidecars.remaining]
    sidecars = sum(change.sidecar.lower().endswith(".xmp") for change in changes)
    return KeywordReport(
        plan=digest,
        written=written,
        sidecars=sidecars,
        images=len(changes) - sidecars,
        unchanged=done.sidecars.unchanged,
        by_tag=done.by_tag,
        excluded=excluded,
        withheld=done.reasons,
        warnings=[] if undo else _unknown_in_config(workspace),
        problems=problems[:_PROBLEMS_SHOWN],
        problem_count=len(problems),
    )


def _run(
    session: Session, predictions: Predictions | None, options: KeywordOptions, *, dry_run: bool
) -> Exported:
    """An export or, without predictions, an undo."""
    if predictions is None:
        undone = session.collection.undo_export(dry_run=dry_run, embed=options.embed)
        return Exported(0, undone, by_tag=changes_by_tag(undone))
    workspace, given = session.workspace, vars(options)
    return remembered_options.export(
        workspace, lambda: predictions, XMP, None, given, dry_run=dry_run, replace=True
    )


def _digest(planned: Exported) -> str:
    assert planned.sidecars is not None
    changes = sorted(
        (x.sidecar, sorted(x.added), sorted(x.removed)) for x in planned.sidecars.changes
    )
    return hashlib.sha256(ascii(changes).encode()).hexdigest()


def _unknown_in_config(workspace: Workspace) -> list[str]:
    table = workspace.settings.table("export")
    return [
        f"{CONFIG_NAME} names the tag '{name}', and there is none. Check the ticks above."
        for name in (*table.get("include", ()), *table.get("exclude_tags", ()))
        if workspace.vocabulary.find(name) is None
    ]
