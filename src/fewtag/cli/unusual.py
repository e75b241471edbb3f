"""`unusual`, and what other commands say about images that a model does not know."""

from typing import TYPE_CHECKING

from fewtag.cli.commands import Call, Folder
from fewtag.cli.reading import FilesRead
from fewtag.cli.terminal import SHOWN, command_line, print_json, say
from fewtag.core.wording import counted

if TYPE_CHECKING:
    from fewtag.pipeline.drift import Drift

_COMPARED_WITH = {
    "collection": "the rest of the collection, as nothing is labelled",
    "examples": "the {}, taken as normal",
    "classes": "the {}",
    "model": "the folder that the saved model came from",
}


def unusual(call: Call, folder: Folder) -> None:
    """Rank the images by how unlike the labelled ones they are: outliers, defects or new kinds."""
    request = call.request
    with call.opened() as collection:
        from fewtag.pipeline.destinations import check_destinations
        from fewtag.pipeline.run.unusual import find_unusual

        check_destinations(collection.workspace, request.outputs)
        read = FilesRead.of(collection.pipeline)
        basis, labelled, images = find_unusual(collection.pipeline, request.n, request.output)
    read.show()
    if request.json:
        listed = [image._asdict() for image in images]
        print_json({"basis": basis, "labelled": labelled, "images": listed, **read.as_json()})
    if not images:
        say(f"Every image is labelled; {request.output} is empty.")
        return
    others = _COMPARED_WITH[basis].format(counted(labelled, "labelled image"))
    say(
        f"Wrote {counted(len(images), 'image')} to {request.output}, the most unusual first.",
        "bold",
    )
    say(f"They were compared with {others}.")
    for image in images[:SHOWN]:
        say(f"  {image.score:5.1f}  {image.path}")
    say(f"To see them, open Unusual in: {command_line('review', folder, state=request.state)}")


def show_drift(drift: "Drift | None") -> None:
    if drift:
        say(str(drift), "yellow")
        say(f"  Least familiar: {', '.join(drift.examples)}")
