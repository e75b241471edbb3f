"""`tag` and `demo`."""

import functools
from pathlib import Path
from typing import Annotated

from typer import Argument

from fewtag.cli.commands import Call, Folder
from fewtag.cli.summary import outcome_json, show_holding, show_outcome
from fewtag.cli.terminal import command_line, print_json, say
from fewtag.cli.watching import watch_folder
from fewtag.core.errors import InputError


def tag(call: Call, folder: Folder) -> None:
    """Tag every image in a folder, from labels, tag names or both."""
    request, write = call.request, None
    with call.opened() as collection:
        from fewtag.pipeline.run.tag_folder import tag_folder
        from fewtag.pipeline.run.trials import needs_copy

        if request.report:
            from fewtag.report.page import write_report

            write = functools.partial(write_report, path=request.report)
        if request.watch:
            if request.limit or needs_copy(collection.workspace, request):
                raise InputError(
                    "a trial cannot go on watching: leave out --limit, and give --model only "
                    "with --keep-learning"
                )
            watch_folder(collection.pipeline, request, write)
            return
        outcome = tag_folder(collection.pipeline, request, write)
    show_outcome(outcome, request.outputs)
    if request.save_model and not outcome.given:
        say(f"Wrote {request.save_model}, which tags as unusual what is unlike these examples.")
    if outcome.only_normal and not outcome.drift:
        line = command_line("unusual", folder, state=request.state)
        say(f"To find the images that are unlike these examples: {line}")
    held = "exclude", "min_precision", "min_recall", "names"
    show_holding(vars(collection.workspace.options), held)
    if request.json:
        print_json(outcome_json(outcome))


def demo(
    call: Call,
    place: Annotated[Path, Argument(metavar="DIR", help="Where to put it.")] = Path("fewtag-demo"),
) -> None:
    """Make a small collection of real photographs, tag it from a few labels, and score that."""
    from fewtag.cli.demo_photos import make_demo, with_measured_quality
    from fewtag.pipeline.run.tag_folder import tag_folder
    from fewtag.report.page import write_report

    make_demo(place)
    photos, labels, truth = place / "photos", place / "labels.csv", place / "truth.csv"
    report, state = place / "report.html", call.request.state
    say(f"Made {photos}, and labelled a quarter of it in {labels}. Now running:")
    used = {"labels": [labels], "encoder": "dinov2", "output": place / "tags.csv", "report": report}
    say(f"  {command_line('tag', photos, **used, state=state)}", "bold")
    say(f"  {command_line('evaluate', photos, truth=truth, state=state)}", "bold")
    run = Call("tag", {**used, "state": state}, photos)
    with run.opened() as collection:
        outcome = tag_folder(collection.pipeline, run.request)
        outcome = with_measured_quality(outcome, collection.evaluate(truth))
        write_report(collection.pipeline, outcome, report)
    show_outcome(outcome, run.request.outputs)
    if call.request.json:
        print_json(outcome_json(outcome))
    say(f"To look at the tags and correct them: {command_line('review', photos, state=state)}")
    say(f"To see the report, open {report.resolve().as_uri()}")
