"""`Collection`: the whole flow, one method for each step."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from fewtag.collection.indexing import encoding
from fewtag.collection.indexing.encoding import Encoded, Scanned
from fewtag.collection.indexing.items import ItemTable
from fewtag.collection.labels import answering, importing
from fewtag.collection.labels.answers import Conflict, conflicts, each_answer, resolve
from fewtag.collection.modelling import fitting, searching, suggesting
from fewtag.collection.modelling.evaluating import Evaluation, evaluate
from fewtag.collection.modelling.fitting import Trained
from fewtag.collection.modelling.model import Model, read_model, write_model
from fewtag.collection.modelling.predicting import Predictions
from fewtag.collection.modelling.searching import Match
from fewtag.collection.modelling.suggesting import Suggestion, Suspect
from fewtag.collection.outputs import exporting
from fewtag.collection.outputs.destinations import check_destinations
from fewtag.collection.outputs.exporting import Exported
from fewtag.collection.status import Status, describe
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.core.records import Answer, Box, Problem, Tag, TaggedItem
from fewtag.formats.xmp.sidecars import SidecarReport, undo_sidecars
from fewtag.images.find import find_images
from fewtag.learn.records import Quality

PathLike = str | os.PathLike[str]


class Collection:
    """A folder of images, and what is known about them.

    Methods return data and print nothing. Each runs the steps before it that have not run yet:
    `predict` fits, `fit` encodes, `encode` scans. An option left at None is as it was last time.
    """

    def __init__(
        self,
        folder: PathLike,
        state: PathLike | None = None,
        *,
        encoder: str | None = None,
        method: str | None = None,
        dtype: str | None = None,
        model_folder: PathLike | None = None,
        seed: int | None = None,
        device: str = "auto",
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.workspace = Workspace(
            Path(folder),
            None if state is None else Path(state),
            jobs=jobs,
            device=device,
            progress=progress or Progress(),
        )
        self._weights = str(Path(model_folder).resolve()) if model_folder else None
        given = {"encoder": encoder, "method": method, "dtype": dtype, "seed": seed}
        given["model_folder"] = self._weights
        self.workspace.choose(**{name: value for name, value in given.items() if value is not None})
        self._scanned = False
        self._table: ItemTable | None = None
        self._trained: Trained | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the state's files. Everything is saved already."""
        self.workspace.database.close()

    def scan(self, exclude: Sequence[str] | None = None) -> Scanned:
        """Find the images, leaving out paths that match a glob. No file is read."""
        if exclude is not None:
            self.workspace.choose(exclude=exclude)
        scanned = encoding.scan(self.workspace)
        self._scanned, self._table = True, None
        return scanned

    def add_tags(self, tags: Iterable[str | Tag], *, only: bool = False) -> None:
        """Add to the vocabulary. With `only`, set every other tag aside, keeping its answers."""
        with self.workspace.database.transaction():
            ids = self.workspace.vocabulary.add(_as_tags(tags), declared=True)
            if only:
                self.workspace.vocabulary.keep_only(ids.values())

    def import_labels(
        self,
        source: PathLike,
        *,
        tags: Iterable[str | Tag] = (),
        partial: bool | None = None,
        regions: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
    ) -> list[Problem]:
        """Take answers from a file, "keywords" or "folders", and give the rows that were not used.

        An image that the source lists says no to its other tags and to `tags`, unless `partial`.
        With `regions`, COCO, VOC and Label Studio files label their boxes, not whole images.
        """
        self._need_scan()
        listed = _as_tags(tags)
        imported = importing.read_source(
            self.workspace,
            source,
            tags=listed,
            regions=regions,
            encoding=encoding,
            separator=separator,
        )
        self.add_tags(listed)
        importing.store_source(self.workspace, imported, tags=listed, partial=partial)
        if imported.has_boxes:
            self.workspace.choose(regions=True)
        self.workspace.remember()
        self._table = None
        return imported.unmatched

    def set_regions(self, source: PathLike | None) -> list[Problem]:
        """Describe the boxes in a file from now on, or with None whole images again."""
        self._need_scan()
        boxes = None if source is None else importing.read_boxes(self.workspace, Path(source))
        importing.store_regions(self.workspace, boxes)
        self.workspace.choose(regions=boxes is not None)
        self.workspace.remember()
        self._table = None
        return boxes.unmatched if boxes else []

    def answer(
        self, path: PathLike, tags: Mapping[str, bool | None], *, box: Box | None = None
    ) -> int:
        """Say yes, no or None (unknown) to tags of one image. Gives an id for `undo`."""
        self._need_scan()
        item = answering.find_item(self.workspace, Path(path).as_posix(), box)
        if self._table and item not in self._table.row_of:
            self._table = None
        return answering.save_answers(self.workspace, {item: tags})

    def undo(self, action: int | None = None) -> int | None:
        """Take back what `answer` or the review page saved, by default the latest."""
        return answering.undo(self.workspace, action)

    def forget(self, source: PathLike) -> str:
        """Withdraw all the answers that came from a source, and give its full name."""
        self._table = None
        return importing.forget_source(self.workspace, source)

    def labels(self) -> Iterator[Answer]:
        """Every yes and no that people have given, for images that are now missing too."""
        return each_answer(self.workspace)

    def conflicts(self) -> list[Conflict]:
        """Where imported sources contradict each other."""
        return conflicts(self.workspace, resolve(self.workspace))

    def encode(self, *, limit: int | None = None, scheduler: str | None = None) -> Encoded:
        """Encode what is new. With `limit`, work from now on with at most so many images."""
        self.workspace.choose(limit=limit)
        self._need_scan()
        self._table = None
        encoded, self._table = encoding.encode(self.workspace, scheduler)
        return encoded

    def vectors(self) -> tuple[list[tuple[str, Box | None]], np.ndarray]:
        """The (path, box) of each encoded image or region, by path, and their float16 vectors."""
        table = self.table
        boxes = (table.items[row].box for row in table.line_rows)
        return list(zip(table.line_paths, boxes, strict=True)), table.vectors[table.line_rows]

    def fit(self, *, names: bool = True, min_precision: float | None = None) -> Quality:
        """Learn every tag, and say how good the result is estimated to be."""
        self.workspace.choose(names=names, min_precision=min_precision, fixed_model=False)
        self._trained = fitting.train(self.workspace, self.table)
        self.workspace.remember()
        return self._trained.model.quality

    def predict(self) -> Iterator[TaggedItem]:
        """The tags of every image, by path. People's answers override the model."""
        return self.predictions().tagged()

    def scores(self) -> Iterator[tuple[list[tuple[str, Box | None]], np.ndarray]]:
        """Chunks of (path, box) pairs, with the model's probabilities in the order of `tags`."""
        return self.predictions().scores()

    def suggest(self, n: int, *, random: bool = False) -> list[Suggestion]:
        """Up to n images whose labels would teach most. It needs neither labels nor tags.

        With `random`, all are drawn at random: they teach less, and measure the quality.
        """
        table, workspace = self.table, self.workspace
        answered = len(fitting.match_answers(table, resolve(workspace))[0]) > 0
        can_fit = workspace.options.fixed_model or answered or (self.tags and workspace.uses_names)
        model = self.model() if can_fit and not random else None
        return suggesting.suggest(workspace, table, model, n, all_random=random)

    def suspects(self, n: int | None = None) -> list[Suspect]:
        """People's answers, or the first n of them, with the likeliest mistakes first."""
        return suggesting.find_suspects(self.table, self.trained(), n)

    def search(
        self, text: str | None = None, *, like: PathLike | None = None, n: int = 20
    ) -> list[Match]:
        """The n images that best fit a text, or that are most `like` an image, itself aside."""
        workspace = self.workspace
        if like is not None and text is None:
            table = self.table
            example, row = searching.find_example(workspace, table, Path(like))
            space = fitting.load_summary(workspace, table).space
            scores = searching.example_scores(table, space, example)
            return searching.best_matches(table, scores, n, row)
        if text is None or like is not None:
            raise InputError("search takes either a text or an example")
        workspace.require_text_encoder()
        scores = searching.text_scores(workspace, self.table, text)
        return searching.best_matches(self.table, scores, n, None)

    def evaluate(self, truth: PathLike, *, encoding: str | None = None) -> Evaluation:
        """Score the model against a file of labels, leaving out the answers it learned from."""
        self._need_scan()
        tags, regions = _as_tags(self.tags), self.workspace.options.regions
        read = importing.read_source(
            self.workspace, truth, tags=tags, regions=regions, encoding=encoding
        )
        return evaluate(self.workspace, self.predictions(), read)

    def export(
        self,
        format: str,
        output: PathLike | None = None,
        *,
        dry_run: bool = False,
        application: str = "digikam",
        include: Sequence[str] = (),
    ) -> Exported:
        """Write the tags as csv, jsonl, coco or labelstudio to `output`, or as xmp sidecars.

        Sidecars are named for `application`. They leave out the model's guesses at tags for which
        validation shows no skill, except those in `include`.
        """
        workspace, path = self.workspace, None if output is None else Path(output)
        exporting.check_export(workspace, format, path)
        predictions = self.predictions()
        if path:
            return exporting.export_file(workspace, predictions, format, path, dry_run=dry_run)
        return exporting.export_keywords(
            workspace, predictions, application=application, include=include, dry_run=dry_run
        )

    def undo_export(self, *, dry_run: bool = False) -> SidecarReport:
        """Take fewtag's keywords back out of the sidecars, keeping every edit made since."""
        folder, progress = self.workspace.folder, self.workspace.progress
        paths = [file.path for file in find_images(folder)[0]]
        return undo_sidecars(folder, paths, dry_run=dry_run, progress=progress)

    def save_model(self, path: PathLike) -> None:
        """Write a file from which `load_model` tags any other folder."""
        check_destinations(self.workspace, [Path(path)])
        write_model(self.model(), Path(path))

    def load_model(self, path: PathLike) -> None:
        """Tag with a saved model, its encoder and its vocabulary, until `fit` is called."""
        self.adopt(read_model(Path(path)))

    def status(self) -> Status:
        return describe(self.workspace)

    @property
    def tags(self) -> list[str]:
        return [tag.name for tag in self.workspace.vocabulary.active()]

    # What follows serves the command line, the report and the page.

    @property
    def table(self) -> ItemTable:
        if self._table is None:
            self.encode(limit=self.workspace.options.limit)
        assert self._table is not None
        return self._table

    def adopt(self, model: Model) -> None:
        fitting.adopt_model(self.workspace, model, self._weights)
        self._table = self._trained = None

    def model(self) -> Model:
        """The model for the answers as they are now, with people's own thresholds."""
        workspace = self.workspace
        if not (workspace.exists and self.tags):
            raise InputError(f"{workspace.folder} has no tags yet: run fewtag tag or fewtag review")
        table = self.table
        model = self._trained.model if self._trained else fitting.kept_model(workspace)
        if model is None or not fitting.is_current(workspace, table, model):
            model = self.trained().model
        return fitting.with_own_thresholds(workspace, model)

    def trained(self) -> Trained:
        """A current model with its validation, which only a fit in this process has."""
        workspace, table = self.workspace, self.table
        if workspace.options.fixed_model:
            raise InputError("the model in use came from a file: run tag without --model first")
        if self._trained is None or not fitting.is_current(workspace, table, self._trained.model):
            self._trained = fitting.train(workspace, table)
        return self._trained

    def predictions(self) -> Predictions:
        model = self.model()
        return Predictions(self.table, model, resolve(self.workspace, model.names))

    def _need_scan(self) -> None:
        if not self._scanned:
            self.scan()


def _as_tags(tags: Iterable[str | Tag]) -> list[Tag]:
    if isinstance(tags, str):
        raise InputError("give a list of tags, not one string")
    return [Tag(tag) if isinstance(tag, str) else tag for tag in tags]
