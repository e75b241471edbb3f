"""`Collection`: the whole flow, one method for each step."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.core.records import Answer, Box, Problem, Tag, TaggedItem
from fewtag.export import remembered_options
from fewtag.export.backup import write_backup
from fewtag.export.keywords import undo_keywords
from fewtag.export.registry import refuse_foreign_options
from fewtag.export.results import Exported
from fewtag.formats.read.options import ColumnRoles
from fewtag.formats.write.frames import choose_backend, tags_frame
from fewtag.formats.xmp.changes import SidecarReport
from fewtag.images.choices import as_text, parse_bands, parse_window
from fewtag.index.encoding import Encoded, Scanned
from fewtag.labels import editing, grouping
from fewtag.labels.answers import Conflict, conflicts, each_answer, resolve
from fewtag.labels.imports import reading
from fewtag.labels.imports.copies import conflicts_of_copies
from fewtag.learn.records import Quality
from fewtag.notebook import display
from fewtag.notebook.progress import default_progress
from fewtag.pipeline import suggesting
from fewtag.pipeline.counting import Count, count_tags
from fewtag.pipeline.destinations import check_destinations
from fewtag.pipeline.discovering import Member
from fewtag.pipeline.evaluating import Evaluation
from fewtag.pipeline.run import discovery, program_input, queries, saved_models
from fewtag.pipeline.run.stages import Pipeline
from fewtag.pipeline.run.unusual import find_unusual
from fewtag.pipeline.searching import Match
from fewtag.pipeline.status import Status, describe
from fewtag.pipeline.suggesting import Suggestion, Suspect
from fewtag.pipeline.unusual import Unusual
from fewtag.project.listed_files import listed_paths, state_for
from fewtag.project.options import DECLARED
from fewtag.project.workspace import Workspace
from fewtag.store.history import Change, History

PathLike = str | os.PathLike[str]


class Collection:
    """A folder of images, and what is known about them.

    Methods return data and print nothing. Each runs the steps before it that have not run yet:
    `predict` fits, `fit` encodes, `encode` scans.

    Options are remembered, as those of the commands are, and the folder's fewtag.toml can set them
    too. One that is left at None stays as it is, a list adds to the list that holds, and
    `clear_options` sets any back to its default.

    Parameters
    ----------
    folder : path
        The images, subfolders included.
    state : path, optional
        Where answers and the model are kept; by default ``.fewtag`` in the folder.
    encoder : str, optional
        Such as "siglip2", which is the default, "dinov2" or "picsom".
    detail : {"quick", "whole", "patches", "tiles"}, optional
        How closely images are looked at. A new collection has "patches", which finds small things
        at almost no cost; "tiles" also encodes crops; "quick" is for great numbers of small crops.
        Only siglip2 and dinov2 have these.
    layers : bool, optional
        Whether the encoder's middle layers are kept, as they are in a new collection.
    bands : sequence of int, optional
        The bands or channels of TIFFs and other deep files to show as red, green and blue, from 1.
    window : (low, high), optional
        The values to show as black and as white in files of more than 8 bits. By default they are
        taken from a sample of the files.
    method : {"auto", "multitask", "rsslda"}, optional
        The default model, that of Loeff et al., or that of Zhuang et al.
    dtype : {"auto", "float32"}, optional
        "float32" forces the plain, slower encoder.
    model_folder : path, optional
        The encoder's files, in place of the hub's.
    seed : int, optional
        For every random choice.
    device : {"auto", "cpu", "cuda", "mps"}, default "auto"
        Where the encoder runs. "auto" is where it ran before, or else a GPU if there is one.
    jobs : int, optional
        Worker processes; by default one for each core.
    progress : Progress, optional
        Receives reports of slow work. In Jupyter, the default is a bar.
    remember : bool, default True
        Whether these options replace those that an existing state holds.

    Examples
    --------
    Make twelve pictures, red and blue by turns, and label eight. The examples of the methods each
    go on from here.

    >>> from pathlib import Path
    >>> import numpy as np
    >>> from PIL import Image
    >>> import fewtag
    >>> Path("photos").mkdir()
    >>> rng, rows = np.random.default_rng(0), ["path,tags"]
    >>> for n in range(12):
    ...     tag, colour = ("blue", (40, 60, 200)) if n % 2 else ("red", (200, 40, 40))
    ...     pixels = rng.normal(colour, 30, (4, 4, 3)).clip(0, 255).astype(np.uint8)
    ...     Image.fromarray(pixels).resize((48, 48)).save(f"photos/{n:02}.png")
    ...     rows.append(f"{n:02}.png,{tag}")
    >>> _ = Path("labels.csv").write_text("\\n".join(rows[:9]))
    >>> photos = fewtag.Collection("photos", encoder="picsom")
    >>> photos.import_labels("labels.csv")
    []
    >>> photos.tags
    ['red', 'blue']
    """

    def __init__(
        self,
        folder: PathLike,
        state: PathLike | None = None,
        *,
        encoder: str | None = None,
        detail: str | None = None,
        layers: bool | None = None,
        bands: Iterable[int] | str | None = None,
        window: Iterable[float] | str | None = None,
        method: str | None = None,
        dtype: str | None = None,
        model_folder: PathLike | None = None,
        seed: int | None = None,
        device: str = "auto",
        jobs: int | None = None,
        progress: Progress | None = None,
        remember: bool = True,
    ) -> None:
        jobs, device = DECLARED["jobs"].parse(jobs), DECLARED["device"].parse(device)
        progress = progress or default_progress()
        self.workspace = workspace = Workspace(
            Path(folder), _path(state), jobs=jobs, device=device, progress=progress
        )
        self.folder, self.pipeline = workspace.folder, Pipeline(workspace)
        given: dict[str, Any] = {"encoder": encoder, "method": method, "dtype": dtype, "seed": seed}
        given |= {"model_folder": model_folder, "detail": detail, "layers": layers}
        given |= {"bands": as_text(parse_bands(bands)), "window": as_text(parse_window(window))}
        workspace.settings.remembers = remember or not workspace.exists
        workspace.settings.begin(self.folder, given)

    @classmethod
    def from_files(
        cls, paths: Iterable[PathLike], state: PathLike | None = None, **options: Any
    ) -> Self:
        """Make a collection of listed files, from any folders. Results name them as they are given.

        Parameters
        ----------
        paths : list or column of paths
            Absolute, or relative to the working directory. That stands in for the folder, outside
            which `export` writes no keywords.
        state : path, optional
            Where answers and the model are kept. The default, among the user's data, belongs to
            these very files: name one if the list will change.
        **options
            As for `Collection`.

        Returns
        -------
        Collection

        Examples
        --------
        >>> with fewtag.Collection.from_files(["photos/00.png"], "own", encoder="picsom") as some:
        ...     some.vectors()[0]
        [('photos/00.png', None)]
        """
        listed = listed_paths(paths)
        collection = cls(Path.cwd(), state or state_for(listed), **options)
        collection.workspace.listed = listed
        return collection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the state's files. Everything is saved already, and `with` does this too.

        Examples
        --------
        >>> photos.close()
        """
        self.pipeline.close()

    def status(self) -> Status:
        """Describe the collection as of its last scan, without reading an image.

        Returns
        -------
        Status
            Counts of `images` and `labelled` ones, the `tags` and their `groups`, the `sources`,
            the remembered `options`, the `estimate` and `quality` of the last validated model, and
            the `rounds` of labelling.

        Examples
        --------
        >>> status = photos.status()
        >>> status.images, status.labelled
        (12, 8)
        """
        return describe(self.workspace)

    def clear_options(self, *names: str) -> None:
        """Set remembered options back to their defaults, as `--clear` does.

        Parameters
        ----------
        *names : str
            Such as "exclude", "min_precision" or "under". "model" lets go of a saved model, and
            "regions" goes back to whole images.

        Examples
        --------
        >>> _ = photos.scan(exclude=["1*.png"])
        >>> photos.clear_options("exclude")
        >>> photos.scan().files
        12
        """
        program_input.clear_options(self.pipeline, names)

    def scan(self, exclude: Sequence[str] | None = None) -> Scanned:
        """Find the images. No file is read.

        Parameters
        ----------
        exclude : list of str, optional
            Globs of more paths to leave out, from now on. An empty list clears them all.

        Returns
        -------
        Scanned
            The number of `files`, and those `skipped`, as (path, reason).

        Examples
        --------
        >>> photos.scan(exclude=["1*.png"]).files
        10
        """
        if exclude is not None:
            self.workspace.settings.give(exclude=exclude)
            self.workspace.remember()
        return self.pipeline.scan()

    def encode(self, *, limit: int | None = None, scheduler: str | None = None) -> Encoded:
        """Encode the images that are new.

        Parameters
        ----------
        limit : int, optional
            Try the next steps on at most so many: the labelled, then random ones. That holds for
            this object, until `encode` is called again, and the state keeps its own model.
        scheduler : str, optional
            The address of a Dask cluster to encode on.

        Returns
        -------
        Encoded
            Counts of `encoded` and `cached` images, and lists of `skipped` and `replaced` ones.

        Examples
        --------
        >>> done = photos.encode()
        >>> done.encoded + done.cached
        12
        """
        self.pipeline.limit_to(DECLARED["limit"].parse(limit))
        return self.pipeline.encode(scheduler)

    def vectors(self) -> tuple[list[tuple[str, Box | None]], np.ndarray]:
        """Give the encoder's vector for each image or region, by path.

        Returns
        -------
        items : list of (path, box)
            `box` is None for a whole image.
        vectors : ndarray of shape (n_items, n_dimensions)
            In float16.

        Examples
        --------
        >>> items, vectors = photos.vectors()
        >>> items[0], len(vectors)
        (('00.png', None), 12)
        """
        table = self.pipeline.table
        boxes = (table.items[row].box for row in table.line_rows)
        return list(zip(table.line_paths, boxes, strict=True)), table.vectors[table.line_rows]

    def add_tags(self, tags: Iterable[str | Tag], *, only: bool = False) -> list[str]:
        """Add to the vocabulary.

        Parameters
        ----------
        tags : list of str or Tag
            The parents of a nested tag are added with it. Without `only`, the former name of a
            renamed or merged tag makes a new tag.
        only : bool, default False
            Set every other tag aside, keeping its answers.

        Returns
        -------
        list of str
            The tags as the vocabulary spells them.

        Examples
        --------
        >>> photos.add_tags(["RED", fewtag.Tag("sky", "a clear sky")])
        ['red', 'sky']
        """
        return editing.add_tags(self.workspace, _as_tags(tags), only=only)

    def rename_tag(self, tag: str, name: str, *, description: str | None = None) -> str:
        """Rename a tag and those below it. Labels that use the old name still reach it.

        Parameters
        ----------
        tag : str
            A tag in use.
        name : str
            Its new name, which no other tag may have.
        description : str, optional
            New text to match in place of the name; an empty one removes it.

        Returns
        -------
        str
            The new name as the vocabulary spells it.

        Examples
        --------
        >>> photos.rename_tag("red", "warm|red")
        'warm|red'
        >>> photos.tags
        ['warm|red', 'blue', 'warm']
        """
        editing.rename_tag(self.workspace, tag, name, description)
        return self.workspace.vocabulary.spelling(name)

    def merge_tags(self, tag: str, into: str) -> str:
        """Make two tags one. An image with a yes to either keeps it.

        Parameters
        ----------
        tag : str
            The tag that goes. It must have no tags below it.
        into : str
            The tag that remains.

        Returns
        -------
        str
            The name that remains.

        Examples
        --------
        >>> photos.merge_tags("blue", into="red")
        'red'
        >>> photos.tags
        ['red']
        """
        editing.merge_tags(self.workspace, tag, into)
        return self.workspace.vocabulary.spelling(into)

    def delete_tag(self, tag: str) -> None:
        """Delete a tag and those below it. Their answers come back if they are added again.

        Parameters
        ----------
        tag : str
            A tag in use.

        Examples
        --------
        >>> photos.delete_tag("blue")
        >>> photos.tags
        ['red']
        """
        editing.delete_tag(self.workspace, tag)

    def set_threshold(self, tag: str, threshold: float | None) -> None:
        """Set the probability from which a tag is given. It lasts through refits.

        Parameters
        ----------
        tag : str
            A tag in use.
        threshold : float or None
            From 0 to 1, or None for the automatic one.

        Examples
        --------
        >>> photos.set_threshold("red", 0)
        >>> [tag.name for tag in list(photos.predict())[11].tags]
        ['blue', 'red']
        """
        editing.set_threshold(self.workspace, tag, threshold)

    def set_single_label(self, on: bool = True) -> None:
        """Make all tags one group, from now on: an image has one class.

        A group's probabilities sum to 1, its likeliest tag is given, and a yes is a no to the rest.
        "None of them" is a class too if a labelled image has none.

        Parameters
        ----------
        on : bool, default True
            False makes the tags independent again.

        Examples
        --------
        >>> photos.set_single_label()
        >>> {len(image.tags) for image in photos.predict()}
        {1}
        """
        editing.set_group(self.workspace, None, on)

    def set_one_of(self, parent: str, on: bool = True) -> None:
        """Make a parent's children one group, as `set_single_label` does with all tags.

        Parameters
        ----------
        parent : str
            A tag in use, with tags below it.
        on : bool, default True
            False makes them independent again, even if a table's column made them a group.

        Examples
        --------
        >>> _ = photos.add_tags(["light|day", "light|night"])
        >>> photos.set_one_of("light")
        >>> _ = photos.answer("08.png", {"light|day": True})
        >>> [(x.tag, x.value) for x in photos.labels() if x.path == "08.png"]
        [('light', True), ('light|day', True), ('light|night', False)]
        """
        editing.set_group(self.workspace, parent, on)

    @property
    def tags(self) -> list[str]:
        """The names of the tags in use, in the order in which they came.

        Examples
        --------
        >>> photos.tags
        ['red', 'blue']
        """
        return self.pipeline.tags

    @property
    def groups(self) -> dict[str, list[str]]:
        """The tags that exclude each other, by their parent, which is "" for those at the top.

        Examples
        --------
        >>> photos.set_single_label()
        >>> photos.groups
        {'': ['red', 'blue']}
        """
        return grouping.groups_of(self.workspace, self.tags).by_parent()

    def import_labels(
        self,
        source: Any,
        *,
        name: str = "table",
        tags: Iterable[str | Tag] = (),
        partial: bool | None = None,
        regions: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        columns: ColumnRoles | None = None,
        all_rows: bool | None = None,
        on_purpose: bool | None = None,
    ) -> list[Problem]:
        """Take answers from a source, replacing its earlier ones for the images that it lists.

        Parameters
        ----------
        source : path, DataFrame, dict, "keywords" or "folders"
            A file of labels, the images' own keywords, or their folders' names. A pandas or polars
            DataFrame is read as its CSV file would be. A dict holds columns, or else for each path
            its tags, or True, False or None by tag.
        name : str, default "table"
            What a DataFrame or a dict is called. Those of one name are one source.
        tags : list of str or Tag, optional
            More tags, to which the listed images say no.
        partial : bool, optional
            Whether a tag that an image's row leaves out is unknown, not a no. Kept for the source.
        regions : bool, default False
            COCO, YOLO and such files label their boxes, not whole images.
        encoding : str, optional
            Of a text file that is not UTF-8, UTF-16 or cp1252.
        separator : str, optional
            What parts the tags in a cell, if not a semicolon or a comma.
        columns : str or dict, optional
            The headings that serve as `path`, `folder`, `tags`, `answer` and the four box edges, as
            in ``"path=File,tags=Species"`` or ``{"tags": ["scene", "light"]}``.
        all_rows : bool, optional
            Whether every row counts, or only those that differ from the tags.csv that the table was
            made from. It is needed only where that cannot be told.
        on_purpose : bool, optional
            With "keywords": whether the missing guesses that were asked about count as noes, or
            are to be written again.

        Returns
        -------
        list of (path, reason)
            The rows that were not used, and those whose path now shows another picture.

        Examples
        --------
        >>> _ = Path("more.csv").write_text("path,tags\\n08.png,red\\nlost.png,red")
        >>> [row.path for row in photos.import_labels("more.csv")]
        ['lost.png']
        >>> photos.import_labels({"09.png": "blue", "10.png": ["red"]})
        []
        """
        return program_input.import_labels(
            self.pipeline,
            source,
            _as_tags(tags),
            partial,
            name=name,
            regions=regions,
            encoding=encoding,
            separator=separator,
            columns=columns,
            all_rows=all_rows,
            on_purpose=on_purpose,
        )

    def set_regions(
        self,
        source: PathLike | None,
        *,
        columns: ColumnRoles | None = None,
        min_confidence: float | None = None,
    ) -> list[Problem]:
        """Describe the boxes in a file from now on, in place of whole images.

        Parameters
        ----------
        source : path or None
            A file of boxes, or None for whole images again.
        columns : str or dict, optional
            As for `import_labels`.
        min_confidence : float, optional
            Leave out a detector's boxes below this, which is remembered as `region_confidence`.
            For MegaDetector, the default is its usual cut.

        Returns
        -------
        list of (path, reason)
            The rows that were not used.

        Examples
        --------
        >>> _ = Path("boxes.csv").write_text("path,xmin,ymin,xmax,ymax\\n08.png,0,0,40,30")
        >>> photos.set_regions("boxes.csv")
        []
        >>> photos.vectors()[0]
        [('08.png', Box(xmin=0, ymin=0, xmax=40, ymax=30))]
        """
        return program_input.set_regions(
            self.pipeline, _path(source), columns=columns, min_confidence=min_confidence
        )

    def answer(
        self, path: PathLike, tags: Mapping[str, bool | None], *, box: Box | None = None
    ) -> int:
        """Answer for one image. Such answers beat any import.

        Parameters
        ----------
        path : path
            The image, within the folder.
        tags : dict
            True, False or None (unknown) by tag. A new tag joins the vocabulary.
        box : Box, optional
            The region, after `set_regions`.

        Returns
        -------
        int
            An id for `undo`.

        Examples
        --------
        >>> action = photos.answer("08.png", {"red": True, "blue": False})
        >>> photos.status().labelled
        9
        """
        return program_input.answer(self.pipeline, Path(path), tags, box)

    def undo(self, action: int | None = None) -> int | None:
        """Take back a save of answers or an edit of the tags, from any program or page.

        Parameters
        ----------
        action : int, optional
            Its id; by default the latest.

        Returns
        -------
        int or None
            The id, or None if there was nothing to take back.

        Examples
        --------
        >>> action = photos.answer("08.png", {"red": True})
        >>> photos.undo() == action
        True
        """
        return editing.undo(self.workspace, action).action

    def redo(self, action: int | None = None) -> int | None:
        """Restore what `undo` took back, as the newest change.

        Parameters
        ----------
        action : int, optional
            Its id; by default the last that was undone, unless a change has been made since.

        Returns
        -------
        int or None
            The id, or None if there was nothing to restore.

        Examples
        --------
        >>> photos.delete_tag("blue")
        >>> photos.undo() == photos.redo()
        True
        >>> photos.tags
        ['red']
        """
        return editing.redo(self.workspace, action).action

    def history(self, n: int = 100, *, undone: bool = False) -> list[Change]:
        """List the changes that `undo` can take back, newest first.

        Parameters
        ----------
        n : int, default 100
            The most to list.
        undone : bool, default False
            List those that `redo` can restore too.

        Returns
        -------
        list of Change
            Each with `id`, `time` in seconds since 1970, a `note`, `remarks` and `undone`.

        Examples
        --------
        >>> action = photos.answer("08.png", {"red": True})
        >>> [change.note for change in photos.history()]
        ['08.png: red, yes']
        """
        return History(self.workspace.database).latest(n, undone=undone)

    def forget(self, source: PathLike) -> str:
        """Withdraw all the answers that came from a source.

        Parameters
        ----------
        source : path, "keywords", "folders" or "review"
            As `status` lists it, or its file name.

        Returns
        -------
        str
            The source's full name.

        Examples
        --------
        >>> name = photos.forget("labels.csv")
        >>> list(photos.labels())
        []
        """
        self._need_state()
        self.pipeline.drop_table()
        return reading.forget_source(self.workspace, source)

    def labels(self) -> Iterator[Answer]:
        """Give every yes and no from people, by path, for missing images too.

        Returns
        -------
        iterator of Answer
            Each with `path`, `box`, `tag`, `value`, `source` and `random`.

        Examples
        --------
        >>> [(x.tag, x.value) for x in photos.labels() if x.path == "00.png"]
        [('red', True), ('blue', False)]
        """
        return each_answer(self.workspace)

    def conflicts(self) -> list[Conflict]:
        """List where imported sources, or the rows for copies of one photo, contradict each other.

        Returns
        -------
        list of Conflict
            Each with `path`, `tag`, `yes_from`, `no_from`, and the answer that is `kept`.

        Examples
        --------
        >>> _ = Path("more.csv").write_text("path,tags\\n00.png,blue")
        >>> _ = photos.import_labels("more.csv")
        >>> [(x.path, x.tag, x.kept) for x in photos.conflicts()]
        [('00.png', 'blue', True)]
        """
        table = resolve(self.workspace)
        return [*conflicts(self.workspace, table), *conflicts_of_copies(self.workspace, table)]

    def fit(
        self,
        *,
        names: bool | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        keep_learning: bool = True,
    ) -> Quality:
        """Learn every tag, validate the model, and keep it.

        Parameters
        ----------
        names : bool, optional
            Whether tag names count as evidence, with an encoder that reads text. At first they do.
        min_precision : float, optional
            Set the thresholds so that this share of the given tags is right.
        min_recall : float, optional
            Set them so that this share of the true tags is given or unsure. `status().promise`
            says whether the labels prove either.
        keep_learning : bool, default True
            False stops starting from the model of `load_model(path, keep_learning=True)`.

        Returns
        -------
        Quality
            The estimate `micro_f1`, which needs random labels, and a sentence on its `basis`; the
            `agreement` with all the labels; and for each of `tags`, `precision`, `recall`,
            `agreed_precision`, `agreed_recall` and `has_skill`. None means too few labels to say.

        Examples
        --------
        >>> quality = photos.fit()
        >>> quality.micro_f1 is None  # Eight labels are too few for an estimate.
        True
        """
        self.workspace.settings.give(
            names=names, min_precision=min_precision, min_recall=min_recall
        )
        saved_models.give_back_model(self.pipeline)
        if not keep_learning:
            saved_models.stop_learning_on(self.workspace)
        model = self.pipeline.fit()
        model.warn_of_unfit_names()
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
        return display.shown_predictions(
            self.folder, self.pipeline.predictions(), evidence=evidence
        )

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
        return tags_frame(self.predict(), backend, regions=self.workspace.options.regions)

    def counts(self) -> list[Count]:
        """Estimate how many images have each tag, in the whole collection and in each folder.

        Returns
        -------
        list of Count
            Each with `folder`, `tag`, `images`, `count`, and a 95% interval from `low` to `high`.
            The whole collection comes first, with an empty `folder`.

        Examples
        --------
        >>> sorted((row.tag, row.images, round(row.count)) for row in photos.counts())
        [('blue', 12, 6), ('red', 12, 6)]
        """
        return count_tags(self.pipeline.predictions()).rows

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
        return self.pipeline.predictions().scores()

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
        picks = queries.suggest(self.pipeline, n, random=random)
        return display.shown_suggestions(self.workspace, picks)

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
        return suggesting.find_suspects(self.pipeline.table, self.pipeline.trained(), n)

    def discover(self, n: int | None = None) -> list[Member]:
        """Sort the images into clusters. It needs neither labels nor tags.

        Parameters
        ----------
        n : int, optional
            How many clusters to make. By default the images decide.

        Returns
        -------
        list of Member
            Every image, with `path`, `box`, the number of its `cluster`, and the `name` proposed
            for that, or None. The largest cluster comes first, and in each the most typical image.

        Examples
        --------
        >>> members = photos.discover(2)
        >>> len({(int(member.path[:2]) % 2, member.cluster) for member in members})
        2
        """
        return display.shown_members(self.workspace, discovery.discover(self.pipeline, n))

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
        matches = queries.search(self.pipeline, text, _path(like), n)
        return display.shown_matches(self.workspace, matches)

    def unusual(self, n: int | None = None) -> list[Unusual]:
        """Rank the unlabelled images by how unlike the labelled ones they are.

        With no labels, that finds the outliers. With only good examples, labelled `(none)`, it
        finds defects. With classes, it finds kinds that have no label yet.

        Parameters
        ----------
        n : int, optional
            The most to list; by default, all.

        Returns
        -------
        list of Unusual
            Each with `path`, `box` and `score`, the most unusual first. If the collection has
            patches, the first 200 also have `where`, the oddest part, and `when` or `page`.

        Examples
        --------
        >>> sorted(image.path for image in photos.unusual())
        ['08.png', '09.png', '10.png', '11.png']
        """
        return display.shown_matches(self.workspace, find_unusual(self.pipeline, n).images)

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
        only = [tag.name for tag in _as_tags(tags)]
        how = {"encoding": encoding, "separator": separator, "columns": columns}
        result = queries.evaluate(self.pipeline, truth, only, by_folder, **how)
        return display.shown_evaluation(result)

    def load_model(self, path: PathLike, *, keep_learning: bool = False) -> None:
        """Tag with a saved model, its encoder and its vocabulary, until `fit` is called.

        A collection that has tags of its own only tries the model: its state stays as it was.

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
        model = saved_models.load_model(self.pipeline, Path(path), keep_learning=keep_learning)
        model.warn_of_unfit_names()

    def export(
        self,
        format: str,
        output: PathLike | None = None,
        *,
        dry_run: bool = False,
        application: str | None = None,
        include: Sequence[str] | None = None,
        embed: bool | None = None,
        under: str | None = None,
        exclude_tags: Sequence[str] | None = None,
        bom: bool | None = None,
        gap: float | None = None,
        timezone: str | None = None,
        clock: Sequence[str] | None = None,
        copy: bool | None = None,
    ) -> Exported:
        """Write the tags for other programs. The options from `application` on are remembered.

        Parameters
        ----------
        format : str
            "csv", "jsonl", "coco", "labelstudio", "events" or "megadetector" for a file,
            "camtrap-dp" or "folders" for a folder, or "xmp" for a sidecar beside each image.
        output : path, optional
            That file or folder.
        dry_run : bool, default False
            Report what would change, and neither write nor remember anything.
        application : {"digikam", "darktable", "immich", "lightroom"}, optional
            Name new sidecars as this one does. At first it is "digikam".
        include : list of str, optional
            Tags whose guesses become keywords although validation shows no skill.
        embed : bool, optional
            Write keywords into JPEG, TIFF, PNG, HEIC and DNG files. It needs exiftool.
        under : str, optional
            A new keyword, beneath which guesses are filed.
        exclude_tags : list of str, optional
            More tags to leave out, with all below them. An empty list clears them all.
        bom : bool, optional
            Whether a CSV file starts with the byte-order mark by which Excel knows UTF-8. By
            default, one that is not plain ASCII does.
        gap : float, optional
            A longer pause than so many seconds starts a new event. By default 60.
        timezone : str, optional
            The zone of the cameras' clocks, such as "Europe/Madrid", for files that state none.
        clock : list of str, optional
            What to add to the times in a subfolder, such as ``["north=+1h"]``.
        copy : bool, optional
            Whether "folders" makes copies, even where it could make links.

        Returns
        -------
        Exported
            The number of `items`, a report on `sidecars`, its sums `by_tag`, the tags
            `withheld` from keywords, and the files `left_out` of events.

        Examples
        --------
        >>> photos.export("jsonl", "tags.jsonl").items
        12
        """
        given: dict[str, Any] = {
            "application": application,
            "include": include,
            "embed": embed,
            "under": under,
        }
        given |= {"exclude_tags": exclude_tags, "bom": bom, "gap": gap, "timezone": timezone}
        given |= {"clock": clock, "copy": copy}
        refuse_foreign_options(format, [name for name, value in given.items() if value])
        workspace, predict = self.workspace, self.pipeline.predictions
        return remembered_options.export(
            workspace, predict, format, _path(output), given, dry_run=dry_run
        )

    def export_labels(
        self,
        output: PathLike,
        *,
        suspects: bool = False,
        n: int | None = None,
        bom: bool | None = None,
    ) -> None:
        """Write people's answers as a table that `import_labels` reads back.

        Parameters
        ----------
        output : path
            The CSV file.
        suspects : bool, default False
            Rank them by how likely they are wrong, as `suspects` does.
        n : int, optional
            The most suspects to write.
        bom : bool, optional
            Whether a CSV file starts with the byte-order mark by which Excel knows UTF-8. By
            default, one that is not plain ASCII does.

        Examples
        --------
        >>> photos.export_labels("backup.csv")
        >>> len(Path("backup.csv").read_text().splitlines())
        17
        """
        self._need_state()
        check_destinations(self.workspace, [Path(output)])
        self.workspace.settings.give(bom=bom)
        ranked = self.suspects(n) if suspects else None
        write_backup(self.workspace, Path(output), ranked, bom=self.workspace.options.bom)
        if bom is not None:
            self.workspace.remember()

    def export_suggestions(
        self,
        output: PathLike,
        n: int,
        *,
        random: bool = False,
        tags: PathLike | None = None,
        encoding: str | None = None,
    ) -> list[Suggestion]:
        """Write what `suggest` chooses as a table to fill in.

        Parameters
        ----------
        output : path
            The CSV file. One whose labels have not been imported is never replaced.
        n : int
            The most to choose.
        random : bool, default False
            Draw all at random. They teach less, and measure the quality.
        tags : path, optional
            A file of tags to add first.
        encoding : str, optional
            Of a text file that is not UTF-8, UTF-16 or cp1252.

        Returns
        -------
        list of Suggestion
            What was written.

        Examples
        --------
        >>> len(photos.export_suggestions("next.csv", 2))
        2
        """
        picks = queries.write_suggested(
            self.pipeline, Path(output), n, _path(tags), encoding, random
        )
        return display.shown_suggestions(self.workspace, picks)

    def undo_export(self, *, dry_run: bool = False, embed: bool = False) -> SidecarReport:
        """Take fewtag's keywords back out of sidecars and images, keeping every edit made since.

        Parameters
        ----------
        dry_run : bool, default False
            Report what would change, and write nothing.
        embed : bool, default False
            Also rewrite the images into which a photo manager has copied a sidecar.

        Returns
        -------
        SidecarReport
            The `changes`, the `problems` with files that were left alone, and what is `remaining`.

        Examples
        --------
        >>> written = photos.export("xmp").sidecars
        >>> len(photos.undo_export().changes) == len(written.changes)
        True
        """
        return undo_keywords(self.workspace, dry_run=dry_run, embed=embed)

    def save_model(self, path: PathLike) -> None:
        """Write a file with which `load_model` tags any other folder, or any single image.

        If every label is `(none)`, the model has the one tag "unusual", for what is unlike those.

        Parameters
        ----------
        path : path
            The file to write.

        Examples
        --------
        >>> photos.save_model("colours.model")
        """
        saved_models.save_model(self.pipeline, Path(path))

    def _need_state(self) -> None:
        if not self.workspace.exists:
            raise InputError(f"{self.folder} has no answers yet: run fewtag tag or fewtag review")


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _as_tags(tags: Iterable[str | Tag]) -> list[Tag]:
    if isinstance(tags, str):
        raise InputError("give a list of tags, not one string")
    return [Tag(tag) if isinstance(tag, str) else tag for tag in tags]
