"""`fewtag tag --watch`: keeping the outputs of a run up to date while the folder changes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fewtag.collection import Collection
from fewtag.core.errors import FewtagError
from fewtag.core.progress import Progress
from fewtag.core.records import FoundFile, Problem, TaggedItem
from fewtag.export import registry
from fewtag.export.keywords import KeywordOptions, export_keywords
from fewtag.export.registry import XMP
from fewtag.export.results import Exported
from fewtag.formats.write.updates import update_tags
from fewtag.formats.xmp.keywords import read_keywords
from fewtag.formats.xmp.names import FolderListing, by_folder
from fewtag.index.arrivals import ArrivalEncoder
from fewtag.labels.current import current_labels
from fewtag.labels.guess_ledger import GuessLedger
from fewtag.labels.imports.reading import FOLDERS, KEYWORDS
from fewtag.pipeline.destinations import writing
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.run.outcome import Outcome
from fewtag.pipeline.run.request import Request
from fewtag.pipeline.run.tag_folder import tag_folder
from fewtag.store.catalogue import FileEntry
from fewtag.watch.folder_watcher import SETTLE_SECONDS, FolderWatcher, SettledFiles

_MOST_ARRIVALS = 200
"""More are worth a whole run, with all its workers."""
_CATCH_UP_SECONDS = 300
"""After an arrival, until a whole run lets the model take it into account too."""
_ANSWERS_SETTLE_SECONDS = 10
"""Answers come in streaks from the review page."""


class StandingExport(NamedTuple):
    """The export that follows each update."""

    format: str
    output: Path | None
    options: KeywordOptions
    dry_run: bool = False
    gap: float | None = None


@dataclass(frozen=True)
class Update:
    """A whole run, which has an `outcome`, or the tagging of a few files with the same model."""

    outcome: Outcome | None = None
    tagged: Sequence[TaggedItem] = ()
    skipped: Sequence[Problem] = ()
    exported: Exported | None = None


def follow_folder(
    collection: Collection,
    request: Request,
    export: StandingExport | None,
    *,
    settle: float = SETTLE_SECONDS,
    is_stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Update]:
    """Run once, and then whenever something has changed. Only the first run's errors are raised."""
    workspace, note = collection.workspace, collection.workspace.progress.note
    if export:
        registry.check_export(workspace, export.format, export.output, export.options)
    with FolderWatcher(workspace, settle) as watcher, closing(ArrivalEncoder(workspace)) as encoder:
        follower = Follower(collection, request, export, watcher, encoder)
        yield follower.run()
        note(f"Watching {workspace.folder}. Ctrl-C stops.")
        if export and export.options.embed:
            note("Photos that arrive get sidecars, as their copying may not have ended.")
        while not is_stopped():
            was_away = watcher.is_away
            try:
                settled = watcher.poll()
                if watcher.is_away != was_away:
                    news = "has gone away; waiting for it" if watcher.is_away else "is back"
                    note(f"{workspace.folder} {news}.")
                if not watcher.is_away:
                    yield from follower.follow(settled)
            except (FewtagError, OSError) as error:
                note(f"Not brought up to date: {error}")
                time.sleep(settle)


class Follower:
    """Decides between a whole run and the tagging of a few files, and does either."""

    def __init__(
        self,
        collection: Collection,
        request: Request,
        export: StandingExport | None,
        watcher: FolderWatcher,
        encoder: ArrivalEncoder,
    ) -> None:
        self._collection, self._workspace = collection, collection.workspace
        self._request, self._export = request, export
        self._watcher, self._encoder = watcher, encoder
        self._due: float | None = None
        """When the next whole run is to start."""
        self._inputs: list[int | None] = []
        self._written: int | None = None
        self._revision = 0
        self._awaited: set[str] = set()
        """The stems of the images that rows of labels name in vain."""
        embeds = export is not None and export.options.embed
        self._at_start = set(self._workspace.find_files()[0] if embeds else ())
        """The images as they were at the start, or as an export has left them since."""

    def run(self) -> Update:
        """Scan, learn, tag and export everything."""
        self._due, self._inputs = None, self._input_times()
        outcome = tag_folder(self._collection, self._request)
        self._written = _time_of(self._request.output)
        self._model = self._collection.model()
        self._awaited = {_stem(problem.path) for problem in outcome.unmatched}
        self._revision = self._workspace.database.revision
        return Update(outcome, exported=self._write_export(None, None))

    def follow(self, settled: SettledFiles) -> Iterator[Update]:
        """Act on what has settled, and on new answers and label files."""
        options = self._workspace.options
        if (revision := self._workspace.database.revision) != self._revision:
            self._revision, self._due = revision, time.monotonic() + _ANSWERS_SETTLE_SECONDS
        if (inputs := self._input_times()) != self._inputs:
            self._inputs, self._due = inputs, time.monotonic() + SETTLE_SECONDS
        is_few = len(settled.images) <= _MOST_ARRIVALS and not (options.regions or options.limit)
        # Rows cannot be added to a table that somebody has edited or removed.
        is_few = is_few and _time_of(self._request.output) == self._written
        if settled.needs_scan or (settled.images and not is_few):
            self._due = 0
        elif settled:
            if settled.images:
                self._due = self._due or time.monotonic() + _CATCH_UP_SECONDS
                yield self.tag_arrivals(settled.images)
            if self._needs_whole_run(settled):
                self._due = 0
        if self._due is not None and time.monotonic() >= self._due:
            yield self.run()

    def tag_arrivals(self, images: Sequence[FoundFile]) -> Update:
        """Tag and export a few files, at a cost that hardly depends on the number of others."""
        table, files, skipped = self._encoder.encode(images)
        if not table.items:
            return Update(skipped=skipped)
        labels = current_labels(self._workspace, table, self._model.names)
        predictions = Predictions(self._model, labels)
        tagged = list(predictions.tagged())
        self._workspace.require_folder()
        with writing(self._workspace, self._request.output, guesses=True, bom=self._request.bom):
            update_tags(self._request.output, tagged)
        self._written = _time_of(self._request.output)
        is_by_file = self._export is not None and self._export.format == XMP
        exported = self._write_export(predictions, files) if is_by_file else None
        return Update(None, tagged, skipped, exported)

    def _needs_whole_run(self, settled: SettledFiles) -> bool:
        """Whether these files bring labels, or an output holds all the images at once."""
        request, paths = self._request, [file.path for file in settled.images]
        has_whole_outputs = request.scores or (self._export and self._export.format != XMP)
        if paths and (has_whole_outputs or FOLDERS in request.labels):
            return True
        if self._awaited.intersection(map(_stem, paths)):
            return True
        if KEYWORDS not in request.labels:
            return False
        workspace, catalogue = self._workspace, self._workspace.catalogue
        for prefix, names in by_folder(settled.sidecars).items():
            if (workspace.folder / prefix).is_dir():
                listing = FolderListing(workspace.folder / prefix, [])
                paths += [prefix + image for name in names for image in listing.would_own(name)]
        files = [catalogue.entry(path) for path in paths if catalogue.find(path)]
        if workspace.log.photos_of(KEYWORDS).intersection(file.photo for file in files):
            return True
        guessed = GuessLedger(workspace, files).guessed
        found = read_keywords(workspace.folder, [file.path for file in files], Progress(), guessed)
        return bool(found.rows)

    def _write_export(
        self, predictions: Predictions | None, files: Sequence[FileEntry] | None
    ) -> Exported | None:
        if self._export is None:
            return None
        format, output, options, dry_run, gap = self._export
        predictions = predictions or self._collection.predictions()
        if output:
            return registry.export_file(
                self._workspace, predictions, format, output, dry_run=dry_run, gap=gap
            )
        exported = export_keywords(
            self._workspace,
            predictions,
            options,
            dry_run=dry_run,
            files=files,
            may_embed=self._was_there_at_start,
        )
        if exported.sidecars and not dry_run:
            self._at_start.update(after for _, after in exported.sidecars.rewritten)
            self._watcher.ignore(change.sidecar for change in exported.sidecars.changes)
        return exported if files is None else replace(exported, withheld=[], unproven=[])

    def _was_there_at_start(self, path: str) -> bool:
        """Nothing shows that a copy is finished: an upload can close its file and resume later."""
        return self._workspace.catalogue.as_scanned(path) in self._at_start

    def _input_times(self) -> list[int | None]:
        return [_time_of(path) for path in self._request.inputs]


def _time_of(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _stem(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).stem.casefold()
