"""Commands about people's answers: `suggest` and `labels`."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from fewtag.cli import flags
from fewtag.cli.flags import opened
from fewtag.cli.terminal import command_line, count, say
from fewtag.core.errors import InputError


def suggest(
    folder: flags.Folder,
    n: Annotated[int, Option("-n", metavar="N", min=1, help="How many images.")] = 50,
    tags: flags.Tags = None,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The table to fill in.")
    ] = Path("next.csv"),
    random: Annotated[
        bool, Option("--random", help="Draw them all at random, to measure the quality.")
    ] = False,
    encoding: flags.Encoding = None,
    encoder: flags.Encoder = None,
    state: flags.State = None,
    device: flags.Device = "auto",
    jobs: flags.Jobs = None,
) -> None:
    """Choose the images whose labels would teach most."""
    with opened(folder, state, encoder=encoder, device=device, jobs=jobs) as collection:
        picks = collection.export_suggestions(
            output, n, random=random, tags=tags, encoding=encoding
        )
    if not picks:
        within = " within the last --limit" if collection.options.limit else ""
        say(f"Every image{within} is labelled, or a copy of one that is; {output} is empty.")
        return
    drawn = sum(pick.random for pick in picks)
    say(f"Wrote {count(len(picks), 'image')} to {output}; {drawn:,} are drawn at random.", "bold")
    say("Fill in each one's tags, joined by ';', or (none). Then run:")
    say(f"  {command_line('tag', folder, labels=output, tags=tags, state=state)}")


def labels(
    folder: flags.Folder,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Where to write.", show_default="stdout"),
    ] = None,
    suspect: Annotated[
        bool, Option("--suspect", help="Rank the answers by how likely they are wrong.")
    ] = False,
    n: Annotated[
        int | None, Option("-n", metavar="N", min=1, help="Only the first N of --suspect.")
    ] = None,
    forget: Annotated[
        str | None, Option(metavar="SOURCE", help="Withdraw the answers from this source.")
    ] = None,
    bom: flags.Bom = False,
    state: flags.State = None,
) -> None:
    """Write every answer that people have given, in a form that --labels reads back."""
    if n and not suspect:
        raise InputError("-n goes with --suspect")
    with opened(folder, state) as collection:
        if output:
            collection.check_outputs(output)
        if forget:
            say(f"Withdrew the answers from {collection.forget(forget)}.")
            if not (output or suspect):
                return
        with _or_stdout(output) as path:
            collection.export_labels(path, suspects=suspect, n=n, bom=bom)
    if output:
        say(f"Wrote {output}.")


@contextmanager
def _or_stdout(output: Path | None) -> Iterator[Path]:
    if output:
        yield output
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels.csv")
        yield path
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
