"""Writing the tags as keywords for a photo manager, and taking them back."""

from dataclasses import dataclass

from fewtag.core.records import Problem
from fewtag.export import registry
from fewtag.export.keywords import KeywordOptions, changes_by_tag, export_keywords, last_options
from fewtag.export.registry import XMP
from fewtag.export.results import Exported, TagChange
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
    """Those of the last export, with the folder's standing options on top."""
    last = last_options(session.workspace) or KeywordOptions()
    standing = {
        name: value for name, value in session.export_defaults.items() if name in vars(last)
    }
    return KeywordOptions(**vars(last) | standing)


def write_keywords(
    session: Session, options: KeywordOptions, *, dry_run: bool, undo: bool
) -> KeywordReport:
    workspace = session.workspace
    if not undo:
        registry.check_export(workspace, XMP, None, options)
    predictions = None if undo else session.validated_predictions()
    # A scan in between would take the images that get keywords for new ones.
    with session.encoder.scanning:
        try:
            if predictions:
                done = export_keywords(workspace, predictions, options, dry_run=dry_run)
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
