"""`predict`: a saved model on single files."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from fewtag.cli import flags
from fewtag.cli.terminal import count, list_problems, print_json, printable, showing_progress
from fewtag.core.errors import InputError


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from tag --save-model.")],
    files: Annotated[list[str], Argument(metavar="FILE...", help="Images or clips.")],
    as_json: flags.Json = False,
    model_folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="The encoder's files, in place of the hub's."),
    ] = None,
    jobs: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Threads.", show_default="one a core"),
    ] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda", "mps"],
        Option(help="A GPU needs the torch extra."),
    ] = "auto",
) -> None:
    """Print the tags that a saved model gives to some files. Nothing is written."""
    for folder in filter(Path.is_dir, map(Path, files)):
        raise InputError(f"{folder} is a folder: name its files, or run fewtag tag with --model")
    with showing_progress() as progress:
        from fewtag.formats.write.outputs import tag_lines
        from fewtag.standalone.tagger import load_model

        tagger = load_model(
            model, device=device, model_folder=model_folder, jobs=jobs, progress=progress
        )
        paths, probabilities, skipped = tagger.score_files(files)
    given = tagger.given(probabilities)
    if as_json:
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
        for line in tag_lines(zip(paths, ([x.name for x in tags] for tags in given), strict=True)):
            # As bytes, since a table is UTF-8 whatever the locale.
            text = printable(line) if sys.stdout.isatty() else line
            echo(text.encode(errors="backslashreplace"))
    if len(skipped) == 1:
        raise InputError("{}: {}".format(*skipped[0]))
    if skipped:
        list_problems("Not read", skipped, "; --json lists them all")
        raise InputError(f"{count(len(skipped), 'file')} could not be read")
