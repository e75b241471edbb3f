"""Commands that look at a collection: `status`, `evaluate` and `search`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from fewtag.cli import flags
from fewtag.cli.evaluation import evaluation_json, show_evaluation, show_remarks
from fewtag.cli.flags import opened
from fewtag.cli.summary import estimate_json, show_estimate, show_labelled, show_line
from fewtag.cli.terminal import count, first_few, list_problems, print_json, printable, say


def status(folder: flags.Folder, state: flags.State = None, as_json: flags.Json = False) -> None:
    """Show what is known about a folder, as of its last scan."""
    with opened(folder, state) as collection:
        found = collection.status()
    if as_json:
        counts = ("state", "encoder", "method", "images", "encoded", "missing", "labelled")
        print_json(
            {
                **{name: getattr(found, name) for name in counts},
                "tags": len(found.tags),
                "estimate": estimate_json(found.estimate, found.basis),
                "sources": [source._asdict() for source in found.sources],
                "skipped": [problem._asdict() for problem in found.skipped],
                "vocabulary": found.tags,
            }
        )
    elif not (found.images or found.missing or found.skipped):
        say(f"Nothing is known about {folder} yet: run fewtag tag or fewtag review.")
    else:
        say(f"{folder}: {count(found.images, 'image')}, {count(len(found.tags), 'tag')}", "bold")
        show_line("State", found.state)
        show_line("Encoded", f"{found.encoded:,}, with {found.encoder}")
        if found.missing:
            show_line("Missing", f"{found.missing:,}, whose answers are kept")
        show_labelled(found.labelled, found.sources)
        show_line("Tags", first_few(found.tags) or "none")
        show_line("Method", found.method)
        show_estimate(found.estimate, found.basis)
        list_problems("Skipped", found.skipped, "; --json lists them all")


def evaluate(
    folder: flags.Folder,
    truth: Annotated[Path, Option(metavar="FILE", help="Labels to score against, in any form.")],
    tag: Annotated[
        list[str] | None,
        Option("--tag", metavar="TAG", help="Score only this tag. May be repeated."),
    ] = None,
    by_folder: Annotated[bool, Option("--by-folder", help="Score each folder too.")] = False,
    encoding: flags.Encoding = None,
    separator: flags.Separator = None,
    columns: flags.Columns = None,
    state: flags.State = None,
    as_json: flags.Json = False,
) -> None:
    """Score the model against labels that it has not learned from."""
    with opened(folder, state) as collection:
        result = collection.evaluate(
            truth,
            encoding=encoding,
            separator=separator,
            columns=columns,
            tags=tag or (),
            by_folder=by_folder,
        )
    show_remarks(result)
    if as_json:
        print_json(evaluation_json(result))
    else:
        show_evaluation(result)


def search(
    folder: flags.Folder,
    text: Annotated[str | None, Argument(metavar="TEXT", help="What to look for.")] = None,
    like: Annotated[
        Path | None, Option(metavar="IMAGE", help="An example, inside FOLDER or not.")
    ] = None,
    n: Annotated[int, Option("-n", metavar="N", min=1, help="How many to list.")] = 20,
    encoder: flags.Encoder = None,
    state: flags.State = None,
    as_json: flags.Json = False,
) -> None:
    """List the images that best fit a text or an example, best first."""
    # Searching with another encoder must not change how the folder is tagged.
    with opened(folder, state, encoder=encoder, remember=False) as collection:
        matches = collection.search(text, like=like, n=n)
    if as_json:
        print_json({"matches": [match._asdict() for match in matches]})
        return
    for path, box, _ in matches:
        echo(printable(path) + ("\t" + ",".join(map(str, box)) if box else ""))
