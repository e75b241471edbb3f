"""The thread that notices images arriving in the folder, changing or leaving it."""

import threading

from fewtag.collection.watching import FolderWatcher
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import FewtagError
from fewtag.review.live.activity import Activity


class BackgroundWatcher(threading.Thread):
    """Sets `changed` whenever the folder needs another scan."""

    def __init__(self, workspace: Workspace, activity: Activity, changed: threading.Event) -> None:
        super().__init__(name="fewtag-watching", daemon=True)
        self._workspace, self._activity, self._changed = workspace, activity, changed

    def run(self) -> None:
        try:
            with FolderWatcher(self._workspace) as watcher:
                while not self._activity.stopping.is_set():
                    settled = watcher.poll()
                    if settled.images or settled.needs_scan:
                        self._changed.set()
        except FewtagError as error:
            self._activity.note(f"New files will be found at the next start: {error}")
        finally:
            self._workspace.database.close()
