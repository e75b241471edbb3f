"""What `tag --watch` shows."""

import json
from typing import TYPE_CHECKING

from typer import echo

from fewtag.cli.exporting import show_changes, show_withheld
from fewtag.cli.summary import outcome_json, show_outcome
from fewtag.cli.terminal import list_problems, say
from fewtag.core.wording import counted
from fewtag.project.options import Request

if TYPE_CHECKING:
    from fewtag.pipeline.run.stages import Pipeline
    from fewtag.pipeline.run.tag_folder import ReportWriter


def watch_folder(
    pipeline: "Pipeline", request: Request, write_report: "ReportWriter | None"
) -> None:
    """Until Ctrl-C. With `--json`, each update is one line on stdout."""
    from fewtag.watch.follower import follow_folder

    try:
        for update in follow_folder(pipeline, request, write_report):
            tagged = {item.path: [tag.name for tag in item.tags] for item in update.tagged}
            if update.outcome:
                show_outcome(update.outcome, request.outputs)
            list_problems("To check", update.skipped)
            for path, names in tagged.items():
                say(f"{path}: {', '.join(names) or 'no tag'}")
            if (export := update.export) and (exported := update.exported):
                show_withheld(exported)
                if exported.sidecars:
                    show_changes(exported.sidecars, dry_run=export.dry_run)
                elif not export.dry_run:
                    say(f"Wrote the tags of {counted(exported.items, 'item')} to {export.output}.")
            if request.json:
                echo(
                    json.dumps(outcome_json(update.outcome) if update.outcome else {"new": tagged})
                )
    except KeyboardInterrupt:
        say("Stopped watching.")
