"""The arguments that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from fewtag.cli.config import take_defaults
from fewtag.cli.terminal import showing_progress

if TYPE_CHECKING:
    from fewtag.collection import Collection

Folder = Annotated[
    Path,
    Argument(
        metavar="FOLDER",
        help="The images, subfolders included. Its fewtag.toml holds standing options.",
        callback=take_defaults,
        is_eager=True,
    ),
]
State = Annotated[
    Path | None,
    Option(
        metavar="DIR", help="Where answers and the model are kept.", show_default="FOLDER/.fewtag"
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object on stdout.")]
Tags = Annotated[
    Path | None,
    Option(metavar="FILE", help="Tags, one a line, each with an optional description after a tab."),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="siglip2, siglip2-fast, dinov2, picsom, attributes, sift, sift-keypoints or hf:MODEL.",
        show_default="the last one used, or siglip2",
    ),
]
Detail = Annotated[
    Literal["whole", "patches", "tiles"] | None,
    Option(
        help="patches finds small things; tiles also encodes crops, at five times the cost.",
        show_default="the last one used, or patches",
    ),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="Of text files that are not UTF-8, UTF-16 or cp1252."),
]
Separator = Annotated[
    str | None, Option(metavar="TEXT", help="What parts the tags in a cell, if not ; or ,")
]
RegionConfidence = Annotated[
    float | None, Option(metavar="P", help="Leave out a detector's boxes below this confidence.")
]
Columns = Annotated[
    str | None,
    Option(
        metavar="ROLE=HEADING,...",
        help="The columns that serve as path, folder, tags (may repeat), answer, xmin, ymin, xmax "
        "and ymax.",
    ),
]
Bom = Annotated[
    bool, Option("--bom/--no-bom", help="Mark CSV files as UTF-8, so that Excel shows accents.")
]
Jobs = Annotated[
    int | None,
    Option(metavar="N", min=1, help="Worker processes.", show_default="one a core"),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda", "mps"],
    Option(help="Remembered. A GPU needs the torch extra."),
]


@contextmanager
def opened(folder: Path, state: Path | None, **options: Any) -> Iterator["Collection"]:
    """The collection, with its progress shown for as long as the block runs."""
    with showing_progress() as progress:
        from fewtag.collection import Collection

        with Collection(folder, state, progress=progress, **options) as collection:
            # The commands that take --device are there to encode; the others only if told to.
            is_asked = "device" in options or bool(options.get("encoder"))
            collection.workspace.may_encode_again = is_asked
            yield collection
