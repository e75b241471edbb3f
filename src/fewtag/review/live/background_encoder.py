"""The thread that encodes, and the growing table of what it has done."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from fewtag.core.errors import FewtagError
from fewtag.core.records import Problem
from fewtag.images.listing import find_listed
from fewtag.index import encoding
from fewtag.index.arrivals import record_arrivals
from fewtag.index.codebooks import ensure_codebook
from fewtag.index.items import ItemTable, find_scope, load_items
from fewtag.labels.imports.reading import unused_regions
from fewtag.project.workspace import Workspace
from fewtag.review.live.activity import Activity, StoppedError, Task
from fewtag.watch.folder_watcher import SettledFiles

FIRST_IMAGES = 32
GROWTH = 0.5
"""The table is reloaded once it has grown by this share, which costs three full loads in all."""
_OTHERS_SECONDS = 5
_POLL_SECONDS = 0.2


class BackgroundEncoder(threading.Thread):
    def __init__(self, workspace: Workspace, activity: Activity) -> None:
        super().__init__(name="fewtag-encoding", daemon=True)
        self._workspace, self._activity = workspace, activity
        self.error: FewtagError | None = None
        self.passed_over: list[Problem] = []
        """The files that the last scan left out."""
        self.unreadable: list[Problem] = []
        """The files that could not be read, and the regions that lie in no image."""
        self.changes = SimpleQueue[SettledFiles]()
        """What has happened in the folder, to be catalogued and encoded."""
        self.scanning = threading.Lock()
        self._working = True
        self.text_ready = threading.Event()
        """Set once the text model is loaded, or is known not to be needed."""
        self._encoder_ready = threading.Event()
        self._handed: list[ItemTable] = []
        self._taken_at = (0, 0)
        """The steps that were done, and the items that there were, at the last reading."""
        self._files_read, self._checked_at = 0, 0.0

    @property
    def task(self) -> Task | None:
        return self._activity.tasks.get(self.name)

    @property
    def finished(self) -> bool:
        """Whether the last table has been taken."""
        return not self._working and not self._handed

    def run(self) -> None:
        with suppress(StoppedError):
            self._work(self._encode)
            while not self._activity.stopping.is_set():
                with suppress(Empty):
                    changes = [self.changes.get(timeout=_POLL_SECONDS)]
                    changes += [self.changes.get() for _ in range(self.changes.qsize())]
                    self._work(partial(self._catch_up, changes))
        self._workspace.database.close()

    def _work(self, step: Callable[[], None]) -> None:
        self._working = True
        try:
            step()
            self._files_read, self.error = self._workspace.catalogue.count_read(), None
        except StoppedError:
            raise
        except Exception as error:
            self.unreadable = self._workspace.catalogue.problems()
            self.error = explained(error)
        finally:
            self._working = False
            self._activity.finish()
            self._activity.begun.set()

    def newer_table(self) -> ItemTable | None:
        """A new table, if enough has been encoded since the last. Only the fitter calls this."""
        task = self.task if self._encoder_ready.is_set() else None
        steps, (steps_before, size) = task.done if task else 0, self._taken_at
        if self._handed:
            # A handed table is either the final one, or was read before any step was done.
            table, steps = self._handed.pop(0), 0
        elif steps - steps_before >= max(FIRST_IMAGES, GROWTH * size) or self._others_encoded():
            table = load_items(self._workspace, find_scope(self._workspace))
        else:
            return None
        self._taken_at = (steps, len(table.items))
        return table if table.items else None

    def _encode(self) -> None:
        workspace = self._workspace
        scope = find_scope(workspace)
        ensure_codebook(workspace, scope)
        workspace.remember()
        self._activity.finish()
        self._activity.begun.set()
        self._encoder_ready.set()
        threading.Thread(target=self._load_text_model, name="fewtag-text", daemon=True).start()
        table = load_items(workspace, scope)
        self.unreadable = [*table.empty_boxes, *unused_regions(workspace)]
        self._handed.append(table)
        if table.pending or not table.items:
            del table  # It would be held for as long as the encoding takes.
            self._encode_pending()

    def _catch_up(self, changes: list[SettledFiles]) -> None:
        """If files have only arrived, the folder is not walked again."""
        workspace, arrived = self._workspace, {x.path for change in changes for x in change.images}
        with self.scanning:
            # They may have changed again, or gone, while other work went on.
            found, problems = find_listed(workspace.folder, arrived)
            if problems or self.error or workspace.listed or any(x.needs_scan for x in changes):
                self.passed_over = encoding.scan(workspace).skipped
            else:
                record_arrivals(workspace, found)
                self.passed_over = [x for x in self.passed_over if x.path not in arrived]
        self._activity.finish()
        if self._encoder_ready.is_set():
            self._encode_pending()
        else:
            self._encode()

    def _encode_pending(self) -> None:
        outcome, table = encoding.encode(self._workspace)
        self.unreadable = [*outcome.skipped, *unused_regions(self._workspace)]
        self._handed.append(table)

    def _load_text_model(self) -> None:
        """Load it ahead of need. A failure is ignored here, and raised at the first real use."""
        with suppress(Exception):
            if (encoder := self._workspace.encoder).reads_text:
                self._activity.start("Loading the text model", 1)
                encoder.encode_texts(["a photo"])
        self._activity.finish()
        self.text_ready.set()

    def _others_encoded(self) -> bool:
        """Whether a run beside this one has found or lost images."""
        if self._working or not self._encoder_ready.is_set():
            return False
        if time.monotonic() < self._checked_at + _OTHERS_SECONDS:
            return False
        self._checked_at = time.monotonic()
        before, self._files_read = self._files_read, self._workspace.catalogue.count_read()
        return before != self._files_read


def explained(error: Exception) -> FewtagError:
    """A thread's failure as one line to show. What is not foreseen is also logged in full."""
    if isinstance(error, FewtagError):
        return error
    if not isinstance(error, OSError):
        logging.getLogger("fewtag").error("Work in the background failed.", exc_info=error)
    return FewtagError(str(error) or type(error).__name__)
