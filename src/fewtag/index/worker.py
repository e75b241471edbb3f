"""Reads files in a child process, so that a file that crashes or stalls its decoder harms no other.

A plain subprocess rather than `multiprocessing`, which would run the caller's script again and
cannot start children inside a Dask worker.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any, NamedTuple

import cloudpickle
from PIL import Image

from fewtag.core.errors import FewtagError
from fewtag.images import limits
from fewtag.index.reading import FileResult, FileTask, Job, process_files

# Ctrl-C is the parent's to handle. A child ends when its input does.
_MAIN = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN);"
    "from fewtag.index.worker import serve; serve()"
)
_SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# More than one, so that a file is not blamed for a process that was killed from outside.
_ATTEMPTS = 2


class _CrashError(Exception):
    """The child ended before it answered. The argument is its exit status."""


class _StallError(_CrashError):
    """The child was ended because it took too long to decode this path."""


class _Decoding(NamedTuple):
    """The child's notice that it starts to decode a file or, with None, that it has finished."""

    path: str | None


class Worker:
    """One child process at a time, started when needed. It keeps the model loaded."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False

    def process(self, tasks: Sequence[FileTask]) -> list[FileResult]:
        """A result for each task. After a crash they are tried one by one, to find the cause."""
        try:
            return self._call(partial(process_files, tasks=tasks))
        except _StallError as stall:
            others = [task for task in tasks if task.path != str(stall)]
            results = self.process(others) if 0 < len(others) < len(tasks) else []
            return [*results, _stalled(str(stall))]
        except _CrashError:
            return [self._process_alone(task) for task in tasks]

    def close(self) -> None:
        """End the child at once. Another thread may be waiting for it."""
        self._closed = True
        if child := self._child:
            child.kill()
            child.wait()

    def _process_alone(self, task: FileTask) -> FileResult:
        for _ in range(_ATTEMPTS):
            try:
                return self._call(partial(process_files, tasks=[task]))[0]
            except _StallError:
                return _stalled(task.path)
            except _CrashError:
                continue
        try:
            self._call(_encode_a_blank)
        except _CrashError as crash:
            raise FewtagError(
                f"the encoder's process ends on any image (exit status {crash}). "
                "If memory is short, try a lower --jobs"
            ) from None
        return FileResult(task.path, problem="it crashes the decoder")

    def _call(self, function: Callable[[Job], Any]) -> Any:
        if self._closed:
            raise FewtagError("encoding was stopped")
        request = pickle.dumps(function)
        if self._child is None:
            request = cloudpickle.dumps(self._job) + request
            self._child = _start_child()
        child = self._child
        assert child.stdin and child.stdout
        stalled: list[str] = []
        try:
            child.stdin.write(request)
            child.stdin.flush()
            answer = _await_answer(child, child.stdout, stalled)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._child = None
            with suppress(OSError), child:
                child.kill()
            raise (_StallError(*stalled) if stalled else _CrashError(child.wait())) from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _await_answer(child: subprocess.Popen[bytes], answers: IO[bytes], stalled: list[str]) -> Any:
    """Time each decoding, but no reading or encoding. A path that runs over joins `stalled`."""

    def stop(path: str) -> None:
        stalled.append(path)
        child.kill()

    message = pickle.load(answers)
    while isinstance(message, _Decoding):
        timer = threading.Timer(limits.MAX_DECODING_SECONDS, stop, [message.path])
        timer.daemon = True
        if message.path is not None:
            timer.start()
        try:
            message = pickle.load(answers)
        finally:
            timer.cancel()
    return message


def _stalled(path: str) -> FileResult:
    reason = f"too slow to decode: stopped after {limits.MAX_DECODING_SECONDS} seconds"
    return FileResult(path, problem=reason)


@contextmanager
def _announcing(answers: IO[bytes], path: str) -> Iterator[None]:
    pickle.dump(_Decoding(path), answers)
    answers.flush()
    try:
        yield
    finally:
        pickle.dump(_Decoding(None), answers)
        answers.flush()


def _start_child() -> subprocess.Popen[bytes]:
    environment = os.environ | _SINGLE_THREADED | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-c", _MAIN]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _encode_a_blank(job: Job) -> None:
    if not job.prepare_only:
        job.extractor.features_of([Image.new("RGB", (job.extractor.side,) * 2)])


def serve() -> None:
    """The child's side: read the job, then answer each request until the parent is gone."""
    with suppress(EOFError, OSError), os.fdopen(os.dup(1), "wb") as answers:
        # Whatever a library prints must not end up among the answers.
        os.dup2(2, 1)
        limits.watch = partial(_announcing, answers)
        job = pickle.load(sys.stdin.buffer)
        while True:
            function = pickle.load(sys.stdin.buffer)
            try:
                answer = function(job)
            except Exception as error:
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
                answer = error
            cloudpickle.dump(answer, answers)
            answers.flush()
