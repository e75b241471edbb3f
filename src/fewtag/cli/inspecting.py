"""Commands that look at a collection: `status`."""

from fewtag.cli import flags
from fewtag.cli.flags import opened
from fewtag.cli.summary import estimate_json, show_estimate, show_labelled, show_line
from fewtag.cli.terminal import SHOWN, count, list_problems, print_json, say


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
        more = ", ..." if len(found.tags) > SHOWN else ""
        show_line("Tags", ", ".join(found.tags[:SHOWN]) + more or "none")
        show_line("Method", found.method)
        show_estimate(found.estimate, found.basis)
        list_problems("Skipped", found.skipped, "; --json lists them all")
