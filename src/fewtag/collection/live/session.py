"""`Session`: the background threads, and a consistent view of their work for each request."""

import threading
import time
from dataclasses import dataclass
from typing import Self

from fewtag.collection.answers import resolve
from fewtag.collection.collection import Collection
from fewtag.collection.live.activity import Activity
from fewtag.collection.live.feeder import Feeder
from fewtag.collection.live.guessing import Guesser, fit_alone
from fewtag.collection.live.learner import Learner, Snapshot, current_mark
from fewtag.collection.live.shelf import Shelf
from fewtag.collection.live.standing import Standing
from fewtag.collection.model import Model
from fewtag.core.errors import FewtagError, InputError
from fewtag.core.records import Tag
from fewtag.learn.records import UNKNOWN
from fewtag.store.vocabulary import TagEntry

SETTLED_ANSWERS = 1000
"""With so many answers, one more page changes a tag too little to be worth waiting for."""
_WAIT_SECONDS = 0.05
_STOP_SECONDS = 3


class NotReadyError(FewtagError):
    """What was asked for needs work that is still going on."""


@dataclass(frozen=True, eq=False)
class View:
    """The latest snapshot, with the vocabulary and the answers as they are now."""

    snapshot: Snapshot
    revision: int
    tags: list[TagEntry]
    standing: Standing

    @property
    def shelf(self) -> Shelf:
        return self.snapshot.shelf


class Session:
    """Any thread may call it. Within `with`, encoding and refitting go on in the background."""

    def __init__(self, collection: Collection) -> None:
        self.workspace = workspace = collection.workspace
        workspace.choose(limit=None, fixed_model=False)
        self.scanned = collection.scan()
        self.activity = workspace.progress = Activity(workspace.progress)
        self.feeder = Feeder(workspace, self.activity)
        self.learner = Learner(workspace, self.activity, self.feeder)
        self._resolving, self._fitting = threading.Lock(), threading.Lock()
        self._view: View | None = None
        self._alone: tuple[Shelf | None, dict[Tag, Guesser]] = (None, {})

    def __enter__(self) -> Self:
        """Start, and raise whatever fails at once, such as an encoder that does not exist."""
        self.feeder.start()
        self.activity.begun.wait()
        if self.feeder.error:
            raise self.feeder.error
        self.learner.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.activity.stopping.set()
        # A fit cannot be interrupted, and nothing is lost by leaving one behind.
        for thread in (self.feeder, self.learner):
            thread.join(_STOP_SECONDS)

    @property
    def is_current(self) -> bool:
        """Whether the latest snapshot has taken in every answer."""
        snapshot = self.learner.snapshot
        return snapshot is not None and snapshot.mark == current_mark(self.workspace)

    @property
    def is_idle(self) -> bool:
        """Whether nothing will change until someone does something."""
        if not self.feeder.finished or self.learner.moving or not self.is_current:
            return False
        snapshot = self.learner.snapshot
        return snapshot is not None and (snapshot.validated or snapshot.model is None)

    def view(self) -> View:
        if (snapshot := self.learner.snapshot) is None:
            raise NotReadyError("no image has been encoded yet")
        workspace = self.workspace
        with self._resolving, workspace.database.transaction(write=False):
            revision, last = workspace.database.revision, self._view
            if last and last.revision == revision and last.shelf.table is snapshot.shelf.table:
                standing = last.standing
            else:
                standing = Standing.of(snapshot.shelf.table, resolve(workspace))
            self._view = View(snapshot, revision, workspace.vocabulary.active(), standing)
            return self._view

    def caught_up(self) -> tuple[Shelf, Model]:
        """Wait for a validated model of every answer given so far."""
        revision = self.workspace.database.revision
        while not self.activity.stopping.is_set():
            snapshot = self.learner.snapshot
            if snapshot and snapshot.mark and snapshot.mark[0] >= revision:
                if snapshot.model is None:
                    raise InputError("there are no tags to give yet: add one, and answer a page")
                if snapshot.validated:
                    return snapshot.shelf, snapshot.model
            if error := self.learner.error or (snapshot is None and self.feeder.error):
                raise error
            time.sleep(_WAIT_SECONDS)
        raise NotReadyError("fewtag is stopping")

    def guesser(self, view: View, column: int) -> Guesser | None:
        """A model that knows this tag's latest answers. None if there is nothing to go by."""
        standing, entry = view.standing, view.tags[column]
        answers, tag = standing.values[:, column], Tag(entry.name, entry.description)
        if view.shelf.summary is None or not (self.workspace.uses_names or (answers == 1).any()):
            return None
        digest, shared = standing.digest(column), view.snapshot.guessers.get(tag)
        if shared and (shared.taught == digest or (answers != UNKNOWN).sum() > SETTLED_ANSWERS):
            return shared
        self.feeder.text_ready.wait()
        with self._fitting:
            if self._alone[0] is not view.shelf:
                self._alone = (view.shelf, {})
            alone = self._alone[1]
            if tag not in alone or alone[tag].taught != digest:
                earlier = shared or alone.get(tag)
                alone[tag] = fit_alone(self.workspace, view.shelf, standing, tag, earlier)
                self.activity.finish()
            return alone[tag]
