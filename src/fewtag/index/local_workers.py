"""Workers on this machine."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import joblib
import psutil

from fewtag.index.reading import FileResult, FileTask, Job
from fewtag.index.worker import Worker

# A model in float32 and a large photograph being decoded.
_BYTES_PER_WORKER = 700_000_000


def default_worker_count() -> int:
    """One for each core that this process may use, as far as the free memory allows."""
    return max(1, min(joblib.cpu_count(), psutil.virtual_memory().available // _BYTES_PER_WORKER))


class LocalWorkers:
    """Each thread waits on a worker process of its own."""

    def __init__(self, job: Job, count: int) -> None:
        self._count = count
        self._workers = [Worker(job) for _ in range(count)]
        self._own = threading.local()
        unclaimed = list(self._workers)
        self._threads = ThreadPoolExecutor(
            count, initializer=lambda: setattr(self._own, "worker", unclaimed.pop())
        )

    def count(self) -> int:
        return self._count

    def submit(self, tasks: Sequence[FileTask]) -> Future[list[FileResult]]:
        return self._threads.submit(lambda: self._own.worker.process(tasks))

    def collect(self, future: Future[list[FileResult]]) -> list[FileResult]:
        return future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
