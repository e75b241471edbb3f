"""Visual words: learning them by k-means, and assigning local descriptors to them."""

import hashlib
from collections.abc import Mapping

import numpy as np

from fewtag.core.errors import FewtagError

_LLOYD_STEPS = 20
_CHUNK_ROWS = 4096  # keeps a chunk's distances to a few hundred words in the CPU's cache


class DescriptorSample:
    """A bounded, uniform sample of the local descriptors of many images."""

    def __init__(
        self, dimensions: int, seed: int, *, per_image: int = 200, limit: int = 40_000
    ) -> None:
        self._random = np.random.default_rng(seed)
        self._per_image = per_image
        self._rows = np.empty((limit, dimensions), np.float32)
        self._seen = 0

    def add(self, descriptors: np.ndarray) -> None:
        """Offer one image's (n, dimensions) descriptors; every image has the same weight."""
        count = min(len(descriptors), self._per_image)
        offered = descriptors[self._random.choice(len(descriptors), count, replace=False)]
        arrivals = self._seen + np.arange(count)
        limit = len(self._rows)
        slots = np.where(arrivals < limit, arrivals, self._random.integers(0, arrivals + 1))
        self._rows[slots[slots < limit]] = offered[slots < limit]
        self._seen += count

    @property
    def rows(self) -> np.ndarray:
        """The sample so far."""
        return self._rows[: self._seen]


def learn_words(descriptors: np.ndarray, n_words: int, seed: int) -> np.ndarray:
    """The (n_words, dimensions) float32 k-means centres of the rows of `descriptors`.

    With fewer distinct rows than words, those rows are the words and zeros fill the rest.
    """
    # Imported here because workers only assign words, and scikit-learn is slow to load.
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    distinct, repeats = np.unique(descriptors.astype(np.float32), axis=0, return_counts=True)
    if len(distinct) <= n_words:
        return np.pad(distinct, ((0, n_words - len(distinct)), (0, 0)))
    kmeans = KMeans(n_words, n_init=1, max_iter=_LLOYD_STEPS, random_state=seed)
    # Threads would add in another order, and the codebook's digest keys the cache.
    with threadpool_limits(1):
        return kmeans.fit(distinct, sample_weight=repeats).cluster_centers_.astype(np.float32)


def nearest_words(descriptors: np.ndarray, words: np.ndarray) -> np.ndarray:
    """For each of the (n, dimensions) descriptors, the row number of the nearest word."""
    half_norms = 0.5 * np.einsum("wd,wd->w", words, words)
    nearest = np.empty(len(descriptors), np.intp)
    for start in range(0, len(descriptors), _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        closeness = descriptors[chunk].astype(np.float32, copy=False) @ words.T
        closeness -= half_norms
        nearest[chunk] = closeness.argmax(axis=1)
    return nearest


def learned(codebook: dict[str, np.ndarray] | None) -> dict[str, np.ndarray]:
    """The codebook, or an error if the encoder has not been given one yet."""
    if codebook is None:
        raise FewtagError("this encoder has no codebook yet: learn one from the collection first")
    return codebook


def codebook_digest(codebook: Mapping[str, np.ndarray]) -> str:
    """A short text that changes whenever the codebook does, for an encoder's key."""
    digest = hashlib.blake2b(digest_size=8)
    for name, words in sorted(codebook.items()):
        digest.update(f"{name}{words.shape}".encode())
        digest.update(words.astype("<f4").tobytes())
    return digest.hexdigest()
