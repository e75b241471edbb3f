"""An encoder as a scikit-learn transformer."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from operator import length_hint
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from PIL.Image import Image
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from fewtag.core.errors import InputError, UnreadableImageError
from fewtag.core.features import Packed
from fewtag.core.files import cache_folder
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.extractor import DETAILS, Extractor
from fewtag.encode.registry import open_encoder
from fewtag.images.choices import parse_bands, parse_window
from fewtag.images.pictures import read_picture
from fewtag.images.rendering import Rendering
from fewtag.index.codebooks import SAMPLE_SIZE
from fewtag.index.reading import FileResult, FileTask, Job
from fewtag.learn.joint_space import JointVectors
from fewtag.notebook.progress import default_progress
from fewtag.project.text_vectors import embed_texts
from fewtag.standalone.batches import encode_batches, keys_of
from fewtag.standalone.inputs import as_many, as_tasks, clip_on_disk
from fewtag.standalone.windows import with_windows
from fewtag.store.vectors import FeatureCache


class ImageEncoder(TransformerMixin, BaseEstimator):
    """Turn paths, bytes, PIL images or arrays into the vectors that `fewtag tag` learns from.

    Vectors are kept in fewtag's cache, so an image is encoded once for all folds, pipelines and
    collections. The array also carries the encoder's other features, such as its middle layers,
    and its means of reading text. A `FewShotTagger` that receives the array, or any choice of its
    rows, uses those and the names of its classes as evidence. Other estimators see the vectors.

    Parameters
    ----------
    encoder : str, default "siglip2"
        Any that `Collection` takes. Some learn a codebook in `fit`.
    detail : {"whole", "quick", "patches", "tiles"}, default "whole"
        As for `Collection`. "quick" is for large numbers of small crops.
    bands : sequence of int, optional
        As for `Collection`.
    window : (low, high), optional
        As for `Collection`. By default `fit` takes the windows from a sample of its images.
    dtype : {"auto", "float32"}, default "auto"
        "float32" forces the plain, slower encoder.
    device : {"auto", "cpu", "cuda", "mps"}, default "auto"
        Where the encoder runs. "auto" is a GPU if there is one.
    model_folder : path, optional
        The encoder's files, in place of the hub's.
    names : bool, default True
        Whether the names of classes and tags count as evidence.
    n_jobs : int, default -1
        Threads that decode and encode; -1 is one for each core.
    random_state : int, RandomState or None
        For learning a codebook.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from fewtag import FewShotTagger, ImageEncoder
    >>> colours = {"red": (200, 40, 40), "blue": (40, 60, 200)}
    >>> y = ["red", "blue"] * 6
    >>> rng = np.random.default_rng(0)
    >>> images = [rng.normal(colours[name], 30, (48, 48, 3)).clip(0, 255) for name in y]
    >>> model = make_pipeline(ImageEncoder("picsom"), FewShotTagger()).fit(images[:10], y[:10])
    >>> model.predict(images[10:]).tolist()
    ['red', 'blue']
    """

    def __init__(
        self,
        encoder: str = "siglip2",
        *,
        detail: str = "whole",
        bands: Sequence[int] | None = None,
        window: Sequence[float] | None = None,
        dtype: str = "auto",
        device: str = "auto",
        model_folder: str | os.PathLike[str] | None = None,
        names: bool = True,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.encoder = encoder
        self.detail = detail
        self.bands = bands
        self.window = window
        self.dtype = dtype
        self.device = device
        self.model_folder = model_folder
        self.names = names
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Open the encoder, downloading it on first use, and learn its windows and any codebook.

        Parameters
        ----------
        X : sequence of images
        y : ignored

        Returns
        -------
        self
        """
        encoder, images = self._open(), as_many(X)[0]
        images = list(images) if encoder.learns_codebook else images
        self.rendering_ = rendering = with_windows(self._chosen(), images)
        if encoder.learns_codebook:
            random = check_random_state(self.random_state)
            wanted = set(random.permutation(length_hint(images))[:SAMPLE_SIZE])
            tasks = (x for number, x in enumerate(as_tasks(images, rendering)) if number in wanted)
            sample = (_decoded(task, encoder.side, rendering) for task in tasks)
            encoder.codebook = encoder.learn_codebook(sample, random.randint(2**31 - 1))
        self.encoder_ = encoder
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit` and then `transform`, also of images that can be gone through only once.

        Returns
        -------
        ndarray of shape (n_images, n_dimensions)
        """
        images = as_many(X)[0]
        images = list(images) if isinstance(images, Iterator) else images
        return self.fit(images).transform(images)

    def transform(self, X: Any) -> np.ndarray:
        """Encode the images that the cache lacks.

        Parameters
        ----------
        X : sequence of images
            Paths of images or clips, files' bytes, PIL images, or arrays with channels last.

        Returns
        -------
        ndarray of shape (n_images, n_dimensions), in float32

        Raises
        ------
        InputError
            If an image cannot be read. The message has its path, or its place in X.
        """
        encoder = self.encoder_ if hasattr(self, "encoder_") else self._open()
        if encoder.learns_codebook and encoder.codebook is None:
            raise NotFittedError(f"the {self.encoder} encoder learns a codebook: call fit first")
        images, progress = as_many(X)[0], default_progress()
        extractor, threads = (
            Extractor.of(encoder, self.detail),
            joblib.effective_n_jobs(self.n_jobs),
        )
        cache = FeatureCache(cache_folder(), extractor.kinds, extractor.cache_names)
        rendering = getattr(self, "rendering_", None) or self._chosen()
        job, tasks = Job(Path(), extractor, cache, rendering=rendering), as_tasks(images, rendering)
        batches = encode_batches(job, tasks, length_hint(images), threads, progress)
        if not (packed := [x for results in batches for x in _through_cache(job, results, cache)]):
            raise InputError("there are no images to encode")
        features = extractor.unpack(packed)
        vectors = features.vectors.astype(np.float32)
        embed = partial(_embed, encoder) if self.names and encoder.reads_text else None
        if embed or len(features.blocks) > 1:
            return JointVectors.of(vectors, embed, features)
        return vectors

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _chosen(self) -> Rendering:
        return Rendering(parse_bands(self.bands), parse_window(self.window))

    def _open(self) -> Encoder:
        if self.detail not in DETAILS:
            raise InputError(f"there is no detail {self.detail!r}: use {', '.join(DETAILS)}")
        return open_encoder(
            self.encoder,
            dtype=self.dtype,
            device=self.device,
            model_folder=Path(self.model_folder) if self.model_folder else None,
            quick=self.detail == "quick",
            progress=default_progress(),
        )


def _through_cache(job: Job, results: Sequence[FileResult], cache: FeatureCache) -> list[Packed]:
    cache.put({key: packed for result in results for key, packed in result.encoded.items()})
    return cache.packed(keys_of(job, results))


def _embed(encoder: Encoder, texts: Sequence[str]) -> np.ndarray:
    return embed_texts(encoder, texts, default_progress())


def _decoded(task: FileTask, side: int, rendering: Rendering) -> Image:
    try:
        with clip_on_disk(task) as ready:
            return read_picture(ready.source(Path()), side, (), 0, rendering, task.path).image
    except UnreadableImageError as error:
        raise InputError(f"{task.path}: {error}") from error
