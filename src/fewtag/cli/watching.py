"""What `tag --watch` shows."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Context, echo

from fewtag.cli.config import CONFIG_NAME, read_config
from fewtag.cli.exporting import DEFAULT_FILES, KEYWORD_OPTIONS, show_changes, show_withheld
from fewtag.cli.summary import outcome_json, show_outcome
from fewtag.cli.terminal import count, list_problems, say
from fewtag.core.errors import InputError

if TYPE_CHECKING:
    from fewtag.collection import Collection
    from fewtag.pipeline.run.request import Request
    from fewtag.watch.follower import StandingExport


def watch_folder(
    context: Context, collection: "Collection", request: "Request", *, as_json: bool
) -> None:
    """Until Ctrl-C. With `as_json`, each update is one line on stdout."""
    from fewtag.watch.follower import follow_folder

    export = _standing_export(context, collection.folder)
    try:
        for update in follow_folder(collection, request, export):
            tagged = {item.path: [tag.name for tag in item.tags] for item in update.tagged}
            if update.outcome:
                if request.report:
                    from fewtag.report.page import write_report

                    write_report(collection, update.outcome, request.report)
                show_outcome(update.outcome, request.outputs)
            list_problems("To check", update.skipped)
            for path, names in tagged.items():
                say(f"{path}: {', '.join(names) or 'no tag'}")
            if export and (exported := update.exported):
                show_withheld(exported)
                if exported.sidecars:
                    show_changes(exported.sidecars, dry_run=export.dry_run)
                elif not export.dry_run:
                    say(f"Wrote the tags of {count(exported.items, 'item')} to {export.output}.")
            if as_json:
                echo(
                    json.dumps(outcome_json(update.outcome) if update.outcome else {"new": tagged})
                )
    except KeyboardInterrupt:
        say("Stopped watching.")


def _standing_export(context: Context, folder: Path) -> "StandingExport | None":
    from fewtag.export.keywords import KeywordOptions
    from fewtag.export.registry import XMP
    from fewtag.watch.follower import StandingExport

    if not (table := read_config(context, folder).get("export")):
        return None
    for_keywords = {name: table[name] for name in KEYWORD_OPTIONS if name in table}
    if (format := table.get("format", XMP if for_keywords else None)) is None:
        raise InputError(f'{CONFIG_NAME}: [export] needs a format, as in format = "xmp"')
    dry_run = table.get("dry_run", False)
    if format == XMP:
        return StandingExport(format, None, KeywordOptions(**for_keywords), dry_run)
    output = Path(table.get("output", DEFAULT_FILES[format]))
    return StandingExport(format, output, KeywordOptions(), dry_run, table.get("gap"))
