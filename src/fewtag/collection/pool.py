"""Spreading files over worker processes, a bounded number at a time."""

import os
import signal
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

import loky
import psutil

from fewtag.collection.reading import FileResult, FileTask, Job, process_files

BATCH_SIZE = 8
_SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_job: Job


def run_tasks(
    job: Job, tasks: Iterable[FileTask], *, jobs: int | None = None, scheduler: str | None = None
) -> Generator[list[FileResult], None, None]:
    """Yield batches of results as they finish. Closing the generator stops the workers."""
    workers = jobs or loky.cpu_count()
    remaining = iter(tasks)
    batches = iter(lambda: list(islice(remaining, BATCH_SIZE)), [])
    # loky, unlike the standard pool, does not run the caller's script again in each worker.
    executor = loky.ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(job, os.getpid()), env=_SINGLE_THREADED
    )
    running: set[Future[list[FileResult]]] = set()
    try:
        while True:
            for batch in islice(batches, 2 * workers - len(running)):
                running.add(executor.submit(_process, batch))
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                yield future.result()
    finally:
        executor.shutdown(kill_workers=bool(running))


def _start_worker(job: Job, parent: int) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=[psutil.Process(parent)], daemon=True).start()


def _exit_with(parent: psutil.Process) -> None:
    parent.wait()
    os._exit(1)


def _process(batch: list[FileTask]) -> list[FileResult]:
    return process_files(_job, batch)
