"""Cataloguing and encoding a few files, without a look at the rest of the collection."""

from collections.abc import Sequence
from contextlib import suppress

from fewtag.core.records import FoundFile, Problem
from fewtag.formats.xmp.names import FolderListing, by_folder
from fewtag.images.clips.live_photos import companions
from fewtag.images.find import excluder
from fewtag.images.rendering import Rendering
from fewtag.index.encoding import Encoded, read_with, start_worker
from fewtag.index.exclusions import check_arrivals
from fewtag.index.items import ItemTable, Scope, load_items
from fewtag.index.upgrading import upgrade_identities
from fewtag.index.windows import ensure_windows
from fewtag.index.worker import Worker
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import FileEntry


class ArrivalEncoder:
    """Keeps one worker, since starting one and loading its model takes far longer than a photo."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._worker: Worker | None = None
        self._rendering: Rendering | None = None

    def encode(
        self, found: Sequence[FoundFile]
    ) -> tuple[ItemTable, list[FileEntry], list[Problem]]:
        """The table of these whole images and their namesakes, those files, and the skipped."""
        workspace, catalogue = self._workspace, self._workspace.catalogue
        found = record_arrivals(workspace, found)

        def scope() -> Scope:
            return Scope([catalogue.entry(file.path) for file in found], {}, [], set(), 0)

        outcome = self._read(load_items(workspace, scope()).pending)
        if ensure_windows(workspace, scope(), is_read=True):
            failed = {problem.path for problem in outcome.skipped}
            pending = [x for x in load_items(workspace, scope()).pending if x.path not in failed]
            outcome.skipped += self._read(pending).skipped
        read = scope()
        return load_items(workspace, read), read.files, [*outcome.skipped, *outcome.replaced]

    def _read(self, files: list[FileEntry]) -> Encoded:
        if self._worker is None or self._rendering != self._workspace.rendering:
            self.close()
            self._worker, self._rendering = start_worker(self._workspace), self._workspace.rendering
        return read_with(self._workspace, self._worker, files)

    def close(self) -> None:
        if self._worker:
            self._worker.close()


def record_arrivals(workspace: Workspace, found: Sequence[FoundFile]) -> list[FoundFile]:
    """Catalogue these files and their namesakes, and give them all."""
    check_arrivals(workspace)
    found = _with_namesakes(workspace, found)
    paired = companions(workspace.folder, (x.path for x in found))
    workspace.catalogue.record_arrivals(found, paired)
    upgrade_identities(workspace)
    return found


def _with_namesakes(workspace: Workspace, found: Sequence[FoundFile]) -> list[FoundFile]:
    """A RAW file and its JPEG are one photo, whichever came first."""
    files = {file.path: file for file in found}
    is_excluded = excluder(workspace.options.exclude)
    for prefix, names in by_folder(files).items():
        listing = FolderListing(workspace.folder / prefix, names)
        for path in (prefix + other for name in names for other in listing.namesakes(name)):
            if path not in files and not is_excluded(path):
                with suppress(OSError):
                    status = (workspace.folder / path).stat()
                    files[path] = FoundFile(path, status.st_size, status.st_mtime_ns)
    return sorted(files.values())
