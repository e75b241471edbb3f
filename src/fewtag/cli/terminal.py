"""Messages and progress bars on stderr, and JSON on stdout."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from rich import progress as bars
from rich.console import Console
from rich.text import Text

from fewtag.core.errors import FewtagError
from fewtag.core.progress import Progress
from fewtag.core.records import Problem
from fewtag.core.wording import by_reason
from fewtag.project.options import as_flags

SHOWN = 8
_MOST_PATHS, _MOST_REPEATS = 20, 2
_PLAIN_SECONDS = 30
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

console = Console(stderr=True, soft_wrap=True)


def use_utf8_if_redirected() -> None:
    """Windows gives a file or a pipe its local code page, which cannot spell most names."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def printable(text: str) -> str:
    """Users' names can hold line breaks and terminal codes, which must stay text."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str = "", style: str = "") -> None:
    console.print(Text(printable(message), style))


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def command_line(command: str, folder: Path, **options: object) -> str:
    """A command to paste into a shell, without the options that are None."""
    place = f"./{folder}" if str(folder).startswith("-") else str(folder)
    return shell_text(["fewtag", command, place, *as_flags(options)])


def shell_text(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def first_few(words: Sequence[str]) -> str:
    return ", ".join([*words[:SHOWN], *(["..."] if len(words) > SHOWN else [])])


def list_problems(
    title: str, problems: Sequence[Problem], rest: str = "", shown: int = SHOWN
) -> None:
    """Each reason once, with its files. `rest` tells where to find those that are not `shown`."""
    if not problems:
        return
    say(f"{title} ({len(problems):,}):", style="yellow")
    reasons, most = list(by_reason(problems).items()), min(shown, _MOST_PATHS)
    for reason, paths in reasons[:shown]:
        if len(paths) <= _MOST_REPEATS:
            for path in paths:
                say(f"  {path}: {reason}")
        else:
            more = f" and {len(paths) - most:,} more{rest}" if len(paths) > most else ""
            say(f"  {reason} ({len(paths):,}):")
            say(f"    {', '.join(paths[:most])}{more}")
    if others := sum(len(paths) for _, paths in reasons[shown:]):
        say(f"  and {others:,} more{rest}")


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        return Text(f"{task.speed:,.1f}/s" if task.speed else "", "progress.data.speed")


class _Bars(Progress):
    """A live bar in a terminal; in a log, a line now and then."""

    def __init__(self, display: bars.Progress) -> None:
        self._display = display
        self._logged_at = 0.0

    def note(self, message: str) -> None:
        say(message)

    def start(self, task: str, total: int) -> None:
        for earlier in self._display.task_ids:
            self._display.remove_task(earlier)
        self._display.add_task(task, total=total if total > 1 else None)
        self._logged_at = 0.0

    def advance(self, steps: int) -> None:
        for task in self._display.tasks:
            self._display.advance(task.id, steps)
            elapsed = task.elapsed or 0
            if (
                not console.is_terminal
                and task.speed
                and elapsed > self._logged_at + _PLAIN_SECONDS
            ):
                self._logged_at = elapsed
                left = bars.TimeRemainingColumn().render(task)
                done = f"{task.completed:,.0f} of {task.total:,.0f}"
                say(f"{task.description}: {done}, {task.speed:,.1f}/s, {left} left")


@contextmanager
def showing_progress() -> Iterator[Progress]:
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn("{task.completed:,.0f}/{task.total:,.0f}", markup=False),
        _Rate(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    try:
        with display:
            yield _Bars(display)
    except KeyboardInterrupt as interrupt:
        outlook = str(interrupt) or "run it again to go on from here"
        raise FewtagError(f"interrupted; {outlook}") from None
