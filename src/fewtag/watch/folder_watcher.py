"""Noticing files that arrive in a folder, change or leave it, once they have settled."""

import os
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import watchfiles

from fewtag.core.errors import FewtagError
from fewtag.core.records import FoundFile
from fewtag.images import kinds
from fewtag.images.find import excluder, is_passed_over
from fewtag.project.workspace import Workspace
from fewtag.store.location import is_on_network

SETTLE_SECONDS = 1.0
_TICK_MS = 200
_NETWORK_POLL_MS = 15_000

_Status = tuple[int, int] | None
"""A file's size and time of change, or None if it is not there."""


@dataclass
class SettledFiles:
    """What has happened in the folder. False if nothing has."""

    images: list[FoundFile] = field(default_factory=list)
    """New or changed, compared with the catalogue."""
    sidecars: list[str] = field(default_factory=list)
    """Written or deleted by others."""
    needs_scan: bool = False
    """Images have gone, or the folder has come back."""

    def __bool__(self) -> bool:
        return bool(self.images or self.sidecars or self.needs_scan)


class FolderWatcher:
    """A context manager. Enter it before the scan, so that nothing falls between the two.

    It reads the catalogue and never writes it. Use it from one thread.
    """

    def __init__(self, workspace: Workspace, settle: float = SETTLE_SECONDS) -> None:
        self._workspace, self._folder, self._settle = workspace, workspace.folder, settle
        self._events: Generator[set[tuple[Any, str]], None, None] | None = None
        self._identity: tuple[int, int] | None = None
        self._pending: dict[str, tuple[float, _Status]] = {}
        self._own: dict[str, _Status] = {}
        self._had_state = workspace.exists

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stop()

    @property
    def is_away(self) -> bool:
        """Whether the folder's drive was gone at the last `poll`."""
        return self._events is None

    def ignore(self, paths: Iterable[str]) -> None:
        """Pass over what the caller has just written, or deleted, at these paths."""
        self._own.update((path, self._status(path)) for path in paths)

    def poll(self) -> SettledFiles:
        """Wait a moment, and give what has not changed again for the time to settle."""
        identity = self._find_identity()
        if self._events is not None and identity != self._identity:
            self._stop()
            self._workspace.database.close()
        if self._events is None:
            # The empty folder that a drive leaves behind must not get a state of its own.
            if identity is None or (self._had_state and not self._workspace.exists):
                time.sleep(_TICK_MS / 1000)
                return SettledFiles()
            self._start()
            return SettledFiles(needs_scan=True)
        self._had_state = self._had_state or self._workspace.exists
        try:
            self._take(next(self._events))
        except (OSError, RuntimeError):  # The system's watcher has lost the folder.
            self._stop()
        return self._settled() if self._find_identity() == self._identity else SettledFiles()

    def _start(self) -> None:
        self._identity = self._find_identity()
        events = watchfiles.watch(
            self._folder,
            watch_filter=None,
            debounce=_TICK_MS,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
            # A network drive tells nobody what other machines write to it.
            force_polling=is_on_network(self._folder) or None,
            poll_delay_ms=_NETWORK_POLL_MS,
        )
        try:
            self._take(next(events))
        except (OSError, RuntimeError) as error:
            raise FewtagError(f"cannot watch {self._folder}: {error}") from None
        self._events = events

    def _stop(self) -> None:
        if self._events is not None:
            self._events.close()
        self._events = None
        self._pending.clear()

    def _find_identity(self) -> tuple[int, int] | None:
        with suppress(OSError), os.scandir(self._folder) as entries:
            if next(entries, None):
                status = self._folder.stat()
                return status.st_dev, status.st_ino
        return None

    def _take(self, events: set[tuple[Any, str]]) -> None:
        if not events:
            return
        is_excluded, now = excluder(self._workspace.options.exclude), time.monotonic()
        for change, name in events:
            place = Path(name)
            if self._folder not in place.parents or place.is_relative_to(self._workspace.state):
                continue
            top = place.relative_to(self._folder).as_posix()
            if is_passed_over(top) or (change != watchfiles.Change.added and place.is_dir()):
                continue
            for path in self._files_at(top):
                if not (is_passed_over(path) or is_excluded(path)):
                    self._pending[path] = now, self._status(path)

    def _files_at(self, path: str) -> Iterator[str]:
        """A folder that is moved in comes as one event."""
        if not (self._folder / path).is_dir():
            yield path
        for parent, _, names in os.walk(self._folder / path):
            prefix = Path(parent).relative_to(self._folder).as_posix()
            yield from (f"{prefix}/{name}" for name in names)

    def _settled(self) -> SettledFiles:
        settled, now, catalogue = SettledFiles(), time.monotonic(), self._workspace.catalogue
        vanished = []
        for path, (since, before) in list(self._pending.items()):
            if now - since < self._settle:
                continue
            if (status := self._status(path)) != before:
                self._pending[path] = now, status
                continue
            del self._pending[path]
            extension = kinds.extension(path)
            if path in self._own and self._own.pop(path) == status:
                continue
            if extension == "xmp":
                settled.sidecars.append(path)
            elif status is None:
                vanished.append(path)
            elif extension in kinds.IMAGES and status[0]:
                file = FoundFile(path, *status)
                settled.images += [file] if catalogue.as_scanned(path) != file else []
        if vanished:
            names, folders = set(vanished), tuple(f"{path}/" for path in vanished)
            settled.needs_scan = any(p in names or p.startswith(folders) for p in catalogue.paths())
        return settled

    def _status(self, path: str) -> _Status:
        try:
            status = (self._folder / path).stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns
