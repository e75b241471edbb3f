"""The thread that keeps a model in step with the answers, whoever gives them."""

import threading
import time
from dataclasses import dataclass, field, replace

import numpy as np

from fewtag.collection.indexing.items import ItemTable
from fewtag.collection.labels.answers import resolve
from fewtag.collection.modelling import fitting
from fewtag.collection.modelling.fitting import Trained
from fewtag.collection.modelling.model import Model
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import FewtagError, InputError
from fewtag.core.records import Item, Tag
from fewtag.learn.active.suspects import rank_suspects
from fewtag.review.live.activity import Activity, StoppedError
from fewtag.review.live.background_encoder import BackgroundEncoder, explained
from fewtag.review.live.current_labels import CurrentLabels
from fewtag.review.live.item_index import ItemIndex
from fewtag.review.live.predictors import Predictor, survey

PAUSE_SECONDS = 0.6
"""A refit waits so long after a save, to leave the processor to the page that follows it."""
VALIDATE_SECONDS = 2.0
RETRY_SECONDS = 30.0
SUSPECT_CHANCE = 0.3
_POLL_SECONDS = 0.2
_QUICKLY_RELATED = 2000

Mark = tuple[int, tuple[float | None, ...]]
"""The revision, and the thresholds that people have set."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A index and what is known of it. It never changes: a newer one takes its place."""

    index: ItemIndex
    mark: Mark | None = None
    model: Model | None = None
    validated: bool = False
    """Whether the estimates and the suspects are this very model's."""
    predictors: dict[Tag, Predictor] = field(default_factory=dict)
    given: dict[str, int] = field(default_factory=dict)
    suspects: dict[str, list[tuple[Item, int]]] = field(default_factory=dict)
    """By tag, the items whose answer looks wrong, with that answer, most suspect first."""
    no_model: str = ""
    """Why there can be none."""


def current_mark(workspace: Workspace) -> Mark:
    with workspace.database.transaction(write=False):
        own = tuple(tag.threshold for tag in workspace.vocabulary.active())
        return workspace.database.revision, own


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
        self._table: ItemTable | None = None
        self._trained: Trained | None = None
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
        elif snapshot.mark != mark:
            if quiet >= PAUSE_SECONDS:
                self._refit(snapshot.index, mark, validate=False)
        elif snapshot.model and not snapshot.validated and quiet >= VALIDATE_SECONDS:
            self._refit(snapshot.index, mark, validate=True)

    def _move_to(self, table: ItemTable, mark: Mark) -> None:
        """The page keeps the old index until the new one has a model, if it has an old one."""
        index, first = ItemIndex.of(table), not (self.snapshot and self.snapshot.model)
        if self.snapshot is None and len(table.items) > _QUICKLY_RELATED:
            self._publish(Snapshot(index))
        index = index.related(self._workspace)
        if first:
            self._publish(Snapshot(index))
        self._refit(index, mark, validate=False)

    def _refit(self, index: ItemIndex, mark: Mark, *, validate: bool) -> None:
        workspace, table, before = self._workspace, index.table, self.snapshot
        with workspace.database.transaction(write=False):
            standing = CurrentLabels.of(table, resolve(workspace))
            model = before.model if before and before.model else fitting.kept_model(workspace)
            is_current = model is not None and fitting.is_current(workspace, table, model)
        try:
            has_tags, has_labels = bool(standing.answers.tags), len(standing.rows) > 0
            fitting.check_can_fit(workspace, has_tags=has_tags, has_labels=has_labels)
        except InputError as error:
            self._publish(Snapshot(index, mark, no_model=str(error)))
            return
        snapshot = replace(before or Snapshot(index), index=index, mark=mark, no_model="")
        if model is None or validate or not is_current:
            self._encoder.text_ready.wait()
            previous = None if validate else self._trained
            trained = self._trained = fitting.train(workspace, table, previous, spare_cores=1)
            model, standing = trained.model, CurrentLabels.of(table, trained.labelled.answers)
            validated = validate or trained.fit.held_out is not None
            suspects = _suspects(trained, table) if validated else snapshot.suspects
            snapshot = replace(snapshot, validated=validated, suspects=suspects)
        thresholded = fitting.with_own_thresholds(workspace, model)
        predictors, given = survey(workspace, index, model, thresholded, standing)
        self._publish(replace(snapshot, model=model, predictors=predictors, given=given))

    def _publish(self, snapshot: Snapshot) -> None:
        self.snapshot, self.error = snapshot, None
        self.version += 1


def _same(table: ItemTable, other: ItemTable | None) -> bool:
    return other is not None and (table.items, table.line_paths) == (other.items, other.line_paths)


def _suspects(trained: Trained, table: ItemTable) -> dict[str, list[tuple[Item, int]]]:
    labelled, found = trained.labelled, dict[str, list[tuple[Item, int]]]()
    if trained.fit.held_out is None:
        return found
    rows, columns, chances = rank_suspects(labelled.evidence, trained.fit.held_out)
    likely = chances >= SUSPECT_CHANCE
    for row, column in zip(rows[likely].tolist(), columns[likely].tolist(), strict=True):
        suspect = table.items[labelled.rows[row]], int(labelled.evidence.answers[row, column])
        found.setdefault(trained.model.names[column], []).append(suspect)
    return found
