"""Workers on an existing Dask cluster. They read the folder; only the client writes anything."""

import logging
import time
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import cloudpickle

from fewtag.core.errors import FewtagError, InputError, needs_extra
from fewtag.index.cluster_worker import Batch, Run, check_worker, end_run, read_and_encode
from fewtag.index.reading import FileResult, FileTask, Job

CONNECT_SECONDS = 10.0
FIRST_WORKER_SECONDS = 20.0
# Long enough for a batch system to replace workers that it has pre-empted.
NO_WORKER_SECONDS = 300.0
_RECOUNT_SECONDS = 1.0


class ClusterWorkers:
    def __init__(self, job: Job, address: str, landmark: Path) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(needs_extra("--scheduler", "cluster")) from None
        self._address = address
        # It would print tracebacks of what `_explained` reports in one line.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        # SQLite is not safe across machines, so the workers do not look in the cache.
        job = replace(job, folder=job.folder.absolute(), cache=None)
        version = metadata.version("fewtag")
        self._run = Run(uuid.uuid4().hex, version, landmark.absolute(), cloudpickle.dumps(job))
        try:
            with warnings.catch_warnings(action="ignore"):
                self._client = distributed.Client(
                    address, timeout=CONNECT_SECONDS, set_as_default=False
                )
        except OSError:
            raise FewtagError(f"no Dask scheduler answers at {address}") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"cannot use {address!r} as a scheduler's address: {error}") from None
        try:
            with self._explained():
                self._check_cluster()
        except BaseException:
            self._client.close()
            raise
        self._executor = self._client.get_executor(pure=False)
        self._threads = 0
        self._counted_at = -_RECOUNT_SECONDS
        self._last_had_workers = time.monotonic()

    def count(self) -> int:
        """How many tasks can run at once. Workers come and go, so ask again."""
        now = time.monotonic()
        if now - self._counted_at >= _RECOUNT_SECONDS:
            with self._explained():
                self._threads, self._counted_at = sum(self._client.nthreads().values()), now
            if self._threads:
                self._last_had_workers = now
            elif now - self._last_had_workers > NO_WORKER_SECONDS:
                raise FewtagError(f"all workers have left {self._address}; run again to resume")
        return max(self._threads, 1)

    def submit(self, tasks: Sequence[FileTask]) -> Future[list[FileResult]]:
        with self._explained():
            return self._executor.submit(read_and_encode, Batch(self._run, tasks))

    def collect(self, future: Future[list[FileResult]]) -> list[FileResult]:
        with self._explained():
            return future.result()

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(FewtagError), self._explained():
                self._client.run(end_run, self._run.name, on_error="ignore")
        self._client.close()

    def _check_cluster(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise FewtagError(
                f"the Dask scheduler at {self._address} has no workers: "
                f"start some with `dask worker {self._address}`"
            ) from None
        # These call only the standard library, so they work wherever fewtag is missing.
        versions = self._client.run(metadata.version, "fewtag", on_error="return")
        for address, version in versions.items():
            self._run.check_version(f"worker {address}", version)
        try:
            version = self._client.run_on_scheduler(metadata.version, "fewtag")
        except metadata.PackageNotFoundError:
            version = None
        self._run.check_version("scheduler", version)
        self._client.run(check_worker, self._run)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the ways in which a cluster can fail into one line each."""
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except KilledWorker:
            raise FewtagError(
                f"the workers of {self._address} keep dying: see their logs; run again to resume"
            ) from None
        except Exception as error:
            # A client that has given up on its scheduler fails with errors of any type.
            lost = isinstance(error, CancelledError | ClosedClientError | OSError)
            if not lost and self._client.status == "running":
                raise
            raise FewtagError(
                f"lost the Dask cluster at {self._address}; run again to resume"
            ) from error
