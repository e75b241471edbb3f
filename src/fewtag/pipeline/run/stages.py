"""`Pipeline`: the stages from files to predictions, each run when it is first needed."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fewtag.core.errors import InputError
from fewtag.index import encoding
from fewtag.index.encoding import Encoded, Scanned
from fewtag.index.items import ItemTable
from fewtag.labels.current import current_labels
from fewtag.labels.imports import storing
from fewtag.learn.model.summary import Summary
from fewtag.pipeline import fitting, promising
from fewtag.pipeline.fitting import Trained
from fewtag.pipeline.kept_model import is_current, kept_model, with_own_thresholds
from fewtag.pipeline.model import Model
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.summary import load_summary
from fewtag.project.workspace import Workspace


class Pipeline:
    """A workspace, with the table and the model that this process has made from it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._scanned_without: tuple[str, ...] | None = None
        """The globs that the last scan left out, or None if a scan is due."""
        self._table: ItemTable | None = None
        self._trained: Trained | None = None
        self._trial_files: TemporaryDirectory[str] | None = None

    def scan(self) -> Scanned:
        scanned = encoding.scan(self.workspace)
        self._scanned_without, self._table = self.workspace.options.exclude, None
        return scanned

    def ensure_scanned(self) -> None:
        if self._scanned_without != self.workspace.options.exclude:
            self.scan()

    def encode(self, scheduler: str | None = None) -> Encoded:
        self.ensure_scanned()
        self._table = None
        encoded, self._table = encoding.encode(self.workspace, scheduler)
        storing.settle(self.workspace)
        return encoded

    @property
    def table(self) -> ItemTable:
        self.ensure_scanned()
        if self._table is None:
            self.encode()
        assert self._table is not None
        return self._table

    @property
    def loaded_table(self) -> ItemTable | None:
        return self._table

    def drop_table(self) -> None:
        """Call it when other items may be wanted: new labels can bring boxes, or lift a limit."""
        self._table = None

    def drop_results(self) -> None:
        self._table = self._trained = None

    def start_over(self) -> None:
        """Call it when other files may belong to the collection."""
        self._scanned_without = None
        self.drop_results()

    @property
    def tags(self) -> list[str]:
        """The tags in use, or those of a saved model that is on trial."""
        if self.workspace.settings.trial.get("fixed_model") and (
            model := kept_model(self.workspace)
        ):
            return model.names
        return [tag.name for tag in self.workspace.vocabulary.active()]

    def fit(self) -> Model:
        """Fit a model now, whether or not the last one stands."""
        self._trained = fitting.train(self.workspace, self.table)
        self.workspace.remember()
        return with_own_thresholds(self.workspace, self._trained.model)

    def model(self) -> Model:
        """The validated model for the answers as they are now, with people's own thresholds."""
        workspace = self.workspace
        if not (workspace.exists and self.tags):
            raise InputError(f"{workspace.folder} has no tags yet: run fewtag tag or fewtag review")
        table, options = self.table, workspace.options
        model = self._trained.model if self._trained else kept_model(workspace)
        if model is None or not is_current(workspace, table, model):
            model = self.trained().model
        if options.fixed_model and (options.min_precision or options.min_recall):
            labels = current_labels(workspace, table, model.names)
            model = promising.for_this_folder(model, options, labels)
        return with_own_thresholds(workspace, model)

    def trained(self) -> Trained:
        """A current model with its validation, which only a fit in this process has."""
        workspace, table = self.workspace, self.table
        if workspace.options.fixed_model:
            raise InputError(
                "the model in use came from a file, and is not fitted here: to let this folder's "
                "labels correct it, run tag with --keep-learning"
            )
        if self._trained is None or not is_current(workspace, table, self._trained.model):
            self._trained = fitting.train(workspace, table)
        return self._trained

    def summary(self) -> Summary:
        trained = self._trained
        if trained and trained.labels.table is self.table:
            return trained.summary
        return load_summary(self.workspace, self.table)

    def predictions(self) -> Predictions:
        model = self.model()
        labels = current_labels(self.workspace, self.table, model.names)
        return Predictions(model, labels, self.workspace.cores)

    def try_out(self, **options: Any) -> None:
        """Work with options that are not remembered, and keep what is fitted out of the state."""
        workspace = self.workspace
        if self._trial_files is None:
            self._trial_files = TemporaryDirectory(prefix="fewtag-trial-")
            workspace.model_files = Path(self._trial_files.name)
            copy_model_files(workspace.state, workspace.model_files)
        workspace.settings.try_out(**options)
        self.drop_results()

    def end_trial(self, *names: str) -> None:
        """Drop these of the trial's options, or all. With the last of them, its model goes too."""
        workspace, before = self.workspace, self.workspace.options
        workspace.settings.end_trial(*names)
        if workspace.options != before:
            self.drop_results()
        if self._trial_files and not workspace.settings.trial:
            self._trial_files.cleanup()
            self._trial_files, workspace.model_files = None, workspace.state

    def limit_to(self, limit: int | None) -> None:
        if limit is None:
            self.end_trial("limit")
        elif limit != self.workspace.options.limit:
            self.try_out(limit=limit)

    def close(self) -> None:
        self.end_trial()
        self.workspace.database.close()


def copy_model_files(source: Path, target: Path) -> None:
    """The models and codebooks. The rest can be large, and is made again if it is needed."""
    for path in source.glob("*.safetensors"):
        if not path.stem.startswith(("summary", "explore-")):
            shutil.copyfile(path, target / path.name)
