"""The bags of words of Loeff et al. 2009, section 3.2: 1,371 numbers an image or box."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL.Image import Image

from fewtag.encode.base.encoder import Encoder
from fewtag.encode.classical.attributes import hog, textons
from fewtag.encode.classical.attributes.canny import EDGE_BINS, edge_bins
from fewtag.encode.classical.codebook import (
    DescriptorSample,
    codebook_digest,
    learn_words,
    learned,
    nearest_words,
)
from fewtag.encode.classical.planes import Planes, histograms

WORDS = {"textons": 128, "hog": 256, "colours": 64}
DIMENSIONS = 3 * (sum(WORDS.values()) + EDGE_BINS)
_DESCRIPTOR_SIZES = {"textons": textons.DIMENSIONS, "hog": hog.DIMENSIONS, "colours": 3}


class AttributesEncoder(Encoder):
    """Textons, HOG words, Canny orientations and colours, over the whole and its two halves."""

    side = 96
    learns_codebook = is_hand_made = True

    @property
    def key(self) -> str:
        return f"attributes-1-{codebook_digest(learned(self.codebook))}"

    def learn_codebook(self, images: Iterable[Image], seed: int) -> dict[str, np.ndarray]:
        """The k-means centres of each kind of local descriptor, from a sample of each image's."""
        samples = {name: DescriptorSample(size, seed) for name, size in _DESCRIPTOR_SIZES.items()}
        for image in images:
            for name, (descriptors, _) in _local_descriptors(Planes.of(image, self.side)).items():
                samples[name].add(descriptors)
        return {name: learn_words(samples[name].rows, WORDS[name], seed) for name in WORDS}

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        """Shape (images, 3 x 457), float32: the whole, the upper half, then the lower half.

        Each holds the square roots of the shares of 128 textons, 256 HOG words, 64 colours,
        and 8 edge orientations with a ninth bin for pixels on no edge.
        """
        codebook = learned(self.codebook)
        vectors = np.empty((len(images), DIMENSIONS), np.float32)
        for vector, image in zip(vectors, images, strict=True):
            planes = Planes.of(image, self.side)
            bags = [
                _bags(nearest_words(descriptors, codebook[name]), WORDS[name], is_lower)
                for name, (descriptors, is_lower) in _local_descriptors(planes).items()
            ]
            bags.append(_bags(edge_bins(planes.grey).ravel(), EDGE_BINS, _is_lower(planes)))
            vector[:] = np.hstack(bags).ravel()
        return vectors


def _is_lower(planes: Planes) -> np.ndarray:
    """For each pixel, row by row, whether it lies in the lower half."""
    height, width = planes.grey.shape
    return np.repeat(np.arange(height) >= height / 2, width)


def _local_descriptors(planes: Planes) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By kind: the descriptors, and whether each lies in the lower half."""
    pixel_is_lower = _is_lower(planes)
    blocks, depths = hog.pyramid_descriptors(planes.grey)
    return {
        "textons": (textons.filter_responses(planes.grey), pixel_is_lower),
        "hog": (blocks, depths >= 0.5),
        "colours": (planes.lab.reshape(-1, 3), pixel_is_lower),
    }


def _bags(words: np.ndarray, n_words: int, is_lower: np.ndarray) -> np.ndarray:
    halves = histograms(is_lower, 2, words, n_words)
    counts = np.vstack([halves.sum(axis=0), halves])
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True))
