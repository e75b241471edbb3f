"""`predict`: a saved model on single files."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, echo

from fewtag.cli.commands import Call
from fewtag.cli.terminal import count, list_problems, print_json, printable, showing_progress
from fewtag.core.errors import InputError


def predict(
    call: Call,
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from tag --save-model.")],
    files: Annotated[list[str], Argument(metavar="FILE...", help="Images or clips.")],
) -> None:
    """Print the tags that a saved model gives to some files. It needs no folder or state."""
    request, weights = call.request, call.choices.get("model_folder")
    for folder in filter(Path.is_dir, map(Path, files)):
        raise InputError(f"{folder} is a folder: name its files, or run fewtag tag with --model")
    with showing_progress() as progress:
        from fewtag.formats.write.outputs import tag_lines
        from fewtag.standalone.tagger import load_model
        from fewtag.store.outputs import share_table

        tagger = load_model(
            model, device=request.device, model_folder=weights, jobs=request.jobs, progress=progress
        )
        paths, probabilities, skipped = tagger.score_files(files)
    given = tagger.given(probabilities)
    if request.json:
        images = [
            {
                "path": path,
                "tags": [{"name": tag.name, "confidence": tag.confidence} for tag in tags],
                "probabilities": dict(zip(tagger.tags, row.tolist(), strict=True)),
            }
            for path, tags, row in zip(paths, given, probabilities, strict=True)
        ]
        print_json({"images": images, "skipped": [problem._asdict() for problem in skipped]})
    else:
        names = ([tag.name for tag in tags] for tags in given)
        lines = list(tag_lines(zip(paths, names, strict=True)))
        # If the table comes back as labels, its rows are then known to be guesses.
        share_table(Path.cwd(), "\n".join(lines).encode(errors="backslashreplace"))
        for line in lines:
            # As bytes, since a table is UTF-8 whatever the locale.
            text = printable(line) if sys.stdout.isatty() else line
            echo(text.encode(errors="backslashreplace"))
    if len(skipped) == 1:
        raise InputError("{}: {}".format(*skipped[0]))
    if skipped:
        list_problems("Not read", skipped, "; --json lists them all")
        raise InputError(f"{count(len(skipped), 'file')} could not be read")
