"""Reading and encoding images in this process, a batch at a time, on threads."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.images.rendering import OWN_RANGE
from fewtag.index.reading import FileResult, FileTask, Job, process_files
from fewtag.standalone.inputs import clip_on_disk

_BATCH = 32


def encode_batches(
    job: Job, tasks: Iterable[FileTask], count: int, threads: int, progress: Progress
) -> Iterator[list[FileResult]]:
    """The tasks' results in order. `count` is their number, or 0 if that is not known."""
    tasks, size, notes = iter(tasks), max(_BATCH, 4 * threads), progress
    if 0 < count <= size:
        progress = Progress()
    progress.start("Encoding", count)
    with ThreadPoolExecutor(threads) as pool:
        while batch := list(islice(tasks, size)):
            ends = np.linspace(0, len(batch), min(threads, len(batch)) + 1).astype(int)
            parts = [batch[start:end] for start, end in pairwise(ends)]
            run = pool.map if len(parts) > 1 else map
            results = list(chain.from_iterable(run(partial(_process, job), parts)))
            for result in results:
                if (found := result.identity) and job.rendering.misses(
                    found.kind, found.measurement
                ):
                    notes.note(f"{result.path} {OWN_RANGE}.")
            yield results
            progress.advance(len(batch))


def _process(job: Job, tasks: Sequence[FileTask]) -> list[FileResult]:
    with ExitStack() as stack:
        results = process_files(job, [stack.enter_context(clip_on_disk(task)) for task in tasks])
    return [replace(result, path=task.path) for result, task in zip(results, tasks, strict=True)]


def keys_of(job: Job, results: Sequence[FileResult]) -> list[bytes]:
    """The key of each image's features. An image that was not read is an error."""
    keys = []
    for result in results:
        if result.identity is None:
            raise InputError(f"{result.path}: {result.problem}")
        keys.append(job.key_of(result.identity))
    return keys
