"""Commands that look at a collection: `status`, `evaluate` and `search`."""

import shlex
from typing import Annotated

from typer import Argument, echo

from fewtag.cli.commands import Call, Folder
from fewtag.cli.evaluation import evaluation_json, show_evaluation, show_remarks
from fewtag.cli.quality import quality_json
from fewtag.cli.summary import (
    show_holding,
    show_labelled,
    show_line,
    show_promise,
    show_quality,
)
from fewtag.cli.terminal import first_few, list_problems, print_json, printable, say
from fewtag.core.errors import InputError
from fewtag.core.wording import counted
from fewtag.project.options import REMEMBERED, as_flags


def status(call: Call, folder: Folder) -> None:
    """Show what is known about a folder, as of its last scan, and the options that hold."""
    with call.opened() as collection:
        found, options = collection.status(), collection.workspace.options
    if call.request.json:
        counts = ("state", "encoder", "method", "images", "encoded", "missing", "labelled")
        print_json(
            {
                **{name: getattr(found, name) for name in counts},
                "tags": len(found.tags),
                **quality_json(found.quality, found.rounds),
                "promise": found.promise and vars(found.promise),
                "sources": [source._asdict() for source in found.sources],
                "read_with": found.read_with,
                "skipped": [problem._asdict() for problem in found.skipped],
                "vocabulary": found.tags,
                "groups": found.groups,
                "options": found.options,
            }
        )
    elif not (found.images or found.missing or found.skipped):
        say(f"Nothing is known about {folder} yet: run fewtag tag or fewtag review.")
    else:
        say(
            f"{folder}: {counted(found.images, 'image')}, {counted(len(found.tags), 'tag')}", "bold"
        )
        show_line("State", found.state)
        show_line("Encoded", f"{found.encoded:,}, with {found.encoder}")
        if (device := found.options["device"]) != "auto":
            show_line("Device", f"{device}, until --clear device")
        if found.missing:
            show_line("Missing", f"{found.missing:,}, whose answers are kept")
        show_labelled(found.labelled, found.sources)
        for source, kept in found.read_with.items():
            show_line("", f"{source} is read with {shlex.join(as_flags(kept))}")
        show_line("Tags", first_few(found.tags) or "none")
        if found.options["only-tags"]:
            show_line("", "and no others, until --all-tags")
        if found.groups:
            show_line("One of", "all tags" if "" in found.groups else first_few(list(found.groups)))
        if options.regions:
            show_line("Regions", "boxes are described, until --clear regions")
        show_line("Method", found.method)
        if options.earlier_model or options.fixed_model:
            use = "corrected by your labels" if options.earlier_model else "as it is"
            show_line("Model", f"{options.model_file or 'a saved one'}, {use}, until --clear model")
        show_holding(vars(options), [x for x in REMEMBERED if x not in ("encoder", "method")])
        show_promise(found.promise)
        if found.quality:
            show_quality(found.quality, found.rounds)
        else:
            show_line("Quality", found.basis)
        list_problems("Skipped", found.skipped, "; --json lists them all")


def evaluate(call: Call, folder: Folder) -> None:
    """Score the model against labels that it has not learned from."""
    request = call.request
    if request.truth is None:
        raise InputError("name the labels to score against, with --truth")
    with call.opened() as collection:
        result = collection.evaluate(
            request.truth,
            encoding=request.encoding,
            separator=request.separator,
            columns=request.columns,
            tags=request.scored_tags,
            by_folder=request.by_folder,
        )
    show_remarks(result)
    if request.json:
        print_json(evaluation_json(result))
    else:
        show_evaluation(result)


def search(
    call: Call,
    folder: Folder,
    text: Annotated[str | None, Argument(metavar="TEXT", help="What to look for.")] = None,
) -> None:
    """List the images that best fit a text or an example, best first."""
    request = call.request
    assert request.n
    # Searching with another encoder must not change how the folder is tagged.
    with call.opened(remember=False) as collection:
        matches = collection.search(text, like=request.like, n=request.n)
    if request.json:
        print_json({"matches": [match._asdict() for match in matches]})
        return
    for path, box, _ in matches:
        echo(printable(path) + ("\t" + ",".join(map(str, box)) if box else ""))
