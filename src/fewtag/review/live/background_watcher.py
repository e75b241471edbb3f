"""The thread that notices images arriving in the folder, changing or leaving it."""

import threading
from collections.abc import Callable

from fewtag.core.errors import FewtagError
from fewtag.project.workspace import Workspace
from fewtag.review.live.activity import Activity
from fewtag.watch.folder_watcher import FolderWatcher, SettledFiles

_WAIT_SECONDS = 0.05


class BackgroundWatcher(threading.Thread):
    """Tells `notice` what has changed."""

    def __init__(
        self, workspace: Workspace, activity: Activity, notice: Callable[[SettledFiles], None]
    ) -> None:
        super().__init__(name="fewtag-watching", daemon=True)
        self._workspace, self._activity, self._notice = workspace, activity, notice
        self.begun = threading.Event()
        """Set once the folder is being watched, or once watching has failed."""

    def run(self) -> None:
        try:
            with FolderWatcher(self._workspace, sidecars=False) as watcher:
                self.begun.set()
                while not self._activity.stopping.is_set():
                    # Until the first scan has ended, every file would seem new.
                    if self._activity.begun.wait(_WAIT_SECONDS) and (settled := watcher.poll()):
                        self._notice(settled)
        except FewtagError as error:
            self._activity.note(f"New files will be found at the next start: {error}")
        finally:
            self.begun.set()
            self._workspace.database.close()
