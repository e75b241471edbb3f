"""`review`."""

import threading
import webbrowser

import typer

from fewtag.cli.commands import Call, Folder
from fewtag.cli.terminal import list_problems, say


def review(call: Call, folder: Folder) -> None:
    """Label, correct and download the tags on a page in your browser."""
    from fewtag.formats.read.sources.tag_lists import read_tags
    from fewtag.pipeline.run.program_input import set_regions
    from fewtag.review.live.session import Session
    from fewtag.review.web.server import listen, serve

    request = call.request

    def announce(url: str) -> None:
        typer.echo(url)
        say("The page is at that address. Answers are saved as you go; Ctrl-C stops it.")
        if not request.no_browser:
            # Opening some browsers does not return until they close.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    vocabulary = read_tags(request.tags, encoding=request.encoding) if request.tags else []
    with listen(request.port) as listener, call.opened() as collection:
        if request.regions:
            unused = set_regions(collection.pipeline, request.regions, encoding=request.encoding)
            list_problems("Regions not used", unused)
        with Session(collection) as session:
            collection.workspace.vocabulary.add(vocabulary, declared=True)
            serve(session, listener, announce)
