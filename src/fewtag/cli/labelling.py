"""Commands about people's answers: `suggest` and `labels`."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewtag.cli.commands import Call, Folder
from fewtag.cli.terminal import command_line, say
from fewtag.core.errors import InputError
from fewtag.core.wording import counted

if TYPE_CHECKING:
    from fewtag.project.workspace import Workspace


def suggest(call: Call, folder: Folder) -> None:
    """Choose the images whose labels would teach most."""
    request, output = call.request, call.request.output
    assert output and request.n
    how = {"tags": request.tags, "encoding": request.encoding}
    with call.opened() as collection:
        picks = collection.export_suggestions(output, request.n, random=request.random, **how)  # type: ignore[arg-type]
        how |= _keeping_the_model(collection.workspace)
    if not picks:
        say(f"Every image is labelled, or a copy of one that is; {output} is empty.")
        return
    drawn = sum(pick.random for pick in picks)
    say(f"Wrote {counted(len(picks), 'image')} to {output}, {drawn:,} drawn at random.", "bold")
    say("Fill in each one's tags, joined by ';', or (none). Then run:")
    say(f"  {command_line('tag', folder, labels=[output], **how, state=request.state)}")


def _keeping_the_model(workspace: "Workspace") -> dict[str, Any]:
    """The options without which new labels would displace a saved model."""
    from fewtag.pipeline.kept_model import model_path
    from fewtag.pipeline.run.saved_models import can_learn_on

    if not workspace.options.fixed_model:
        return {}
    file = Path(workspace.options.model_file or model_path(workspace))
    if can_learn_on(workspace):
        return {"model": file if file.is_file() else None, "keep_learning": True}
    return {"model": file if file.is_file() else model_path(workspace), "tags": None}


def labels(call: Call, folder: Folder) -> None:
    """Write every answer that people have given, in a form that --labels reads back."""
    request, output = call.request, call.request.output
    if request.n and not request.suspect:
        raise InputError("-n goes with --suspect")
    with call.opened() as collection:
        from fewtag.pipeline.destinations import check_destinations

        check_destinations(collection.workspace, request.outputs)
        if request.forget:
            say(f"Withdrew the answers from {collection.forget(request.forget)}.")
            if not (output or request.suspect):
                return
        with _or_stdout(output) as path:
            collection.export_labels(path, suspects=request.suspect, n=request.n, **call.choices)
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
