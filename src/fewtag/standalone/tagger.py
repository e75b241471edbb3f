"""A saved model that tags the images it is handed: no folder, no state, no other process."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import length_hint
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from PIL import Image

from fewtag.core.errors import InputError
from fewtag.core.features import Features
from fewtag.core.progress import Progress
from fewtag.core.records import Box, GivenTag, LocatedTag, Place, Problem, TaggedItem
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.extractor import Extractor
from fewtag.encode.registry import open_encoder
from fewtag.index.reading import FileResult, FileTask, Job
from fewtag.notebook import display
from fewtag.notebook.progress import default_progress
from fewtag.pipeline.drift import WINDOW, Drift, DriftWatch
from fewtag.pipeline.model import Model, read_model
from fewtag.standalone.batches import encode_batches, keys_of
from fewtag.standalone.inputs import as_many, as_tasks


def load_model(
    path: str | os.PathLike[str],
    *,
    device: str = "auto",
    model_folder: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> "Tagger":
    """Open a saved model, to tag images that are in no collection.

    The tagger writes no state, starts no process and loads no text model. Threads can share it,
    and it can be pickled to workers, each of which loads the encoder's weights on first use.

    Parameters
    ----------
    path : path
        A file from `Collection.save_model` or `fewtag tag --save-model`.
    device : {"auto", "cpu", "cuda", "mps"}, default "auto"
        Where the encoder runs. "auto" is a GPU if there is one.
    model_folder : path, optional
        The encoder's files, in place of the hub's.
    jobs : int, optional
        Threads that share the images of one call; by default one for each core.
    progress : Progress, optional
        Receives reports of slow work. In Jupyter, the default is a bar.

    Returns
    -------
    Tagger
        With `tags`, `predict(images)`, `predict_proba(images)` and `tagged(images)`.

    Warns
    -----
    UserWarning
        If some tags have no labelled example, and their names say little about the model's
        pictures. With a `progress`, that is a note to it instead.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from PIL import Image
    >>> import fewtag
    >>> colours = {"red": (200, 40, 40), "blue": (40, 60, 200)}
    >>> rng = np.random.default_rng(0)
    >>> def picture(tag):
    ...     pixels = rng.normal(colours[tag], 30, (4, 4, 3)).clip(0, 255).astype(np.uint8)
    ...     return Image.fromarray(pixels).resize((48, 48))
    >>> for tag in colours:
    ...     Path("photos", tag).mkdir(parents=True)
    ...     for n in range(6):
    ...         picture(tag).save(f"photos/{tag}/{n}.png")
    >>> with fewtag.Collection("photos", encoder="picsom") as photos:
    ...     _ = photos.import_labels("folders")
    ...     photos.save_model("colours.model")
    >>> tagger = fewtag.load_model("colours.model")
    >>> tagger.tags
    ['blue', 'red']
    >>> tagger.predict(picture("red"))
    ['red']
    >>> tagger.predict(["photos/blue/0.png", np.asarray(picture("red"))])
    [['blue'], ['red']]
    >>> tagger.predict_proba([Path("photos/blue/0.png").read_bytes()]).shape
    (1, 2)
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    model = read_model(Path(path))
    model.warn_of_unfit_names(progress)
    encoder = open_encoder(
        model.encoder,
        dtype=model.dtype,
        device=device,
        model_folder=Path(model_folder) if model_folder else None,
        quick=model.detail == "quick",
        progress=progress or default_progress(),
    )
    if encoder.learns_codebook:
        encoder.codebook = model.codebook
    return Tagger(model, encoder, jobs or joblib.cpu_count(), progress)


class Scored(NamedTuple):
    item: TaggedItem
    probabilities: np.ndarray
    novelty: float | None = None


class Tagger:
    """What `load_model` gives. A call changes nothing in it."""

    def __init__(
        self, model: Model, encoder: Encoder, jobs: int, progress: Progress | None = None
    ) -> None:
        self._model, self._jobs, self._progress = model, jobs, progress
        extractor = Extractor.of(encoder, model.detail, model.blocks)
        self._job = Job(Path(), extractor, rendering=model.rendering)

    def __getstate__(self) -> dict[str, Any]:
        """A worker cannot draw this process's progress."""
        return {**vars(self), "_progress": None}

    def __repr__(self) -> str:
        model = self._model
        return f"<Tagger of {len(model.tags)} tags: {model.encoder}, {model.detail}>"

    @property
    def tags(self) -> list[str]:
        """The tags' names, in the order of the columns of `predict_proba`."""
        return list(self._model.names)

    def predict_proba(self, images: Any) -> np.ndarray:
        """Give each tag's probability.

        Parameters
        ----------
        images : an image, or an iterable of them
            Each is the path of an image or a clip, a file's bytes, an open file, a PIL image, or
            an array with its channels last. Deep samples get the model's window and bands.

        Returns
        -------
        ndarray of shape (n_images, n_tags), or (n_tags,) for an image given alone

        Raises
        ------
        InputError
            If an image cannot be read. The message has its path, or its place in `images`.
        """
        many, alone = as_many(images)
        probabilities = self._probabilities(as_tasks(many, self._job.rendering), length_hint(many))
        return probabilities[0] if alone else probabilities

    def predict(self, images: Any) -> list[Any]:
        """Give the tags that the model's thresholds and groups allow, likeliest first.

        Parameters
        ----------
        images : an image, or an iterable of them
            As for `predict_proba`.

        Returns
        -------
        list
            A list of names for each image, or the names alone for an image given alone.
        """
        many, alone = as_many(images)
        tasks = as_tasks(many, self._job.rendering)
        first = list(islice(tasks, display.MOST_PICTURES))
        probabilities = self._probabilities(chain(first, tasks), length_hint(many))
        given = self._listed(probabilities, self._model.decide(probabilities))
        names = [[tag.name for tag in tags] for tags in given]
        return display.shown_tags(names[0] if alone else names, first, given, self._job.rendering)

    def tagged(self, images: Any) -> Any:
        """Give the tags with their confidence and evidence, and those that are unsure.

        Parameters
        ----------
        images : an image, or an iterable of them
            As for `predict_proba`.

        Returns
        -------
        list of TaggedItem, or one for an image given alone
            As from `Collection.predict(evidence=True)`. `unsure` holds the tags that a person
            should look at, if the model was saved with `min_precision` or `min_recall`.
        """
        many, alone = as_many(images)
        batches = self._read(as_tasks(many, self._job.rendering), length_hint(many))
        unwatched = DriftWatch(None)
        items = [x.item for xs in batches for x in self._scored(xs, unwatched, evidence=True)]
        return items[0] if alone else items

    def novelty(self, images: Any) -> np.ndarray | None:
        """Give each image's distance from the folder that the model was saved from.

        Parameters
        ----------
        images : an image, or an iterable of them
            As for `predict_proba`.

        Returns
        -------
        ndarray of shape (n_images,), or a number for an image given alone
            Hardly any of that folder's images would reach 1. The result is None if the model
            is from fewtag 0.1.0, or from fewer than 12 images.
        """
        if self._model.home is None:
            return None
        many, alone = as_many(images)
        found = np.array(self._watched(many, self.drift_watch()))
        return found[0] if alone else found

    def drift(self, images: Any) -> Drift | None:
        """Judge whether images, taken together, are unlike the folder that the model is from.

        About 40 images can show a change that is too slight for `novelty`, such as blur.

        Parameters
        ----------
        images : an image, or an iterable of them
            As for `predict_proba`.

        Returns
        -------
        Drift or None
            With the number `compared`, how many are `far`, and the most novel as `examples`.
        """
        self._watched(as_many(images)[0], watch := self.drift_watch())
        return watch.drift()

    def _watched(self, images: Iterable[Any], watch: DriftWatch) -> list[float | None]:
        batches = self._read(as_tasks(images, self._job.rendering), length_hint(images))
        return [y for xs in batches for y in watch.add([x.path for x in xs], self._features(xs))]

    # What follows serves the command line.

    def drift_watch(self, window: int = WINDOW) -> DriftWatch:
        return DriftWatch(self._model.home, window)

    def warm_up(self) -> None:
        """Load the encoder's weights now, so that the first image is answered as soon as any."""
        noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        self.predict_proba(Image.fromarray(noise))

    def score_files(
        self, files: Sequence[str], watch: DriftWatch, *, evidence: bool
    ) -> tuple[list[Scored], list[Problem]]:
        """The files that can be read, and why the others cannot."""
        scored, skipped = list[Scored](), list[Problem]()
        for results in self._read(as_tasks(files), len(files)):
            skipped += [Problem(x.path, x.problem) for x in results if x.problem]
            scored += self._scored([x for x in results if not x.problem], watch, evidence=evidence)
        return scored, skipped

    def _scored(
        self, results: Sequence[FileResult], watch: DriftWatch, *, evidence: bool
    ) -> Iterator[Scored]:
        if not results:
            return
        model, features = self._model, self._features(results)
        probabilities = model.probabilities(features)
        given = self._listed(probabilities, model.decide(probabilities))
        unsure = self._listed(probabilities, model.unsure(probabilities))
        novelty = watch.add([result.path for result in results], features)
        for row, result in enumerate(results):
            assert result.identity
            size = result.identity.width, result.identity.height
            tags = [LocatedTag(*tag) for tag in given[row]]
            if evidence and tags:
                columns = np.array([model.names.index(tag.name) for tag in tags])
                peaks = model.scorer.evidence(features.take([row]), 0 * columns, columns)
                places = (x and Place(Box(0, 0, *size).part(x[0]), x[1]) for x in peaks)
                tags = [
                    LocatedTag(*tag[:3], *place.in_file(result.identity.pages)) if place else tag
                    for tag, place in zip(tags, places, strict=True)
                ]
            item = TaggedItem(result.path, None, size, tuple(tags), tuple(unsure[row]))
            yield Scored(item, probabilities[row], novelty[row])

    def _listed(self, probabilities: np.ndarray, marked: np.ndarray) -> list[list[GivenTag]]:
        names, orders = self._model.names, np.argsort(-probabilities, axis=1, kind="stable")
        return [
            [GivenTag(names[column], float(row[column]), False) for column in order[yes[order]]]
            for row, yes, order in zip(probabilities, marked, orders, strict=True)
        ]

    def _read(self, tasks: Iterable[FileTask], count: int) -> Iterator[list[FileResult]]:
        progress = self._progress or default_progress()
        return encode_batches(self._job, tasks, count, self._jobs, progress)

    def _score(self, results: Sequence[FileResult]) -> np.ndarray:
        if not results:
            return np.empty((0, len(self._model.tags)), np.float32)
        return self._model.probabilities(self._features(results))

    def _features(self, results: Sequence[FileResult]) -> Features:
        keys = keys_of(self._job, results)
        packed = [x.encoded[key] for x, key in zip(results, keys, strict=True)]
        return self._job.extractor.unpack(packed)

    def _probabilities(self, tasks: Iterable[FileTask], count: int) -> np.ndarray:
        return np.concatenate([self._score([]), *map(self._score, self._read(tasks, count))])
