"""What the background threads are doing, for a page to show."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fewtag.core.progress import Progress


class StoppedError(Exception):
    """Ends a thread's work at its next report of progress."""


@dataclass
class Task:
    name: str
    total: int
    done: int = 0
    seconds_left: float | None = None
    started: float = field(default_factory=time.monotonic)


class Activity(Progress):
    """Keeps the current task of each thread, by the thread's name. Notes are passed on."""

    def __init__(self, listener: Progress) -> None:
        self._listener = listener
        self.tasks: dict[str, Task] = {}
        self.begun = threading.Event()
        """Set once there is something to show, if only that a long task is under way."""
        self.stopping = threading.Event()
        self._local = threading.local()

    def note(self, message: str) -> None:
        if (kept := getattr(self._local, "notes", None)) is None:
            self._listener.note(message)
        else:
            kept.append(message)

    @contextmanager
    def keeping_notes(self) -> Iterator[list[str]]:
        """Collect the calling thread's notes for the page, in place of passing them on."""
        self._local.notes = []
        try:
            yield self._local.notes
        finally:
            self._local.notes = None
            self.finish()

    def start(self, task: str, total: int) -> None:
        self.check()
        self.tasks[threading.current_thread().name] = Task(task, total)
        self.begun.set()

    def advance(self, steps: int) -> None:
        self.check()
        if task := self.tasks.get(threading.current_thread().name):
            task.done += steps
            pace = (time.monotonic() - task.started) / max(task.done, 1)
            task.seconds_left = pace * (task.total - task.done)

    def finish(self) -> None:
        """The calling thread has no task any more."""
        self.tasks.pop(threading.current_thread().name, None)

    def check(self) -> None:
        if self.stopping.is_set():
            raise StoppedError
