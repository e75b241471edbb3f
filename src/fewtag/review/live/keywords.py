"""Writing the tags as keywords for a photo manager, and taking them back."""

from dataclasses import dataclass

from fewtag.core.records import Problem
from fewtag.export import remembering
from fewtag.export.keywords import KeywordOptions, changes_by_tag
from fewtag.export.registry import FORMATS, XMP
from fewtag.export.results import Exported, TagChange
from fewtag.export.runner import check_export
from fewtag.review.live.overview import PROBLEMS_SHOWN
from fewtag.review.live.session import Session


@dataclass(frozen=True)
class KeywordReport:
    """What an export or its undo did or, in a dry run, would do."""

    sidecars: int
    images: int
    """The files of each kind that change."""
    unchanged: int
    by_tag: list[TagChange]
    withheld: list[str]
    """The tags whose guesses are left out, as validation does not vouch for them."""
    warnings: list[str]
    problems: list[Problem]
    problem_count: int


def usual_options(session: Session) -> KeywordOptions:
    """Those that `fewtag export` would use now."""
    session.workspace.settings.reload()
    options = remembering.export_options(session.workspace)
    return KeywordOptions(**{name: options[name] for name in FORMATS[XMP].options})


def write_keywords(
    session: Session, options: KeywordOptions, *, dry_run: bool, undo: bool
) -> KeywordReport:
    workspace = session.workspace
    if not undo:
        check_export(workspace, XMP, None, vars(options))
    predictions = None if undo else session.validated_predictions()
    # A scan in between would take the images that get keywords for new ones.
    with session.encoder.scanning:
        try:
            if predictions:
                done = remembering.export(
                    workspace,
                    lambda: predictions,
                    XMP,
                    None,
                    vars(options),
                    dry_run=dry_run,
                    replace=True,
                )
            else:
                undone = session.collection.undo_export(dry_run=dry_run, embed=options.embed)
                done = Exported(0, undone, by_tag=changes_by_tag(undone))
        finally:
            session.activity.finish()
    assert done.sidecars is not None
    changes, problems = done.sidecars.changes, [*done.sidecars.problems, *done.sidecars.remaining]
    sidecars = sum(change.sidecar.lower().endswith(".xmp") for change in changes)
    return KeywordReport(
        sidecars=sidecars,
        images=len(changes) - sidecars,
        unchanged=done.sidecars.unchanged,
        by_tag=done.by_tag,
        withheld=done.withheld,
        warnings=done.warnings,
        problems=problems[:PROBLEMS_SHOWN],
        problem_count=len(problems),
    )
