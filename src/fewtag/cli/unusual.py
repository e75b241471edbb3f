"""`unusual`, and what other commands say about images that a model does not know."""

from typing import TYPE_CHECKING

from fewtag.cli.commands import Call, Folder
from fewtag.cli.terminal import SHOWN, command_line, count, print_json, say

if TYPE_CHECKING:
    from fewtag.pipeline.drift import Drift

_COMPARED_WITH = {
    "collection": "the rest of the collection, as nothing is labelled",
    "examples": "the {}, taken as normal",
    "classes": "the {}",
}


def unusual(call: Call, folder: Folder) -> None:
    """Rank the images by how unlike the labelled ones they are: outliers, defects or new kinds."""
    request = call.request
    with call.opened() as collection:
        from fewtag.pipeline.run.unusual import find_unusual

        basis, labelled, images = find_unusual(collection.pipeline, request.n, request.output)
    if request.json:
        print_json({"basis": basis, "labelled": labelled, "images": [x._asdict() for x in images]})
    if not images:
        say(f"Every image is labelled; {request.output} is empty.")
        return
    others = _COMPARED_WITH[basis].format(count(labelled, "labelled image"))
    say(f"Wrote {count(len(images), 'image')} to {request.output}, the most unusual first.", "bold")
    say(f"They were compared with {others}.")
    for image in images[:SHOWN]:
        say(f"  {image.score:5.1f}  {image.path}")
    say(f"To see them, open Unusual in: {command_line('review', folder, state=request.state)}")


def show_drift(drift: "Drift | None") -> None:
    if drift:
        say(str(drift), "yellow")
        say(f"  Least familiar: {', '.join(drift.examples)}")
