"""The table of commands, and how failures end."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

import fewtag
from fewtag.cli import (
    discovering,
    exporting,
    inspecting,
    labelling,
    predicting,
    reviewing,
    tagging,
    unusual,
)
from fewtag.cli.commands import add_command
from fewtag.cli.terminal import say, use_utf8_if_redirected
from fewtag.core.errors import FewtagError, InputError

# Plain help, since at 80 columns the tables of the rich one cut off the names of options.
app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    rich_markup_mode=None,
)
for command, example in (
    (tagging.tag, "fewtag tag photos --labels labels.csv --report report.html"),
    (discovering.discover, "fewtag discover photos --report clusters.html"),
    (labelling.suggest, "fewtag suggest photos -n 20 -o next.csv"),
    (reviewing.review, "fewtag review photos --tags tags.txt"),
    (exporting.export, "fewtag export photos --format xmp --exclude-tag People --dry-run"),
    (labelling.labels, "fewtag labels photos -o backup.csv"),
    (predicting.predict, "fewtag predict photos.model new.jpg"),
    (inspecting.evaluate, "fewtag evaluate photos --truth truth.csv --by-folder"),
    (inspecting.search, 'fewtag search photos "a dog on a beach" -n 5'),
    (unusual.unusual, "fewtag unusual parts -n 100 -o look-at.csv"),
    (inspecting.status, "fewtag status photos"),
    (tagging.demo, "fewtag demo"),
):
    add_command(app, command, example)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"fewtag {fewtag.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Tag a whole image collection, in your own vocabulary, from a few labelled images."""


def main() -> None:
    use_utf8_if_redirected()
    # The cycle collector would walk all the libraries' objects many times, and again at the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # After each product, OpenBLAS's idle threads would spin for 2**28 cycles, on cores in use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    try:
        # On Windows, Typer would replace a glob for --exclude with the files that it matches.
        app(prog_name="fewtag", windows_expand_args=False)
    except FewtagError as error:
        say(f"fewtag: {error}", style="red")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"fewtag: {where}{error.strerror or error}", style="red")
        sys.exit(1)
