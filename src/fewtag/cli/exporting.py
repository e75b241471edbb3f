"""`export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option, echo

from fewtag.cli import flags
from fewtag.cli.flags import opened
from fewtag.cli.terminal import count, list_problems, printable, say
from fewtag.core.errors import InputError

if TYPE_CHECKING:
    from fewtag.formats.xmp.sidecars import SidecarReport

SIDECARS = "Sidecars"
_ONLY_RECORD = "the same keywords, with their fields or fewtag's record brought up to date"
_DEFAULT_FILES = {
    "csv": "export.csv",
    "jsonl": "export.jsonl",
    "coco": "export-coco.json",
    "labelstudio": "export-labelstudio.json",
}


def export(
    folder: flags.Folder,
    format: Annotated[
        Literal["csv", "jsonl", "coco", "labelstudio", "xmp"],
        Option(help="xmp writes a sidecar beside each image; the others write one file."),
    ],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="The file.", show_default="export.*"),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would change, and write nothing.")
    ] = False,
    undo: Annotated[
        bool, Option("--undo", help="Take back what fewtag wrote.", rich_help_panel=SIDECARS)
    ] = False,
    application: Annotated[
        Literal["digikam", "darktable", "immich", "lightroom"],
        Option(help="Name new sidecars as this one does.", rich_help_panel=SIDECARS),
    ] = "digikam",
    include: Annotated[
        list[str] | None,
        Option(
            metavar="TAG",
            help="Write this tag although validation shows no skill. Repeatable.",
            rich_help_panel=SIDECARS,
        ),
    ] = None,
    state: flags.State = None,
) -> None:
    """Write the tags for other programs, with people's answers told apart from predictions."""
    if format != "xmp":
        if undo or include:
            raise InputError("--undo and --include go with --format xmp")
        output = output or Path(_DEFAULT_FILES[format])
    with opened(folder, state) as collection:
        if undo:
            _show_sidecars(collection.undo_export(dry_run=dry_run), dry_run)
            return
        result = collection.export(
            format, output, dry_run=dry_run, application=application, include=include or ()
        )
    if result.withheld:
        say(
            "Not guessed, since validation shows no skill (--include TAG overrides): "
            + ", ".join(result.withheld),
            "yellow",
        )
    if result.sidecars and application == "lightroom":
        say("Lightroom is reported to read sidecars for RAW files only, not for JPEGs.", "yellow")
    if result.sidecars:
        _show_sidecars(result.sidecars, dry_run)
    else:
        verb = "Would write" if dry_run else "Wrote"
        say(f"{verb} the tags of {count(result.items, 'item')} to {output}.", "bold")


def _show_sidecars(report: "SidecarReport", dry_run: bool) -> None:
    if dry_run:
        for sidecar, added, removed in report.changes:
            changes = [*(f"+{tag}" for tag in added), *(f"-{tag}" for tag in removed)]
            echo(printable(f"{sidecar}: {', '.join(changes) or _ONLY_RECORD}"))
    list_problems("Left alone", report.problems, shown=len(report.problems))
    added_count = sum(len(change.added) for change in report.changes)
    removed_count = sum(len(change.removed) for change in report.changes)
    say(
        f"{'Would change' if dry_run else 'Changed'} {count(len(report.changes), 'sidecar')}: "
        f"{count(added_count, 'keyword')} added, {removed_count:,} withdrawn. "
        f"{report.unchanged:,} needed no change.",
        "bold",
    )
    if report.declined:
        say(f"{count(report.declined, 'keyword')} that somebody had removed stayed removed.")
