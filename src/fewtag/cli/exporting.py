"""`export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Context, Option, echo

from fewtag.cli import flags
from fewtag.cli.config import given_by
from fewtag.cli.flags import opened
from fewtag.cli.terminal import count, first_few, list_problems, printable, say
from fewtag.core.errors import FewtagError, InputError

if TYPE_CHECKING:
    from fewtag.export.results import Exported, TagChange
    from fewtag.formats.xmp.changes import SidecarReport

KEYWORD_OPTIONS = ("application", "include", "embed", "under", "exclude_tags")
_ONLY_RECORD = "the same keywords, with their fields or fewtag's record brought up to date"
DEFAULT_FILES = {
    "csv": "export.csv",
    "jsonl": "export.jsonl",
    "coco": "export-coco.json",
    "labelstudio": "export-labelstudio.json",
    "events": "events.csv",
    "megadetector": "export-megadetector.json",
    "camtrap-dp": "camtrap-dp",
}


def export(
    context: Context,
    folder: flags.Folder,
    format: Annotated[
        Literal[
            "csv", "jsonl", "coco", "labelstudio", "events", "megadetector", "camtrap-dp", "xmp"
        ],
        Option(help="xmp writes keywords, camtrap-dp a folder, and the others one file."),
    ],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="The file.", show_default="export.*"),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run/--no-dry-run", help="Show what would change, and write nothing.")
    ] = False,
    bom: flags.Bom = False,
    gap: Annotated[
        float | None,
        Option(metavar="SECONDS", min=0, help="A longer pause ends an event.", show_default="60"),
    ] = None,
    undo: Annotated[bool, Option("--undo", help="xmp: take back what fewtag wrote.")] = False,
    application: Annotated[
        Literal["digikam", "darktable", "immich", "lightroom"],
        Option(help="xmp: name new sidecars as this program does."),
    ] = "digikam",
    include: Annotated[
        list[str] | None,
        Option(
            metavar="TAG",
            help="xmp: write this tag although validation shows no skill. Repeatable.",
        ),
    ] = None,
    embed: Annotated[
        bool,
        Option(
            "--embed/--no-embed",
            help="xmp: write into JPEG, TIFF, PNG, HEIC and DNG files, with exiftool.",
        ),
    ] = False,
    under: Annotated[
        str | None,
        Option(metavar="KEYWORD", help="xmp: file guesses beneath this."),
    ] = None,
    exclude_tags: Annotated[
        list[str] | None,
        Option(
            "--exclude-tag",
            metavar="TAG",
            help="xmp: leave out this tag and those below it. Repeatable.",
        ),
    ] = None,
    state: flags.State = None,
) -> None:
    """Write the tags for other programs, with people's answers told apart from predictions."""
    if given_by(context, "gap") == "flag" and format not in ("events", "camtrap-dp"):
        raise InputError("--gap goes with --format events or camtrap-dp")
    if format != "xmp":
        if undo or any(given_by(context, name) == "flag" for name in KEYWORD_OPTIONS[1:]):
            raise InputError(
                "--undo, --include, --embed, --under and --exclude-tag go with --format xmp"
            )
        output = output or Path(DEFAULT_FILES[format])
        with opened(folder, state) as collection:
            result = collection.export(format, output, dry_run=dry_run, bom=bom, gap=gap)
        list_problems("Left out", result.left_out, shown=len(result.left_out))
        verb = "Would write" if dry_run else "Wrote"
        say(f"{verb} the tags of {count(result.items, 'item')} to {output}.", "bold")
        return
    with opened(folder, state) as collection:
        from fewtag.export.keywords import changes_by_tag
        from fewtag.export.results import Exported

        if undo:
            report = collection.undo_export(dry_run=dry_run, embed=embed)
            result = Exported(0, report, by_tag=changes_by_tag(report))
        else:
            result = collection.export(
                format,
                output if given_by(context, "output") == "flag" else None,
                dry_run=dry_run,
                application=application,
                include=include or (),
                embed=embed,
                under=under,
                exclude_tags=exclude_tags or (),
            )
    assert result.sidecars
    if dry_run:
        _show_plan(result.by_tag, result.sidecars)
    show_withheld(result)
    if application == "lightroom" and not (embed or undo):
        say("Lightroom reads sidecars for RAW files only. For the others, add --embed.", "yellow")
    show_changes(result.sidecars, dry_run=dry_run)
    if result.sidecars.failed and not dry_run:
        raise FewtagError(f"{count(result.sidecars.failed, 'file')} could not be written")


def show_withheld(result: "Exported") -> None:
    no_skill = [tag for tag in result.withheld if tag not in result.unproven]
    for tags, reason in (
        (no_skill, "validation shows no skill"),
        (result.unproven, "too few of their examples rank well above chance"),
    ):
        if tags:
            names = (
                ", ".join(tags) if len(tags) <= 50 else f"{first_few(tags)} {len(tags):,} in all"
            )
            say(f"Not guessed, since {reason} (--include TAG overrides): {names}", "yellow")


def show_changes(report: "SidecarReport", *, dry_run: bool = False) -> None:
    list_problems("Left alone", report.problems, shown=len(report.problems))
    list_problems("Not taken back", report.remaining, shown=len(report.remaining))
    images = sum(not change.sidecar.lower().endswith(".xmp") for change in report.changes)
    sidecars = len(report.changes) - images
    files = [count(images, "image")] if images else []
    files += [count(sidecars, "sidecar")] if sidecars or not images else []
    added_count = sum(len(change.added) for change in report.changes)
    removed_count = sum(len(change.removed) for change in report.changes)
    say(
        f"{'Would change' if dry_run else 'Changed'} {' and '.join(files)}: "
        f"{count(added_count, 'keyword')} added, {removed_count:,} withdrawn. "
        f"{report.unchanged:,} needed no change.",
        "bold",
    )
    if report.declined:
        say(f"{count(report.declined, 'keyword')} that somebody had removed stayed removed.")


def _show_plan(by_tag: Sequence["TagChange"], report: "SidecarReport") -> None:
    """The table for a person on stderr, then a line for each file on stdout."""
    if by_tag:
        width = max(len("Tag"), *(len(change.tag) for change in by_tag))
        say(f"{'Tag':<{width}}    Added  Withdrawn  Estimated precision", "bold")
        for tag, added, withdrawn, precision, is_lower_bound in by_tag:
            estimate = "unknown" if precision is None else f"{precision:.0%}"
            estimate = f"at least {estimate}" if is_lower_bound else estimate
            say(f"{tag:<{width}}  {added:>7,}  {withdrawn:>9,}  {estimate}")
        say()
    for path, gained, lost in report.changes:
        changes = [*(f"+{tag}" for tag in gained), *(f"-{tag}" for tag in lost)]
        echo(printable(f"{path}: {', '.join(changes) or _ONLY_RECORD}"))
