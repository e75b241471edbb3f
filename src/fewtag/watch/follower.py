"""`fewtag tag --watch`: keeping the outputs of a run up to date while the folder changes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from fewtag.core.errors import FewtagError
from fewtag.core.progress import Progress
from fewtag.core.records import FoundFile, Problem, TaggedItem
from fewtag.export import remembered_options
from fewtag.export.registry import XMP
from fewtag.export.remembered_options import StandingExport, standing_export
from fewtag.export.results import Exported
from fewtag.formats.write.updates import update_tags
from fewtag.formats.xmp.keywords import read_keywords
from fewtag.formats.xmp.names import FolderListing, by_folder
from fewtag.index.arrivals import ArrivalEncoder
from fewtag.labels.current import current_labels
from fewtag.labels.guess_ledger import GuessLedger
from fewtag.labels.imports.sources import FOLDERS, KEYWORDS
from fewtag.pipeline.destinations import writing
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.run.outcome import Outcome
from fewtag.pipeline.run.stages import Pipeline
from fewtag.pipeline.run.tag_folder import ReportWriter, tag_folder
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.options import Request
from fewtag.store.catalogue import FileEntry
from fewtag.watch.folder_watcher import SETTLE_SECONDS, FolderWatcher, SettledFiles

_MOST_ARRIVALS = 200
"""If more files arrive at once, a whole run with all its workers is quicker."""
_CATCH_UP_SECONDS = 300
"""The delay from a file's arrival to the whole run that refits the model with it."""
_ANSWERS_SETTLE_SECONDS = 10
"""Answers come in streaks from the review page."""


@dataclass(frozen=True)
class Update:
    """A whole run, which has an `outcome`, or the tagging of a few files with the same model."""

    outcome: Outcome | None = None
    tagged: Sequence[TaggedItem] = ()
    skipped: Sequence[Problem] = ()
    export: StandingExport | None = None
    exported: Exported | None = None


def follow_folder(
    pipeline: Pipeline,
    request: Request,
    write_report: ReportWriter | None = None,
    *,
    settle: float = SETTLE_SECONDS,
    is_stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Update]:
    """Run once, and then whenever something has changed. Only the first run's errors are raised."""
    workspace, note = pipeline.workspace, pipeline.workspace.progress.note
    with FolderWatcher(workspace, settle) as watcher, closing(ArrivalEncoder(workspace)) as encoder:
        follower = Follower(pipeline, request, write_report, watcher, encoder)
        yield follower.run()
        note(f"Watching {workspace.folder}. Ctrl-C stops.")
        if follower.embeds:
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
        pipeline: Pipeline,
        request: Request,
        write_report: ReportWriter | None,
        watcher: FolderWatcher,
        encoder: ArrivalEncoder,
    ) -> None:
        self._pipeline, self._workspace = pipeline, pipeline.workspace
        self._request, self._write_report = request, write_report
        self._export = standing_export(self._workspace)
        self._watcher, self._encoder = watcher, encoder
        self._due: float | None = None
        """When the next whole run is to start."""
        self._inputs = self._choices = self._written = self._answers = ""
        """Fingerprints of the input files, the options, the table of tags and the answers."""
        self._awaited: set[str] = set()
        """The stems of the images that the labels name, and that are not in the folder yet."""
        self._at_start = set(self._workspace.find_files()[0] if self.embeds else ())
        """The images as they were at the start, or as an export has left them since."""

    @property
    def embeds(self) -> bool:
        return self._exports_keywords and self._workspace.options.embed

    @property
    def _exports_keywords(self) -> bool:
        return self._export is not None and self._export.format == XMP

    def run(self) -> Update:
        """Scan, learn, tag and export everything."""
        self._due, self._inputs, self._choices = None, self._inputs_now(), self._choices_now()
        self._export = standing_export(self._workspace)
        outcome = tag_folder(self._pipeline, self._request, self._write_report)
        # A run can change options itself, as when it loads a model.
        self._choices, self._written = self._choices_now(), self._output_now()
        self._model = self._pipeline.model()
        self._awaited = {_stem(problem.path) for problem in outcome.unmatched}
        self._answers = self._answers_now()
        exported = self._write_export(self._pipeline.predictions)
        return Update(outcome, export=self._export, exported=exported)

    def follow(self, settled: SettledFiles) -> Iterator[Update]:
        """Act on what has settled, and on new answers, label files and options."""
        if (answers := self._answers_now()) != self._answers:
            self._answers, self._due = answers, time.monotonic() + _ANSWERS_SETTLE_SECONDS
        if (inputs := self._inputs_now()) != self._inputs:
            self._inputs, self._due = inputs, time.monotonic() + SETTLE_SECONDS
        is_few = len(settled.images) <= _MOST_ARRIVALS and not self._workspace.options.regions
        # Rows cannot be added to a table that somebody has edited or removed.
        is_few = is_few and self._output_now() == self._written
        has_new_choices = self._choices_now() != self._choices
        if settled.needs_scan or has_new_choices or (settled.images and not is_few):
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
        output = self._request.output
        assert output
        with writing(self._workspace, output, guesses=True, bom=self._workspace.options.bom):
            update_tags(output, tagged)
        self._written = self._output_now()
        exported = (
            self._write_export(lambda: predictions, files) if self._exports_keywords else None
        )
        return Update(None, tagged, skipped, self._export, exported)

    def _needs_whole_run(self, settled: SettledFiles) -> bool:
        """Whether these files bring labels, or an output holds all the images at once."""
        request, paths = self._request, [file.path for file in settled.images]
        has_whole_outputs = (
            request.scores or request.unsure or (self._export and not self._exports_keywords)
        )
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
        memory = GuessLedger(workspace, files).memory
        found = read_keywords(workspace.folder, [file.path for file in files], Progress(), memory)
        return bool(found.rows)

    def _write_export(
        self, predict: Callable[[], Predictions], files: Sequence[FileEntry] | None = None
    ) -> Exported | None:
        if self._export is None:
            return None
        format, output, dry_run = self._export
        exported = remembered_options.export(
            self._workspace,
            predict,
            format,
            output,
            dry_run=dry_run,
            files=files,
            may_embed=self._was_there_at_start,
        )
        if exported.sidecars and not dry_run:
            self._at_start.update(after for _, after in exported.sidecars.rewritten)
            self._watcher.ignore(change.sidecar for change in exported.sidecars.changes)
        return exported if files is None else replace(exported, withheld=[])

    def _was_there_at_start(self, path: str) -> bool:
        """Nothing shows that a copy is finished: an upload can close its file and resume later."""
        return self._workspace.catalogue.as_scanned(path) in self._at_start

    def _inputs_now(self) -> str:
        return fingerprint(self._workspace, Input(0), *self._request.inputs)

    def _choices_now(self) -> str:
        asked = self._workspace.settings.request("export")
        export = asked.format, str(asked.output), asked.dry_run
        return fingerprint(self._workspace, Input.OPTIONS, export)

    def _output_now(self) -> str:
        return fingerprint(self._workspace, Input(0), self._request.output)

    def _answers_now(self) -> str:
        return fingerprint(self._workspace, Input.ANSWERS | Input.THRESHOLDS)


def _stem(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).stem.casefold()
