"""Bags of SIFT visual words, the features of Zhuang et al. (2013)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL.Image import Image, Resampling

from fewtag.encode.base.encoder import Encoder
from fewtag.encode.classical.codebook import (
    DescriptorSample,
    codebook_digest,
    learn_words,
    learned,
    nearest_words,
)

N_WORDS = 300
_REVISION = 1
_DIMENSIONS = 128

_DENSE_LONGER_SIDE = 240
_GRID_STEP = 6
_PATCH_SIDE = 36
_KEY_POINT_LONGER_SIDE = 640
_MOST_KEY_POINTS = 2048
"""Vectors are stored as float16, which counts exactly up to here. The grid has at most 1,225."""


@dataclass
class SiftEncoder(Encoder):
    """Counts an image's SIFT descriptors by their nearest of 300 words.

    Descriptors are taken on a grid or, with `keypoints`, where Lowe's detector fires. An image
    with no key point is an empty document.
    """

    keypoints: bool = False
    codebook: dict[str, np.ndarray] | None = field(default=None, repr=False, compare=False)
    gives_counts = learns_codebook = is_hand_made = True

    def __post_init__(self) -> None:
        self.side = _KEY_POINT_LONGER_SIDE if self.keypoints else _DENSE_LONGER_SIDE

    @property
    def key(self) -> str:
        sampling = "keypoints" if self.keypoints else "dense"
        return f"sift-{sampling}-{_REVISION}-{codebook_digest(learned(self.codebook))}"

    def learn_codebook(self, images: Iterable[Image], seed: int) -> dict[str, np.ndarray]:
        """Cluster a sample of the images' descriptors."""
        sample = DescriptorSample(_DIMENSIONS, seed)
        for image in images:
            sample.add(self._describe(image))
        return {"words": learn_words(sample.rows, N_WORDS, seed)}

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        words = learned(self.codebook)["words"]
        counts = np.empty((len(images), len(words)), np.float32)
        for row, image in zip(counts, images, strict=True):
            row[:] = np.bincount(nearest_words(self._describe(image), words), minlength=len(words))
        return counts

    def _describe(self, image: Image) -> np.ndarray:
        grey = image.convert("L")
        scale = self.side / max(grey.size)
        # The grid's patches cover a fixed share of the image. The detector finds its own scales.
        if scale < 1 or not self.keypoints:
            width, height = (max(round(length * scale), _PATCH_SIDE) for length in grey.size)
            grey = grey.resize((width, height), Resampling.BICUBIC)
        pixels = np.asarray(grey)
        cv2.setNumThreads(1)  # encoding runs one process to a core
        sift = cv2.SIFT.create(nfeatures=_MOST_KEY_POINTS)
        points = sift.detect(pixels)[:_MOST_KEY_POINTS] if self.keypoints else _grid(*grey.size)
        if not points:
            return np.empty((0, _DIMENSIONS), np.float32)
        return sift.compute(pixels, points)[1]


def _grid(width: int, height: int) -> list[cv2.KeyPoint]:
    """Upright key points. OpenCV describes a patch six times a key point's size."""
    margin = _PATCH_SIDE // 2
    return [
        cv2.KeyPoint(x, y, _PATCH_SIDE / 6, 0)
        for y in range(margin, height - margin + 1, _GRID_STEP)
        for x in range(margin, width - margin + 1, _GRID_STEP)
    ]
