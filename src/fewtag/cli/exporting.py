"""`export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from typer import echo

from fewtag.cli.commands import Call, Folder
from fewtag.cli.summary import show_holding
from fewtag.cli.terminal import first_few, list_problems, printable, say
from fewtag.core.errors import FewtagError, InputError
from fewtag.core.wording import counted
from fewtag.export.registry import FORMATS, XMP, find_format, refuse_foreign_options
from fewtag.project.options import LOADED

if TYPE_CHECKING:
    from fewtag.export.results import Exported, TagChange
    from fewtag.formats.xmp.changes import SidecarReport

_ONLY_RECORD = "the same keywords, with their fields or fewtag's record brought up to date"


def export(call: Call, folder: Folder) -> None:
    """Write the tags for other programs, with people's answers told apart from predictions."""
    request, dry_run = call.request, call.request.dry_run
    if request.format is None:
        raise InputError(f"name a --format: {', '.join(FORMATS)}")
    format = find_format(request.format)
    refuse_foreign_options(format.name, [name for name, value in call.choices.items() if value])
    if request.undo and format.name != XMP:
        raise InputError(f"--undo goes with --format {XMP}")
    if loaded := [name for name in request.clear if name.removeprefix("--") in LOADED]:
        raise InputError(f"--clear {loaded[0]} goes with fewtag tag")
    output: Path | None
    if format.default_output:
        output = request.output or Path(format.default_output)
    else:
        # The output in fewtag.toml is for another format.
        output = request.output if "output" in call.flags else None
    with call.opened(remember=not dry_run, choose=False) as collection:
        from fewtag.export.keywords import changes_by_tag
        from fewtag.export.remembered_options import export_options
        from fewtag.export.results import Exported

        options = export_options(collection.workspace, call.choices)
        if request.undo:
            named = collection.workspace.settings.preview(call.choices, "export")
            report = collection.undo_export(dry_run=dry_run, embed=named.get("embed", False))
            result = Exported(0, report, by_tag=changes_by_tag(report))
        else:
            result = collection.export(format.name, output, dry_run=dry_run, **call.choices)
    if result.sidecars and dry_run:
        _show_plan(result.by_tag, result.sidecars)
    show_withheld(result)
    list_problems("Left out", result.left_out, shown=len(result.left_out))
    if not request.undo:
        show_holding(options, dict.fromkeys(["exclude_tags", *format.options]))
    if dry_run and call.choices:
        say("A dry run remembers no option: give the same ones for the export itself.")
    if not result.sidecars:
        verb = "Would write" if dry_run else "Wrote"
        what = "counts" if format.name == "counts" else "tags"
        say(f"{verb} the {what} of {counted(result.items, 'item')} to {output}.", "bold")
        return
    if options["application"] == "lightroom" and not (options["embed"] or request.undo):
        say("Lightroom reads sidecars for RAW files only. For the others, add --embed.", "yellow")
    show_changes(result.sidecars, dry_run=dry_run)
    if result.sidecars.failed and not dry_run:
        raise FewtagError(f"{counted(result.sidecars.failed, 'file')} could not be written")


def show_withheld(result: "Exported") -> None:
    by_reason: dict[str, list[str]] = {}
    for tag in result.withheld:
        by_reason.setdefault(result.reasons[tag], []).append(tag)
    for reason, tags in by_reason.items():
        names = ", ".join(tags) if len(tags) <= 50 else f"{first_few(tags)} {len(tags):,} in all"
        say(f"Not guessed, since {reason} (--include TAG overrides): {names}", "yellow")


def show_changes(report: "SidecarReport", *, dry_run: bool = False) -> None:
    list_problems("Left alone", report.problems, shown=len(report.problems))
    list_problems("Not taken back", report.remaining, shown=len(report.remaining))
    images = sum(not change.sidecar.lower().endswith(".xmp") for change in report.changes)
    sidecars = len(report.changes) - images
    files = [counted(images, "image")] if images else []
    files += [counted(sidecars, "sidecar")] if sidecars or not images else []
    added_count = sum(len(change.added) for change in report.changes)
    removed_count = sum(len(change.removed) for change in report.changes)
    say(
        f"{'Would change' if dry_run else 'Changed'} {' and '.join(files)}: "
        f"{counted(added_count, 'keyword')} added, {removed_count:,} withdrawn. "
        f"{report.unchanged:,} needed no change.",
        "bold",
    )
    if report.declined:
        say(f"{counted(report.declined, 'keyword')} that somebody had removed stayed removed.")


def _show_plan(by_tag: Sequence["TagChange"], report: "SidecarReport") -> None:
    """The table for a person on stderr, then a line for each file on stdout."""
    if by_tag:
        width = max(len("Tag"), *(len(change.tag) for change in by_tag))
        say(f"{'Tag':<{width}}    Added  Withdrawn  Precision", "bold")
        for tag, added, withdrawn, _, precision in by_tag:
            say(f"{tag:<{width}}  {added:>7,}  {withdrawn:>9,}  {precision}")
        say()
    for path, gained, lost in report.changes:
        changes = [*(f"+{tag}" for tag in gained), *(f"-{tag}" for tag in lost)]
        echo(printable(f"{path}: {', '.join(changes) or _ONLY_RECORD}"))
