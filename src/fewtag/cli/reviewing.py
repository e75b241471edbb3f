"""`review`."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from fewtag.cli import flags
from fewtag.cli.config import read_config
from fewtag.cli.flags import opened
from fewtag.cli.terminal import list_problems, say


def review(
    context: typer.Context,
    folder: flags.Folder,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="On loopback.", show_default="a free one"),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
    tags: flags.Tags = None,
    regions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Describe these boxes, not whole images.")
    ] = None,
    region_confidence: flags.RegionConfidence = None,
    encoding: flags.Encoding = None,
    encoder: flags.Encoder = None,
    detail: flags.Detail = None,
    state: flags.State = None,
    device: flags.Device = "auto",
    jobs: flags.Jobs = None,
) -> None:
    """Label, correct and download the tags on a page in your browser."""
    from fewtag.formats.read.vocabulary import read_tags
    from fewtag.review.live.session import Session
    from fewtag.review.web.server import listen, serve

    def announce(url: str) -> None:
        typer.echo(url)
        say("The page is at that address. Answers are saved as you go; Ctrl-C stops it.")
        if not no_browser:
            # Opening some browsers does not return until they close.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    vocabulary = read_tags(tags, encoding=encoding) if tags else []
    with (
        listen(port) as listener,
        opened(
            folder, state, encoder=encoder, detail=detail, device=device, jobs=jobs
        ) as collection,
    ):
        if regions:
            unused = collection.set_regions(regions, min_confidence=region_confidence)
            list_problems("Regions not used", unused)
        with Session(collection, read_config(context, folder).get("export")) as session:
            collection.workspace.vocabulary.add(vocabulary, declared=True)
            serve(session, listener, announce)
