"""The thread that refits the model whenever the answers change: first quickly, then validated."""

import threading
import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fewtag.core.errors import FewtagError, InputError
from fewtag.core.records import Item
from fewtag.index.items import ItemTable
from fewtag.labels.current import current_labels
from fewtag.learn.active.suspects import rank_suspects
from fewtag.pipeline import fitting
from fewtag.pipeline.fitting import Trained
from fewtag.pipeline.kept_model import is_current, kept_model, with_own_thresholds
from fewtag.pipeline.predicting import Predictions
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.workspace import Workspace
from fewtag.review.live.activity import Activity, StoppedError
from fewtag.review.live.background_encoder import BackgroundEncoder, explained
from fewtag.review.live.index.items import ItemIndex
from fewtag.review.live.index.shortlists import Scored, Shortlist, make_shortlists
from fewtag.review.live.index.threshold_counts import ThresholdCounter, ThresholdCounts

PAUSE_SECONDS = 0.6
"""A refit waits so long after a save, to leave the processor to the page that follows it."""
VALIDATE_SECONDS = 2.0
RETRY_SECONDS = 30.0
SUSPECT_CHANCE = 0.3
_POLL_SECONDS = 0.2
_QUICKLY_RELATED = 2000


class Mark(NamedTuple):
    """What a snapshot was made from."""

    revision: int
    """Of the answers, which tells the newer of two marks."""
    model: str
    thresholds: str
    """The fingerprints of what a fit depends on, and of the thresholds that people have set."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An index, and a model's results on all of it. A newer one replaces it whole."""

    index: ItemIndex
    mark: Mark | None = None
    fitted: Predictions | None = None
    """The model, with its automatic thresholds, and the labels that it learned from."""
    validated: bool = False
    """Whether the suspects come from this model's own validation."""
    shortlists: dict[str, Shortlist] = field(default_factory=dict)
    threshold_counts: dict[str, ThresholdCounts] = field(default_factory=dict)
    given: dict[str, int] = field(default_factory=dict)
    """By tag, the lines of a download that have it."""
    unsure: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """The rows with a tag that is neither given nor ruled out."""
    suspects: dict[str, list[tuple[Item, int]]] | None = None
    """By tag, the items whose answer looks wrong, with that answer, most suspect first.

    None if there are too few answers to check them against each other.
    """


def current_mark(workspace: Workspace) -> Mark:
    with workspace.database.transaction(write=False):
        model = fingerprint(workspace, Input.ANSWERS | Input.MODEL_OPTIONS)
        return Mark(workspace.database.revision, model, fingerprint(workspace, Input.THRESHOLDS))


class BackgroundFitter(threading.Thread):
    def __init__(
        self, workspace: Workspace, activity: Activity, encoder: BackgroundEncoder
    ) -> None:
        super().__init__(name="fewtag-learning", daemon=True)
        self._workspace, self._activity, self._encoder = workspace, activity, encoder
        self.snapshot: Snapshot | None = None
        self.version = 0
        """Rises with each snapshot."""
        self.error: FewtagError | None = None
        self.moving = False
        """Whether a newer table is being prepared."""
        self.quick_seconds = 0.0
        """The processor time that the last quick refit took."""
        self.hurry = threading.Event()
        """Set by a request that wants the validated model, which then comes without a pause."""
        self._table: ItemTable | None = None
        self._quick: Predictions | None = None
        self._quick_lock = threading.Lock()
        self._mark: Mark | None = None
        self._changed_at = self._failed_at = -np.inf

    def run(self) -> None:
        while not self._activity.stopping.wait(_POLL_SECONDS):
            try:
                self._step()
            except StoppedError:
                break
            except Exception as error:
                self.error, self._failed_at = explained(error), time.monotonic()
            finally:
                self._activity.finish()
        self._workspace.database.close()

    def latest(self, snapshot: Snapshot) -> Predictions | None:
        """The snapshot's model, or a quick refit that has seen newer answers."""
        quick, fitted = self._quick, snapshot.fitted
        if quick is None or quick.labels.table is not snapshot.index.table:
            return fitted
        seen = fitted.labels.revision if fitted else snapshot.mark.revision if snapshot.mark else -1
        return quick if quick.labels.revision > seen else fitted

    def refit_quickly(self, index: ItemIndex) -> Predictions:
        """A quick refit on the answers as they are now. Requests and this thread share it."""
        assert index.summary is not None
        self._encoder.text_ready.wait()
        with self._quick_lock:
            workspace, quick = self._workspace, self._quick
            now = (id(index.table), workspace.database.revision)
            if quick is None or (id(quick.labels.table), quick.labels.revision) != now:
                fitted, started = self.snapshot and self.snapshot.fitted, time.thread_time()
                previous = fitted.model if fitted else None
                trained = fitting.refit_quickly(workspace, index.table, index.summary, previous)
                self.quick_seconds = time.thread_time() - started
                quick = self._quick = Predictions(trained.model, trained.labels)
            return quick

    def _step(self) -> None:
        if (mark := current_mark(self._workspace)) != self._mark:
            self._mark, self._changed_at, self._failed_at = mark, time.monotonic(), -np.inf
        if time.monotonic() < self._failed_at + RETRY_SECONDS:
            return
        self.moving = not self._encoder.finished
        quiet, snapshot = time.monotonic() - self._changed_at, self.snapshot
        if (table := self._encoder.newer_table()) and not _same(table, self._table):
            self._table = table
        if self._table is None:
            return
        if not snapshot or snapshot.index.table is not self._table or not snapshot.index.summary:
            self._move_to(self._table, mark)
        elif self.hurry.is_set():
            if not (snapshot.mark and snapshot.mark.model == mark.model and snapshot.validated):
                self._refit(snapshot.index, mark, validate=True)
            self.hurry.clear()
        elif snapshot.mark != mark:
            if quiet >= PAUSE_SECONDS:
                self._refit(snapshot.index, mark, validate=False)
        elif snapshot.fitted and not snapshot.validated and quiet >= VALIDATE_SECONDS:
            self._refit(snapshot.index, mark, validate=True)

    def _move_to(self, table: ItemTable, mark: Mark) -> None:
        """Switch to a new table. If the old one has a model, it is shown until the new one has."""
        index, first = ItemIndex.of(table), not (self.snapshot and self.snapshot.fitted)
        if self.snapshot is None and len(table.items) > _QUICKLY_RELATED:
            self._publish(Snapshot(index))
        index = index.related(self._workspace)
        if first:
            self._publish(Snapshot(index))
        self._refit(index, mark, validate=False)

    def _refit(self, index: ItemIndex, mark: Mark, *, validate: bool) -> None:
        workspace, table = self._workspace, index.table
        snapshot = replace(self.snapshot or Snapshot(index), index=index, mark=mark)
        with workspace.database.transaction(write=False):
            labels = current_labels(workspace, table)
            model = snapshot.fitted.model if snapshot.fitted else kept_model(workspace)
            stands = model is not None and is_current(workspace, table, model)
        try:
            has_tags, has_labels = bool(labels.answers.tags), len(labels.rows) > 0
            fitting.check_can_fit(workspace, has_tags=has_tags, has_labels=has_labels)
            fitting.check_classes(workspace)
        except InputError:
            self._publish(Snapshot(index, mark))
            return
        if model and stands and not validate:
            fitted = Predictions(model, labels)
        elif fitting.can_refit_quickly(workspace) and not validate:
            self._activity.start("Learning", 1)
            fitted, snapshot = self.refit_quickly(index), replace(snapshot, validated=False)
        else:
            self._encoder.text_ready.wait()
            trained = fitting.train(workspace, table, index.summary, spare_cores=1)
            fitted = Predictions(trained.model, trained.labels)
            snapshot = replace(snapshot, validated=True, suspects=_suspects(trained))
        self._publish(self._surveyed(snapshot, fitted))

    def _surveyed(self, snapshot: Snapshot, fitted: Predictions) -> Snapshot:
        """Score every item once, for each tag's shortlist and its count at each threshold."""
        model = with_own_thresholds(self._workspace, fitted.model)
        predictions, given = Predictions(model, fitted.labels), np.zeros(len(model.tags), int)
        in_use = zip(model.thresholds.tolist(), fitted.model.thresholds.tolist(), strict=True)
        counter = ThresholdCounter(model, dict(enumerate(in_use)))
        unsure = list[np.ndarray]()

        def score(rows: np.ndarray) -> Scored:
            probabilities, answers = predictions.probabilities(rows), fitted.labels.at(rows)
            lines = snapshot.index.lines[rows]
            given[:] += lines @ predictions.decide(probabilities, answers)
            unsure.append(rows[model.unsure(probabilities, answers).any(axis=1)])
            counter.add(rows, probabilities, answers, lines)
            self._activity.advance(len(rows))
            return probabilities, answers

        self._activity.start("Tagging", len(snapshot.index.shuffled))
        found = make_shortlists(snapshot.index.shuffled, score, model.borders)
        shortlists = dict(zip(model.names, found, strict=True))
        counts = dict(zip(model.names, given.tolist(), strict=True))
        return replace(
            snapshot,
            fitted=fitted,
            shortlists=shortlists,
            threshold_counts=counter.by_tag,
            given=counts,
            unsure=np.concatenate(unsure),
        )

    def _publish(self, snapshot: Snapshot) -> None:
        self.snapshot, self.error = snapshot, None
        self.version += 1


def _same(table: ItemTable, other: ItemTable | None) -> bool:
    return other is not None and (table.items, table.line_paths) == (other.items, other.line_paths)


def _suspects(trained: Trained) -> dict[str, list[tuple[Item, int]]] | None:
    labels, found = trained.labels, dict[str, list[tuple[Item, int]]]()
    if trained.fit.held_out is None:
        return None
    rows, columns, chances = rank_suspects(labels.evidence, trained.fit.held_out)
    likely = chances >= SUSPECT_CHANCE
    for row, column in zip(rows[likely].tolist(), columns[likely].tolist(), strict=True):
        suspect = labels.table.items[labels.rows[row]], int(labels.values[row, column])
        found.setdefault(trained.model.names[column], []).append(suspect)
    return found
