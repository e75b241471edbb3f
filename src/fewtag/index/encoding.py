"""Scanning the folder, and encoding whatever the cache lacks."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache

from fewtag.core.errors import InputError
from fewtag.core.files import cache_folder
from fewtag.core.garbage_collection import collector_paused
from fewtag.core.records import Problem
from fewtag.core.wording import listed
from fewtag.images.clips.live_photos import companions
from fewtag.images.clips.sampling import MOST_LOOKED_AT
from fewtag.images.rendering import SAMPLE_SIZE
from fewtag.index.codebooks import ensure_codebook
from fewtag.index.exclusions import find_included
from fewtag.index.items import (
    ItemTable,
    Scope,
    find_scope,
    in_reading_order,
    load_items,
)
from fewtag.index.pool import run_tasks
from fewtag.index.quick_advice import QuickAdvice
from fewtag.index.reading import FileResult, FileTask, Job
from fewtag.index.times.resolving import settle_times
from fewtag.index.upgrading import upgrade_identities
from fewtag.index.windows import ensure_windows, note_possible_bands, note_unseen_bands
from fewtag.index.worker import Worker
from fewtag.project.workspace import Workspace
from fewtag.store.catalogue import FileEntry
from fewtag.store.times import TimeStore

_QUICKLY_ENCODED = 200


@dataclass
class Encoded:
    """What a pass of the encoder did. `encoded` and `cached` count images."""

    encoded: int = 0
    cached: int = 0
    skipped: list[Problem] = field(default_factory=list)
    replaced: list[Problem] = field(default_factory=list)
    """Paths that now hold other pixels."""


@dataclass(frozen=True)
class Scanned:
    files: int
    skipped: list[Problem]


@collector_paused()
def scan(workspace: Workspace) -> Scanned:
    """Walk the folder and update the catalogue. Files are read only to upgrade an older state."""
    found, skipped = find_included(workspace)
    if not found:
        example = f" ({skipped[0].path}: {skipped[0].reason})" if skipped else ""
        place = "the list" if workspace.listed else workspace.folder
        raise InputError(f"there are no images in {place}{example}")
    workspace.catalogue.record_scan(found, companions(workspace.folder, (x.path for x in found)))
    upgrade_identities(workspace)
    settle_times(workspace)
    return Scanned(len(found), skipped)


def encode(workspace: Workspace, scheduler: str | None = None) -> tuple[Encoded, ItemTable]:
    """Encode what is new. Each batch is stored as it arrives, so an interruption costs little."""
    scope = find_scope(workspace)
    ensure_codebook(workspace, scope)
    workspace.remember()
    if scope.left_out:
        workspace.progress.note(f"The limit leaves out {scope.left_out:,} images.")
    outcome, tried = Encoded(), set[tuple[str, int, bytes]]()
    ensure_windows(workspace, scope, is_read=all(x.pixels or x.companion for x in scope.files))
    table = load_items(workspace, scope)
    _check_cache(workspace, table)
    # Reading a file can show that it awaits a window or, if renamed, that its photo has boxes.
    while True:
        rendering = table.rendering
        lacks_window, key = cache(rendering.lacks_window), cache(rendering.key)
        ready = (file for file in table.pending if not lacks_window(file.kind))
        if pending := [x for x in ready if (x.path, x.photo, key(x.kind)) not in tried]:
            del table  # A million vectors should not be held twice.
            read = _read_files(workspace, scope, pending, scheduler, outcome)
            tried.update((file.path, file.photo, key(file.kind)) for file in read)
            scope = find_scope(workspace)
            ensure_windows(workspace, scope, is_read=len(read) == len(pending))
        elif not ensure_windows(workspace, scope, is_read=True):
            break
        table = load_items(workspace, scope)
    outcome.skipped = sorted({*outcome.skipped, *table.empty_boxes})
    if not table.items:
        example = " ({}: {})".format(*outcome.skipped[0]) if outcome.skipped else ""
        place = "the list" if workspace.listed else workspace.folder
        raise InputError(f"no image in {place} could be read{example}")
    if outcome.encoded and not workspace.options.bands:
        note_unseen_bands(workspace, table)
    if outcome.encoded:
        note_possible_bands(workspace, table)
    outcome.encoded = min(outcome.encoded, table.images)
    outcome.cached = table.images - outcome.encoded
    return outcome, table


def read_again(workspace: Workspace, scheduler: str | None) -> Encoded:
    """Try the files that could not be read before, without loading the vectors of the others."""
    scope, outcome = find_scope(workspace), Encoded()
    # One that was read for an earlier encoder keeps its pixels, though it has no vector.
    failed = {problem.path for problem in workspace.catalogue.problems()}
    unread = [x for x in scope.files if (x.pixels is None or x.path in failed) and not x.companion]
    _read_files(workspace, scope, unread, scheduler, outcome)
    return outcome


def start_worker(workspace: Workspace) -> Worker:
    """For `read_with`. The caller closes it."""
    return Worker(_job(workspace))


def read_with(workspace: Workspace, worker: Worker, files: list[FileEntry]) -> Encoded:
    """Read and encode a few whole images."""
    outcome = Encoded()
    for file in files:
        task = FileTask(file.path, (None,), workspace.catalogue.same_sized(file.path))
        _store(workspace, worker.process([task]), outcome)
    return outcome


def _check_cache(workspace: Workspace, table: ItemTable) -> None:
    """Say so if most of a collection has to be encoded again, or refuse if nobody asked."""
    lost = sum(file.pixels is not None for file in table.pending)
    if lost > max(_QUICKLY_ENCODED, table.images):
        lack = f"{lost:,} images that were read before have no vectors in {cache_folder()}"
        if not workspace.may_encode_again:
            raise InputError(
                f"{lack}: set FEWTAG_CACHE as it was, or run fewtag tag to encode them"
            )
        workspace.progress.note(f"{lack} for this encoder, and are encoded again.")


def _read_files(
    workspace: Workspace,
    scope: Scope,
    files: list[FileEntry],
    scheduler: str | None,
    outcome: Encoded,
) -> list[FileEntry]:
    """Gives those that were read. It stops once there is a sample for a missing window."""
    job, read, waiting = _job(workspace), list[FileEntry](), Counter[str]()

    def tasks() -> Iterator[FileTask]:
        for file in in_reading_order(files, scope, workspace.options.seed):
            if waiting and max(waiting.values()) >= SAMPLE_SIZE:
                return
            read.append(file)
            lookalikes = workspace.catalogue.same_sized(file.path)
            yield FileTask(file.path, scope.boxes_of(file.photo), lookalikes)

    workspace.progress.start("Encoding", len(files))
    revision = workspace.catalogue.revision
    batches = run_tasks(job, tasks(), jobs=workspace.jobs, scheduler=scheduler)
    advice = QuickAdvice(workspace.encoder, len(files), workspace.progress)
    long_clips: list[str] = []
    with closing(batches):
        for results in batches:
            _store(workspace, results, outcome)
            waiting.update(
                x.identity.kind for x in results if x.identity and job.must_wait(x.identity)
            )
            workspace.progress.advance(len(results))
            advice.observe(results)
            long_clips += [x.path for x in results if x.is_long_clip and x.encoded]
    if long_clips:
        workspace.progress.note(
            f"In a clip of over two minutes, only about {MOST_LOOKED_AT} frames are looked at, "
            f"so a short visit can be missed: {listed(sorted(long_clips))}"
        )
    if workspace.catalogue.revision != revision:
        settle_times(workspace)
    return read


def _job(workspace: Workspace) -> Job:
    parts = workspace.folder, workspace.extractor, workspace.cache
    return Job(*parts, rendering=workspace.rendering, awaits_windows=True)


def _store(workspace: Workspace, results: list[FileResult], outcome: Encoded) -> None:
    workspace.require_folder()
    workspace.cache.put({key: x for result in results for key, x in result.encoded.items()})
    with workspace.database.transaction():
        for result in results:
            outcome.encoded += bool(result.encoded)
            if result.identity is None:
                outcome.skipped.append(Problem(result.path, result.problem or "unreadable"))
                workspace.catalogue.record_problem(outcome.skipped[-1])
            elif workspace.catalogue.identify(result.path, result.identity):
                reason = "now holds other pixels, which inherit no answers"
                outcome.replaced.append(Problem(result.path, reason))
        TimeStore(workspace.database).record_headers((x.path, x.stated_time) for x in results)
