"""Progress bars for Jupyter. They are plain HTML, and so need no widget extension."""

import sys
import time
from datetime import timedelta
from html import escape
from typing import Any

from fewtag.core.progress import Progress

_SECONDS_BETWEEN_UPDATES = 0.2


def default_progress() -> Progress:
    """Bars in a notebook, and silence anywhere else."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return NotebookBars() if hasattr(shell, "kernel") else Progress()


class NotebookBars(Progress):
    """A task of many steps leaves its bar in the cell. One of a single step leaves nothing."""

    def __init__(self) -> None:
        self._handle: Any = None
        self._task, self._total, self._done = "", 0, 0
        self._started = self._drawn = 0.0

    def note(self, message: str) -> None:
        _display({"text/plain": message})

    def start(self, task: str, total: int) -> None:
        self._finish()
        self._task, self._total, self._done = task, total, 0
        self._started = self._drawn = time.monotonic()
        self._handle = _display(self._bar(), display_id=True)

    def advance(self, steps: int) -> None:
        self._done += steps
        if 0 < self._total <= self._done:
            self._finish()
        elif self._handle and (
            not self._total or time.monotonic() > self._drawn + _SECONDS_BETWEEN_UPDATES
        ):
            self._drawn = time.monotonic()
            self._handle.update(self._bar(), raw=True)

    def _finish(self) -> None:
        if self._handle:
            self._handle.update({"text/plain": ""} if self._total == 1 else self._bar(), raw=True)
        self._handle = None

    def _bar(self) -> dict[str, str]:
        done, total, bar, count = self._done, self._total, "<progress></progress>", ""
        if total > 1:
            bar = f'<progress value="{done}" max="{total}"></progress>'
            count = f"{done:,} of {total:,}"
        elif not total:
            bar, count = "", f"{done:,}"
        if 0 < done < total:
            left = (time.monotonic() - self._started) * (total - done) / done
            count += f", {timedelta(seconds=round(left))} left"
        return {
            "text/plain": f"{self._task} {count}",
            "text/html": f"<div>{escape(self._task)} {bar} {count}</div>",
        }


def _display(bundle: dict[str, str], **options: Any) -> Any:
    from IPython.display import display

    return display(bundle, raw=True, **options)
