"""Noticing files that arrive in a folder, change or leave it, once they have settled.

The system's file events make this quick, but they can be lost without any error: after an
unreadable subfolder, beyond inotify's limit of watches, when a queue overflows, and on network
drives and shared folders. So the folder is also listed at intervals, and compared.
"""

import os
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import watchfiles

from fewtag.core.errors import InputError
from fewtag.core.records import FoundFile
from fewtag.images import kinds
from fewtag.images.find import excluder, is_in_export, is_passed_over
from fewtag.images.masks import is_named_like_a_mask
from fewtag.project.workspace import Workspace

SETTLE_SECONDS = 1.0
LISTING_SECONDS = 5.0
"""The shortest pause between two listings."""
_LISTING_SHARE = 0.02
"""The pause grows so that listing a large or slow folder takes this share of the time at most."""
_TICK_MS = 200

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
    """Images have gone, the folder has come back, or other paths are excluded."""

    def __bool__(self) -> bool:
        return bool(self.images or self.sidecars or self.needs_scan)


class FolderWatcher:
    """A context manager. Enter it before the scan, so that nothing falls between the two.

    It also keeps the workspace's options up to date with fewtag.toml and with other processes.
    It reads the catalogue and never writes it. Use it from one thread.
    """

    def __init__(
        self, workspace: Workspace, settle: float = SETTLE_SECONDS, *, sidecars: bool = True
    ) -> None:
        self._workspace, self._folder, self._settle = workspace, workspace.folder, settle
        self._follows_sidecars = sidecars
        self._events: Generator[set[tuple[Any, str]], None, None] | None = None
        self._identity: tuple[int, int] | None = None
        self._pending: dict[str, tuple[float, _Status]] = {}
        self._sidecars: dict[str, _Status] = {}
        """Each sidecar as it was last reported, or written by the caller."""
        self._next_listing = 0.0
        self._had_state = workspace.exists
        self._next_reload, self._exclude, self._complaint = 0.0, workspace.options.exclude, ""

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stop()

    @property
    def is_away(self) -> bool:
        """Whether the folder's drive was gone at the last `poll`."""
        return self._identity is None

    def ignore(self, paths: Iterable[str]) -> None:
        """Pass over the sidecars that the caller has just written, or deleted, at these paths."""
        self._sidecars.update((path, self._status(path)) for path in filter(_is_sidecar, paths))

    def poll(self) -> SettledFiles:
        """Wait a moment, and give what has not changed again for the time to settle."""
        identity = self._find_identity()
        if not self.is_away and identity != self._identity:
            self._stop()
            self._workspace.database.close()
        if self.is_away:
            # The empty folder that a drive leaves behind must not get a state of its own.
            if identity is None or (self._had_state and not self._workspace.exists):
                time.sleep(_TICK_MS / 1000)
                return SettledFiles()
            self._start()
            return SettledFiles(needs_scan=True)
        self._had_state = self._had_state or self._workspace.exists
        self._take_events()
        if self._find_identity() != self._identity:
            return SettledFiles()
        if time.monotonic() >= self._next_listing:
            self._compare_listing()
        if time.monotonic() >= self._next_reload:
            self._reload_options()
        settled, exclude = self._settled(), self._workspace.options.exclude
        settled.needs_scan |= exclude != self._exclude
        self._exclude = exclude
        return settled

    def _reload_options(self) -> None:
        self._next_reload, complaint = time.monotonic() + self._settle, ""
        try:
            self._workspace.settings.reload()
        except InputError as error:
            complaint = f"Nothing is exported until this is mended: {error}"
            if complaint != self._complaint:
                self._workspace.progress.note(complaint)
        self._complaint = complaint

    def _start(self) -> None:
        self._identity = self._find_identity()
        self._events = watchfiles.watch(
            self._folder,
            watch_filter=None,
            debounce=_TICK_MS,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
            # Its own polling ends at the first file that it cannot read.
            force_polling=False,
        )
        self._take_events()
        if self._follows_sidecars:
            self._sidecars = self._list_sidecars(self._list_images())
        self._next_listing = time.monotonic() + LISTING_SECONDS

    def _stop(self) -> None:
        if self._events is not None:
            self._events.close()
        self._events = self._identity = None
        self._pending.clear()

    def _find_identity(self) -> tuple[int, int] | None:
        with suppress(OSError), os.scandir(self._folder) as entries:
            if next(entries, None):
                status = self._folder.stat()
                return status.st_dev, status.st_ino
        return None

    def _take_events(self) -> None:
        if self._events is None:
            time.sleep(_TICK_MS / 1000)
            return
        try:
            events = next(self._events)
        except (OSError, RuntimeError):  # From here on, the listings alone find changes.
            self._events = None
            return
        for change, name in events:
            place = Path(name)
            if self._folder not in place.parents or place.is_relative_to(self._workspace.state):
                continue
            top = place.relative_to(self._folder).as_posix()
            if is_passed_over(top) or (change != watchfiles.Change.added and place.is_dir()):
                continue
            now = time.monotonic()
            self._pending |= {path: (now, self._status(path)) for path in self._files_at(top)}

    def _files_at(self, path: str) -> Iterator[str]:
        """A folder that is moved in comes as one event."""
        if not (self._folder / path).is_dir():
            yield path
        for parent, _, names in os.walk(self._folder / path):
            prefix = Path(parent).relative_to(self._folder).as_posix()
            yield from (f"{prefix}/{name}" for name in names)

    def _compare_listing(self) -> None:
        started, images = time.monotonic(), self._list_images()
        changed = set(self._workspace.catalogue.differences(images))
        if self._follows_sidecars:
            sidecars = self._list_sidecars(images)
            changed.update(path for path, _ in sidecars.items() ^ self._sidecars.items())
        now = time.monotonic()
        self._next_listing = now + max(LISTING_SECONDS, (now - started) / _LISTING_SHARE)
        self._pending |= {path: (now, self._status(path)) for path in changed - {*self._pending}}

    def _list_images(self) -> list[FoundFile]:
        try:
            return self._workspace.find_files(self._workspace.options.exclude)[0]
        except InputError:  # The folder has just gone, which the next poll reports.
            return []

    def _list_sidecars(self, images: Iterable[FoundFile]) -> dict[str, _Status]:
        paths: list[str] = []
        for prefix in {image.path[: image.path.rfind("/") + 1] for image in images}:
            with suppress(OSError):
                names = os.listdir(self._folder / prefix)  # noqa: PTH208 (far quicker)
                paths += (prefix + name for name in filter(_is_sidecar, names))
        return {path: self._status(path) for path in paths}

    def _settled(self) -> SettledFiles:
        settled, now, catalogue = SettledFiles(), time.monotonic(), self._workspace.catalogue
        is_excluded, vanished = excluder(self._workspace.options.exclude), []
        for path, (since, before) in list(self._pending.items()):
            if now - since < self._settle:
                continue
            if (status := self._status(path)) != before:
                self._pending[path] = now, status
                continue
            del self._pending[path]
            if is_passed_over(path) or is_excluded(path) or is_in_export(self._folder, path):
                continue
            if _is_sidecar(path):
                if self._follows_sidecars and self._sidecars.pop(path, None) != status:
                    settled.sidecars.append(path)
                self._sidecars |= {path: status} if status else {}
            elif status is None:
                vanished.append(path)
            elif status[0] and kinds.is_image(self._folder / path):
                file = FoundFile(path, *status)
                settled.images += [file] if catalogue.as_scanned(path) != file else []
        if any(is_named_like_a_mask(file.path) for file in settled.images):
            self._list_images()
            settled.images[:] = [x for x in settled.images if x.path not in self._workspace.masks]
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


def _is_sidecar(path: str) -> bool:
    return kinds.extension(path) == "xmp"
