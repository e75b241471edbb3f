"""`predict`: a saved model on single files, or on each path that arrives on stdin."""

import json
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, echo

from fewtag.cli.commands import Call
from fewtag.cli.terminal import list_problems, print_json, printable, say, showing_progress
from fewtag.cli.unusual import show_drift
from fewtag.core.errors import InputError
from fewtag.core.records import UNSURE, GivenTag, Problem, TaggedItem
from fewtag.core.wording import counted

if TYPE_CHECKING:
    from fewtag.standalone.tagger import Scored, Tagger

_STDIN = "-"
_RECENT, _JUDGED_EVERY = 40, 10
"""On stdin, drift is judged on the latest images."""
_LINES_KEPT = 100_000


def predict(
    call: Call,
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from tag --save-model.")],
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE...",
            help="Images or clips. With - or none, paths are read from stdin, one a line, and each "
            "is answered at once.",
        ),
    ] = None,
) -> None:
    """Print the tags that a saved model gives to some files. It needs no folder or state."""
    request, weights = call.request, call.choices.get("model_folder")
    if not files and sys.stdin.isatty():
        raise InputError("name some files, or - to read their paths from stdin")
    files = files or [_STDIN]
    if _STDIN in files and len(files) > 1:
        raise InputError("name either files, or - to read their paths from stdin")
    for folder in filter(Path.is_dir, map(Path, files)):
        raise InputError(f"{folder} is a folder: name its files, or run fewtag tag with --model")
    with showing_progress() as progress:
        from fewtag.standalone.tagger import load_model

        tagger = load_model(
            model, device=request.device, model_folder=weights, jobs=request.jobs, progress=progress
        )
        if files == [_STDIN]:
            tagger.warm_up()
        else:
            watch = tagger.drift_watch()
            scored, skipped = tagger.score_files(files, watch, evidence=request.json)
    if files == [_STDIN]:
        _answer_each(tagger, as_json=request.json)
        return
    drift = watch.drift()
    if request.json:
        images, problems = [_record(tagger, x) for x in scored], [x._asdict() for x in skipped]
        print_json({"images": images, "skipped": problems, "drift": drift and vars(drift)})
    else:
        _print_table(each.item for each in scored)
    show_drift(drift)
    if len(skipped) == 1:
        raise InputError("{}: {}".format(*skipped[0]))
    if skipped:
        list_problems("Not read", skipped, "; --json lists them all")
        raise InputError(f"{counted(len(skipped), 'file')} could not be read")


def _answer_each(tagger: "Tagger", *, as_json: bool) -> None:
    """One line for each path, so that the caller never waits in vain. A bad file is unsure."""
    failures, watch, drift = 0, tagger.drift_watch(_RECENT), None

    def answers() -> Iterator["Scored | Problem"]:
        nonlocal failures, drift
        for number, line in enumerate(sys.stdin.buffer, 1):
            if path := line.decode("utf-8-sig", "surrogateescape").rstrip("\r\n"):
                scored, skipped = tagger.score_files([path], watch, evidence=as_json)
                for problem in skipped:
                    say("{}: {}".format(*problem), "yellow")
                    failures += 1
                if number % _JUDGED_EVERY == 0:
                    was_known, drift = drift, watch.drift()
                    show_drift(None if was_known else drift)
                yield scored[0] if scored else skipped[0]

    if as_json:
        for answer in answers():
            echo(json.dumps(_record(tagger, answer) | {"drift": drift and vars(drift)}))
    else:
        _print_table(_unread(x) if isinstance(x, Problem) else x.item for x in answers())
    show_drift(None if drift else watch.drift())
    if failures:
        raise InputError(f"{counted(failures, 'file')} could not be read")


def _unread(problem: Problem) -> TaggedItem:
    return TaggedItem(problem.path, None, (0, 0), (), (GivenTag(UNSURE, 0.0, False),))


def _record(tagger: "Tagger", answer: "Scored | Problem") -> dict[str, Any]:
    if isinstance(answer, Problem):
        return {"path": answer.path, "tags": [], "unsure": [UNSURE], "problem": answer.reason}
    item, probabilities, novelty = answer
    shown = "name", "confidence", "where", "when", "page"
    return {
        "path": item.path,
        "tags": [
            {key: x for key, x in tag._asdict().items() if key in shown and x is not None}
            for tag in item.tags
        ],
        "unsure": [tag.name for tag in item.unsure],
        "probabilities": dict(zip(tagger.tags, probabilities.tolist(), strict=True)),
        "novelty": novelty and round(novelty, 3),
    }


def _print_table(items: Iterable[TaggedItem]) -> None:
    from fewtag.formats.write.outputs import tag_lines
    from fewtag.store.outputs import share_table

    lines, printed = tag_lines(items), deque[str](maxlen=_LINES_KEPT)
    _print_line(header := next(lines))
    try:
        for line in lines:
            printed.append(line)
            _print_line(line)
    finally:
        # If the table comes back as labels, its rows are then known to be guesses.
        share_table(Path.cwd(), "\n".join([header, *printed]).encode(errors="backslashreplace"))


def _print_line(line: str) -> None:
    # As bytes, since a table is UTF-8 whatever the locale.
    echo((printable(line) if sys.stdout.isatty() else line).encode(errors="backslashreplace"))
