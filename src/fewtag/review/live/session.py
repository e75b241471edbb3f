"""`Session`: the background threads, and a consistent view of their work for each request."""

import threading
import time
from dataclasses import dataclass
from typing import Self

from fewtag.collection.collection import Collection
from fewtag.collection.labels.answers import resolve
from fewtag.collection.modelling.model import Model
from fewtag.core.errors import FewtagError, InputError
from fewtag.core.records import Tag
from fewtag.learn.records import UNKNOWN
from fewtag.review.live.activity import Activity
from fewtag.review.live.background_encoder import BackgroundEncoder
from fewtag.review.live.background_fitter import BackgroundFitter, Snapshot, current_mark
from fewtag.review.live.current_labels import CurrentLabels
from fewtag.review.live.item_index import ItemIndex
from fewtag.review.live.predictors import Predictor, fit_alone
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
    standing: CurrentLabels

    @property
    def index(self) -> ItemIndex:
        return self.snapshot.index


class Session:
    """Any thread may call it. Within `with`, encoding and refitting go on in the background."""

    def __init__(self, collection: Collection) -> None:
        self.workspace = workspace = collection.workspace
        workspace.choose(limit=None, fixed_model=False)
        self.scanned = collection.scan()
        self.activity = workspace.progress = Activity(workspace.progress)
        self.encoder = BackgroundEncoder(workspace, self.activity)
        self.fitter = BackgroundFitter(workspace, self.activity, self.encoder)
        self._resolving, self._fitting = threading.Lock(), threading.Lock()
        self._view: View | None = None
        self._alone: tuple[ItemIndex | None, dict[Tag, Predictor]] = (None, {})

    def __enter__(self) -> Self:
        """Start, and raise whatever fails at once, such as an encoder that does not exist."""
        self.encoder.start()
        self.activity.begun.wait()
        if self.encoder.error:
            raise self.encoder.error
        self.fitter.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.activity.stopping.set()
        # A fit cannot be interrupted, and nothing is lost by leaving one behind.
        for thread in (self.encoder, self.fitter):
            thread.join(_STOP_SECONDS)

    @property
    def is_current(self) -> bool:
        """Whether the latest snapshot has taken in every answer."""
        snapshot = self.fitter.snapshot
        return snapshot is not None and snapshot.mark == current_mark(self.workspace)

    @property
    def is_idle(self) -> bool:
        """Whether nothing will change until someone does something."""
        if not self.encoder.finished or self.fitter.moving or not self.is_current:
            return False
        snapshot = self.fitter.snapshot
        return snapshot is not None and (snapshot.validated or snapshot.model is None)

    def view(self) -> View:
        if (snapshot := self.fitter.snapshot) is None:
            raise NotReadyError("no image has been encoded yet")
        workspace = self.workspace
        with self._resolving, workspace.database.transaction(write=False):
            revision, last = workspace.database.revision, self._view
            if last and last.revision == revision and last.index.table is snapshot.index.table:
                standing = last.standing
            else:
                standing = CurrentLabels.of(snapshot.index.table, resolve(workspace))
            self._view = View(snapshot, revision, workspace.vocabulary.active(), standing)
            return self._view

    def caught_up(self) -> tuple[ItemIndex, Model]:
        """Wait for a validated model of every answer given so far."""
        revision = self.workspace.database.revision
        while not self.activity.stopping.is_set():
            snapshot = self.fitter.snapshot
            if snapshot and snapshot.mark and snapshot.mark[0] >= revision:
                if snapshot.model is None:
                    raise InputError("there are no tags to give yet: add one, and answer a page")
                if snapshot.validated:
                    return snapshot.index, snapshot.model
            if error := self.fitter.error or (snapshot is None and self.encoder.error):
                raise error
            time.sleep(_WAIT_SECONDS)
        raise NotReadyError("fewtag is stopping")

    def predictor(self, view: View, column: int) -> Predictor | None:
        """A model that knows this tag's latest answers. None if there is nothing to go by."""
        standing, entry = view.standing, view.tags[column]
        answers, tag = standing.values[:, column], Tag(entry.name, entry.description)
        if view.index.summary is None or not (self.workspace.uses_names or (answers == 1).any()):
            return None
        digest, shared = standing.digest(column), view.snapshot.predictors.get(tag)
        if shared and (shared.taught == digest or (answers != UNKNOWN).sum() > SETTLED_ANSWERS):
            return shared
        self.encoder.text_ready.wait()
        with self._fitting:
            if self._alone[0] is not view.index:
                self._alone = (view.index, {})
            alone = self._alone[1]
            if tag not in alone or alone[tag].taught != digest:
                earlier = shared or alone.get(tag)
                alone[tag] = fit_alone(self.workspace, view.index, standing, tag, earlier)
                self.activity.finish()
            return alone[tag]
