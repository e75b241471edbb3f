"""What runs inside a Dask worker."""

import platform
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import cloudpickle

from fewtag.core.errors import FewtagError
from fewtag.index.reading import FileResult, FileTask
from fewtag.index.worker import Worker

# A client that is killed cannot say that its run is over.
_ABANDONED_SECONDS = 120

_idle: dict[Worker, tuple[str, threading.Timer]] = {}
_ended: set[str] = set()
_lock = threading.Lock()


@dataclass(frozen=True)
class Run:
    """What travels with each task, so that a worker can join at any time."""

    name: str
    version: str
    landmark: Path
    """A file that workers must see. Checking the folder alone would accept an empty mount point."""
    job: bytes

    def check_version(self, who: str, version: object) -> None:
        if version != self.version:
            found = f"fewtag {version}" if isinstance(version, str) else "no fewtag"
            raise FewtagError(f"Dask {who} has {found}: install fewtag {self.version} there too")


@dataclass(frozen=True)
class Batch:
    """Not a bare list of tuples, which Dask would search for the keys of other tasks."""

    run: Run
    tasks: Sequence[FileTask]


def check_worker(run: Run) -> None:
    who = f"worker on {platform.node()}"
    run.check_version(who, metadata.version("fewtag"))
    try:
        run.landmark.stat()
    except OSError as error:
        raise FewtagError(
            f"Dask {who} cannot see {run.landmark} ({error.strerror}): "
            "the folder must be at the same path on every worker"
        ) from None


def read_and_encode(batch: Batch) -> list[FileResult]:
    """Each of a Dask worker's threads borrows a `Worker`, which keeps its model between tasks."""
    worker = _borrow(batch.run)
    try:
        return worker.process(batch.tasks)
    finally:
        _give_back(worker, batch.run.name)


def end_run(name: str) -> None:
    """Free the run's models: those that are idle now, and the others as they finish."""
    with _lock:
        _ended.add(name)
        finished = [worker for worker, (run, _) in _idle.items() if run == name]
    for worker in finished:
        _retire(worker)


def _borrow(run: Run) -> Worker:
    with _lock:
        for worker, (name, timer) in _idle.items():
            if name == run.name:
                timer.cancel()
                del _idle[worker]
                return worker
    check_worker(run)
    return Worker(cloudpickle.loads(run.job))


def _give_back(worker: Worker, name: str) -> None:
    with _lock:
        timer = threading.Timer(0 if name in _ended else _ABANDONED_SECONDS, _retire, [worker])
        timer.daemon = True
        _idle[worker] = name, timer
        timer.start()


def _retire(worker: Worker) -> None:
    with _lock:
        entry = _idle.pop(worker, None)
    if entry:
        entry[1].cancel()
        worker.close()
