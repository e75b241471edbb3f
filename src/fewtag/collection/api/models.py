"""`Collection`'s methods for fitting a model and asking it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewtag.collection.api.images import PathLike
from fewtag.collection.api.tags import TagMethods, as_tags
from fewtag.collection.labels import importing
from fewtag.collection.labels.current import current_labels
from fewtag.collection.modelling import earlier, fitting, searching, suggesting
from fewtag.collection.modelling.evaluating import Evaluation, evaluate
from fewtag.collection.modelling.fitting import Trained
from fewtag.collection.modelling.model import Model, read_model
from fewtag.collection.modelling.predicting import Predictions
from fewtag.collection.modelling.searching import Match
from fewtag.collection.modelling.suggesting import Suggestion, Suspect
from fewtag.collection.notebook import display
from fewtag.core.errors import InputError
from fewtag.core.records import Box, TaggedItem
from fewtag.formats.read.options import ColumnRoles
from fewtag.formats.write.frames import choose_backend, tags_frame
from fewtag.learn.records import Quality


class ModelMethods(TagMethods):
    _weights: str | None = None
    _trained: Trained | None = None

    def fit(
        self, *, names: bool = True, min_precision: float | None = None, keep_learning: bool = True
    ) -> Quality:
        """Learn every tag, validate the model, and keep it.

        Parameters
        ----------
        names : bool, default True
            Whether tag names count as evidence, with an encoder that reads text.
        min_precision : float, optional
            Set thresholds for this precision, not for the best F1.
        keep_learning : bool, default True
            False stops starting from the model of `load_model(path, keep_learning=True)`.

        Returns
        -------
        Quality
            `micro_f1`, a sentence on its `basis`, and `precision`, `recall` and `has_skill` for
            each of `tags`. None means too few labels to say.

        Examples
        --------
        >>> quality = photos.fit()
        >>> quality.micro_f1 is None  # Eight labels are too few for an estimate.
        True
        """
        self.workspace.choose(names=names, min_precision=min_precision, fixed_model=False)
        if not keep_learning:
            self.workspace.choose(earlier_model=None)
        self._trained = fitting.train(self.workspace, self.table)
        self.workspace.remember()
        model = fitting.with_own_thresholds(self.workspace, self._trained.model)
        return display.shown_quality(model.quality, model.names)

    def predict(self, *, evidence: bool = False) -> Iterator[TaggedItem]:
        """Give the tags of every image, by path. People's answers override the model.

        Parameters
        ----------
        evidence : bool, default False
            Also give each guessed tag's `where`: the `Box` that its evidence lies in, or None.

        Returns
        -------
        iterator of TaggedItem
            Each with `path`, `box`, `size`, and `tags` with `name`, `confidence` and `by_person`.

        Examples
        --------
        >>> last = list(photos.predict())[-1]
        >>> last.path, [(tag.name, tag.by_person) for tag in last.tags]
        ('11.png', [('blue', False)])
        """
        return display.shown_predictions(self.folder, self.predictions(), evidence=evidence)

    def to_frame(self, backend: str | None = None) -> Any:
        """Give the tags as a DataFrame, with a row for each image and given tag.

        Parameters
        ----------
        backend : {"pandas", "polars"}, optional
            By default the first of them that is installed.

        Returns
        -------
        DataFrame
            With `path`, `tag`, `confidence`, and `given_by`: "person" or "model". Regions also have
            their box's edges. An image with no tag has no row.

        Examples
        --------
        >>> photos.to_frame().tail(1)[["path", "tag", "given_by"]].values.tolist()
        [['11.png', 'blue', 'model']]
        """
        backend = choose_backend(backend)
        return tags_frame(self.predict(), backend, regions=self.options.regions)

    def scores(self) -> Iterator[tuple[list[tuple[str, Box | None]], np.ndarray]]:
        """Give the model's probabilities, a chunk at a time.

        Returns
        -------
        iterator of (items, probabilities)
            (path, box) pairs, and an array whose columns are in the order of `tags`.

        Examples
        --------
        >>> items, probabilities = next(photos.scores())
        >>> probabilities.shape
        (12, 2)
        """
        return self.predictions().scores()

    def suggest(self, n: int, *, random: bool = False) -> list[Suggestion]:
        """Choose the images whose labels would teach most. It needs neither labels nor tags.

        Parameters
        ----------
        n : int
            The most to choose.
        random : bool, default False
            Draw all at random. They teach less, and measure the quality.

        Returns
        -------
        list of Suggestion
            Each with `path`, `box`, and whether it was drawn at `random`.

        Examples
        --------
        >>> picks = photos.suggest(2)
        >>> [pick.path >= "08.png" for pick in picks]
        [True, True]
        """
        table, workspace = self.table, self.workspace
        answered = len(current_labels(workspace, table).rows) > 0
        has_model = workspace.options.fixed_model or workspace.options.earlier_model
        can_fit = has_model or answered or (self.tags and workspace.uses_names)
        model = self.model() if can_fit and not random else None
        picks = suggesting.suggest(workspace, table, model, n, all_random=random)
        return display.shown_suggestions(self.folder, picks)

    def suspects(self, n: int | None = None) -> list[Suspect]:
        """Rank people's answers, with the likeliest mistakes first.

        Parameters
        ----------
        n : int, optional
            The most to list.

        Returns
        -------
        list of Suspect
            Each with an `answer`, and its `chance_wrong`.

        Examples
        --------
        >>> _ = photos.answer("08.png", {"red": False, "blue": True})
        >>> photos.suspects(1)[0].answer.path
        '08.png'
        """
        return suggesting.find_suspects(self.table, self.trained(), n)

    def search(
        self, text: str | None = None, *, like: PathLike | None = None, n: int = 20
    ) -> list[Match]:
        """Find the images that best fit a text, or an example.

        Parameters
        ----------
        text : str, optional
            It needs an encoder that reads text.
        like : path, optional
            An image, inside the folder or not. It is left out of the results.
        n : int, default 20
            The most to list.

        Returns
        -------
        list of Match
            Each with `path`, `box` and `score`, best first.

        Examples
        --------
        >>> (match,) = photos.search(like="01.png", n=1)
        >>> match.path in ("03.png", "05.png", "07.png", "09.png", "11.png")
        True
        """
        workspace = self.workspace
        if like is not None and text is None:
            table = self.table
            example, row = searching.find_example(workspace, table, Path(like))
            space = fitting.load_summary(workspace, table).space
            scores = searching.example_scores(table, space, example)
            return display.shown_matches(self.folder, searching.best_matches(table, scores, n, row))
        if text is None or like is not None:
            raise InputError("search takes either a text or an example")
        workspace.require_text_encoder()
        scores = searching.text_scores(workspace, self.table, text)
        matches = searching.best_matches(self.table, scores, n, None)
        return display.shown_matches(self.folder, matches)

    def evaluate(
        self,
        truth: Any,
        *,
        encoding: str | None = None,
        columns: ColumnRoles | None = None,
        separator: str | None = None,
        tags: Sequence[str] = (),
        by_folder: bool = False,
    ) -> Evaluation:
        """Score the model against a file of labels, leaving out the answers it learned from.

        Parameters
        ----------
        truth : path, DataFrame or dict
            Any that `import_labels` takes. The model does not learn from it.
        encoding : str, optional
            Of a text file that is not UTF-8, UTF-16 or cp1252.
        columns : str or dict, optional
            As for `import_labels`.
        separator : str, optional
            What parts the tags in a cell, if not a semicolon or a comma.
        tags : list of str, optional
            Score only these. By default every tag counts, even one that the truth never names.
        by_folder : bool, default False
            Score each folder too.

        Returns
        -------
        Evaluation
            The number of `items` scored, `measures` such as `map` and `micro_f1`, their 95%
            `intervals`, the `folders`, and `confusions` for groups of classes.

        Examples
        --------
        >>> _ = Path("truth.csv").write_text("\\n".join(rows))
        >>> result = photos.evaluate("truth.csv")
        >>> result.items, round(result.measures.map, 2)
        (4, 1.0)
        """
        self._need_scan()
        known, regions = as_tags(self.tags), self.workspace.options.regions
        read = importing.read_source(
            self.workspace,
            truth,
            tags=known,
            regions=regions,
            encoding=encoding,
            separator=separator,
            columns=columns,
            truth=True,
        )
        only = [tag.name for tag in as_tags(tags)]
        result = evaluate(self.workspace, self.predictions(), read, tags=only, by_folder=by_folder)
        return display.shown_evaluation(result)

    def load_model(self, path: PathLike, *, keep_learning: bool = False) -> None:
        """Tag with a saved model, its encoder and its vocabulary, until `fit` is called.

        Parameters
        ----------
        path : path
            A file from `save_model`.
        keep_learning : bool, default False
            Start every later fit from the model, so that this collection's answers correct it and
            add tags to it. `fit(keep_learning=False)` ends that.

        Examples
        --------
        >>> photos.save_model("colours.model")
        >>> with fewtag.Collection("photos", state="other-state") as other:
        ...     other.load_model("colours.model")
        ...     other.tags
        ['red', 'blue']
        """
        self.adopt(read_model(Path(path)), keep_learning=keep_learning)

    # What follows serves the command line, the report and the page.

    def adopt(self, model: Model, *, keep_learning: bool = False) -> None:
        if keep_learning:
            earlier.check_can_learn_on(model)
        fitting.adopt_model(self.workspace, model, self._weights, keep_tags=keep_learning)
        if keep_learning:
            earlier.keep_as_start(self.workspace, model)
        self._table = self._trained = None

    def model(self) -> Model:
        """The validated model for the answers as they are now, with people's own thresholds."""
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
        labels = current_labels(self.workspace, self.table, model.names)
        return Predictions(model, labels, self.workspace.cores)
