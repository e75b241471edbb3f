"""Spreading files over workers, here or on a cluster, a bounded number at a time."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

from fewtag.images.kinds import is_clip
from fewtag.index.cluster import ClusterWorkers
from fewtag.index.local_workers import LocalWorkers, default_worker_count
from fewtag.index.reading import FileResult, FileTask, Job, encode_prepared

BATCH_SIZE = 8
_QUICK_BATCH_SIZE = 32
# Batches out for each worker: one under way, and one so that it never waits for the next.
_AHEAD = 2
# While the GPU takes all that is ready, the workers need enough to go on with.
_AHEAD_OF_GPU = 8
_RECOUNT_SECONDS = 1


def run_tasks(
    job: Job, tasks: Iterable[FileTask], *, jobs: int | None = None, scheduler: str | None = None
) -> Generator[list[FileResult], None, None]:
    """Yield batches of results as they finish. Closing the generator stops the workers."""
    remaining = _batched(tasks, _QUICK_BATCH_SIZE if job.extractor.encoder.is_quick else BATCH_SIZE)
    if not (first := next(remaining, None)):
        return
    batches = chain([first], remaining)
    if scheduler:
        files = (job.folder / task.path for task in first)
        landmark = next((file for file in files if file.exists()), job.folder)
        yield from _spread(ClusterWorkers(job, scheduler, landmark), batches, _AHEAD)
    elif job.extractor.encoder.device not in (None, "cpu"):
        workers = LocalWorkers(replace(job, prepare_only=True), jobs or default_worker_count())
        with closing(_spread(workers, batches, _AHEAD_OF_GPU)) as prepared:
            for results in prepared:
                encode_prepared(job, results)
                yield results
    else:
        yield from _spread(LocalWorkers(job, jobs or default_worker_count()), batches, _AHEAD)


def _batched(tasks: Iterable[FileTask], size: int = BATCH_SIZE) -> Iterator[list[FileTask]]:
    """A clip ends its batch, because it is slow and progress is reported between batches."""
    batch: list[FileTask] = []
    for task in tasks:
        batch.append(task)
        if len(batch) == size or is_clip(task.path):
            yield batch
            batch = []
    if batch:
        yield batch


def _spread(
    workers: LocalWorkers | ClusterWorkers, batches: Iterator[list[FileTask]], ahead: int
) -> Generator[list[FileResult], None, None]:
    running: set[Future[list[FileResult]]] = set()
    ready: list[FileResult] = []
    with closing(workers):
        while True:
            room = max(ahead * workers.count() - len(running), 0)
            running.update(map(workers.submit, islice(batches, room)))
            # Yield after submitting, so that the workers are busy while the caller stores results.
            if ready:
                yield ready
            if not running:
                return
            done, running = wait(running, _RECOUNT_SECONDS, FIRST_COMPLETED)
            ready = [result for future in done for result in workers.collect(future)]
