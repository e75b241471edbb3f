"""Rewriting images a batch at a time, while the caller works out the next."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from fewtag.core.records import FoundFile
from fewtag.formats.xmp.embed.drafts import Rewrite
from fewtag.formats.xmp.embed.rewriting import rewrite_images

Done = Callable[[FoundFile | str], None]
"""Takes the file that an image now is, or why it is unchanged."""

# exiftool takes as long to start as to write two hundred small files.
_FILES = 500
# The copies of a batch are on disk together, and a check can hold their previews in memory.
_BYTES = 200_000_000
_SIDE_BY_SIDE = 2


class Batches:
    """A context manager. Each `Done` is called in the caller's thread, in the order of `add`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._threads = ThreadPoolExecutor(_SIDE_BY_SIDE)
        self._waiting: list[tuple[Rewrite, Done]] = []
        self._bytes = 0
        self._running: deque[tuple[Future[list[FoundFile | str]], list[Done]]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_details: object) -> None:
        with self._threads:
            if error_type is None:
                self._start()
            while self._running:
                self._collect()

    def add(self, rewrite: Rewrite, done: Done) -> None:
        self._waiting.append((rewrite, done))
        self._bytes += rewrite.file.size
        if len(self._waiting) >= _FILES or self._bytes >= _BYTES:
            self._start()

    def _start(self) -> None:
        if len(self._running) >= _SIDE_BY_SIDE:
            self._collect()
        if self._waiting:
            rewrites = [rewrite for rewrite, _ in self._waiting]
            future = self._threads.submit(rewrite_images, self._folder, rewrites)
            self._running.append((future, [done for _, done in self._waiting]))
            self._waiting, self._bytes = [], 0

    def _collect(self) -> None:
        future, callbacks = self._running.popleft()
        for done, result in zip(callbacks, future.result(), strict=True):
            done(result)
