"""`Session`: the background threads, and a consistent view of their work for each request."""

import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewtag.collection import Collection
from fewtag.core.errors import FewtagError, InputError
from fewtag.core.records import Problem, Tag
from fewtag.images.find import excluder
from fewtag.labels.current import CurrentLabels, current_labels
from fewtag.pipeline.evidence import spots
from fewtag.pipeline.fitting import can_refit_quickly
from fewtag.pipeline.kept_model import with_own_thresholds
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.run.saved_models import learn_from_answers
from fewtag.review.live.activity import Activity
from fewtag.review.live.background_encoder import BackgroundEncoder
from fewtag.review.live.background_fitter import BackgroundFitter, Mark, Snapshot, current_mark
from fewtag.review.live.background_watcher import BackgroundWatcher
from fewtag.review.live.cards import Card, parse_id
from fewtag.review.live.index.items import ItemIndex
from fewtag.store.vocabulary import TagEntry

QUICK_SECONDS = 1.0
"""If the last quick refit took longer than this, a grid shows the last model and does not wait."""
FIRST_FIT_SECONDS = 3.0
"""With a method that has no quick refit, a new tag's grid waits so long for the background fit."""
_POLL_SECONDS = 0.05
_STOP_SECONDS = 3


class NotReadyError(FewtagError):
    """What was asked for needs work that is still going on."""


@dataclass(frozen=True, eq=False)
class View:
    """The latest snapshot and model, with the vocabulary and the labels as they are now."""

    snapshot: Snapshot
    mark: Mark
    tags: list[TagEntry]
    labels: CurrentLabels
    fitted: Predictions | None
    """The latest model, with its automatic thresholds and the labels that it learned from."""
    predictions: Predictions | None
    """That model with own thresholds and current labels. Every guess on the page comes from it."""
    uses_names: bool

    @property
    def index(self) -> ItemIndex:
        return self.snapshot.index

    @property
    def is_fitted(self) -> bool:
        """Whether the snapshot has seen every answer, and the options as they are now."""
        return self.snapshot.mark is not None and self.snapshot.mark.model == self.mark.model

    @property
    def is_validated(self) -> bool:
        """Whether its model is the one that a download would use now."""
        fitted = self.snapshot.fitted
        return self.is_fitted and fitted is self.fitted and bool(fitted and fitted.model.stamp)

    def can_guess(self, tag: str) -> bool:
        """Whether there is a name or a yes to learn the tag from."""
        return len(self.labels.saying(tag, 1)) > 0 or self.uses_names

    def with_evidence(self, cards: Sequence[Card], tag: str) -> list[Card]:
        """The cards, each with where the model sees the tag most, if it can say."""
        if not (cards and self.predictions and tag in self.predictions.model.names):
            return list(cards)
        rows = self.index.rows([parse_id(card.id) for card in cards])
        found = spots(self.predictions, rows, self.predictions.labels.column(tag))
        return [replace(card, **spot._asdict()) for card, spot in zip(cards, found, strict=True)]

    def has_guesses(self, tag: str) -> bool:
        """Whether the model has learned the tag as it is now named and described."""
        entry, fitted = self.tags[self.labels.column(tag)], self.fitted
        if fitted is None or Tag(entry.name, entry.description) not in fitted.model.tags:
            return False
        return self.can_guess(tag) and (self.uses_names or len(fitted.labels.saying(tag, 1)) > 0)


class Session:
    """Any thread may call it. Within `with`, encoding and refitting go on in the background."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.workspace = workspace = collection.workspace
        learn_from_answers(collection.pipeline)
        self.activity = Activity(workspace.progress)
        self.encoder = BackgroundEncoder(workspace, self.activity)
        self._watcher = BackgroundWatcher(workspace, self.activity, self.encoder.changes.put)
        self.fitter = BackgroundFitter(workspace, self.activity, self.encoder)
        self._resolving = threading.Lock()
        self._view: View | None = None

    def __enter__(self) -> Self:
        """Start, and raise whatever fails at once, such as an encoder that does not exist."""
        with ExitStack() as on_failure:
            on_failure.callback(self.activity.stopping.set)
            # Before the scan, so that no file falls between the two.
            self._watcher.start()
            self._watcher.begun.wait()
            self.encoder.passed_over = self.collection.scan().skipped
            self.workspace.progress = self.activity
            self.encoder.start()
            self.activity.begun.wait()
            # Files that cannot be read are listed on the page.
            if self.encoder.error and not self.encoder.unreadable:
                raise self.encoder.error
            on_failure.pop_all()
        self.fitter.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.activity.stopping.set()
        # A fit cannot be interrupted, and abandoning it loses nothing.
        for thread in (self.encoder, self.fitter, self._watcher):
            thread.join(_STOP_SECONDS)

    @property
    def is_idle(self) -> bool:
        """Whether nothing will change until someone does something."""
        if not self.encoder.finished or self.fitter.moving:
            return False
        snapshot = self.fitter.snapshot
        if snapshot is None or snapshot.mark != current_mark(self.workspace):
            return False
        return snapshot.validated or snapshot.fitted is None

    @property
    def snapshot(self) -> Snapshot:
        if (snapshot := self.fitter.snapshot) is None:
            raise NotReadyError("no image has been encoded yet")
        return snapshot

    @property
    def skipped(self) -> list[Problem]:
        """The files that were left out, and why."""
        return sorted({*self.encoder.passed_over, *self.encoder.unreadable})

    def state_id(self) -> str:
        """A lasting id, under which a browser keeps the unsent answers for this state."""
        database = self.workspace.database
        with database.transaction():
            known = database.setting("collection_id") or secrets.token_hex(8)
            database.remember("collection_id", known)
        return known

    def view(self) -> View:
        workspace = self.workspace
        with self._resolving:
            snapshot, last = self.snapshot, self._view
            table, fitted = snapshot.index.table, self.fitter.latest(snapshot)
            with workspace.database.transaction(write=False):
                mark = current_mark(workspace)
                if (
                    last
                    and (last.snapshot, last.mark) == (snapshot, mark)
                    and last.fitted is fitted
                ):
                    return last
                unchanged = last and last.mark.model == mark.model and last.index.table is table
                labels = last.labels if last and unchanged else current_labels(workspace, table)
                predictions = self._predictions(fitted, labels) if fitted else None
                tags, names = workspace.vocabulary.active(), workspace.uses_names
            self._view = View(snapshot, mark, tags, labels, fitted, predictions, names)
            return self._view

    def view_for(self, tag: str) -> View:
        """A view whose model has learned this tag's latest answers, if that takes little time."""
        view = self.view()
        if not view.can_guess(tag) or view.index.summary is None:
            return view
        is_quick = can_refit_quickly(self.workspace)
        if view.fitted and view.has_guesses(tag):
            then, now = view.fitted.labels, view.labels
            learned = all(np.array_equal(then.saying(tag, v), now.saying(tag, v)) for v in (0, 1))
            if learned or not is_quick or self.fitter.quick_seconds > QUICK_SECONDS:
                return view
        if is_quick:
            self.fitter.refit_quickly(view.index)
            self.activity.finish()
        deadline = time.monotonic() + FIRST_FIT_SECONDS
        while not (view := self.view()).has_guesses(tag) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return view

    def validated_predictions(self) -> Predictions:
        """Wait for a validated model of every answer given so far: the one that downloads use."""
        self.workspace.settings.reload()
        revision, is_excluded = (
            self.workspace.database.revision,
            excluder(self.workspace.options.exclude),
        )
        table, holds_excluded = None, False
        while not self.activity.stopping.is_set():
            view = self.view() if self.fitter.snapshot else None
            if view and view.index.table is not table:
                table = view.index.table
                holds_excluded = any(map(is_excluded, table.line_paths))
            # Files that have just been excluded leave the table with the next scan.
            view = None if holds_excluded else view
            seen = view.snapshot.mark if view else None
            if view and seen and (view.is_fitted or seen.revision > revision):
                if (fitted := view.snapshot.fitted) is None:
                    raise InputError("there are no tags to give yet: add one, and answer a page")
                # The view's own model may be a quick refit, if someone has gone on answering.
                if fitted.model.stamp:
                    return self._predictions(fitted, view.labels)
            if error := self.fitter.error or (view is None and self.encoder.error):
                raise error
            self.fitter.hurry.set()
            time.sleep(_POLL_SECONDS)
        raise NotReadyError("fewtag is stopping")

    def _predictions(self, fitted: Predictions, labels: CurrentLabels) -> Predictions:
        model = with_own_thresholds(self.workspace, fitted.model)
        if model.names != labels.answers.tags:
            labels = current_labels(self.workspace, labels.table, model.names)
        return Predictions(model, labels)
