"""All that a fit needs to know about the unlabelled images, in a size that does not grow."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from fewtag.learn.graphs.knn import knn_graph
from fewtag.learn.graphs.laplacian import normalised_laplacian
from fewtag.learn.space import Space, chunks

NEIGHBOURS = 10
SAMPLE_ROWS = 6_000
GRAPH_ROWS = 100_000
"""A larger collection is represented by this many random rows: plenty for a d x d average."""


@dataclass(frozen=True)
class Summary:
    """A collection of `count` images, whose rows in `space` are X."""

    count: int
    space: Space
    smoothness: np.ndarray
    """(d, d) X'LX per row, for the normalised Laplacian L of the kNN graph."""
    sample: np.ndarray
    """Encoder vectors drawn at random, in their first order; all of them if they are few."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "count": np.array([self.count]),
            "mean": self.space.mean,
            "scale": self.space.scale,
            "smoothness": self.smoothness,
            "sample": self.sample,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        space = Space(arrays["mean"], arrays["scale"])
        return cls(int(arrays["count"][0]), space, arrays["smoothness"], arrays["sample"])


def summarise(vectors: np.ndarray, *, seed: int, standardise: bool = False) -> Summary:
    """Summarise (N, d) encoder vectors, which may lie on disk.

    `standardise` is for hand-made features, whose columns have unlike scales.
    """
    space = Space.of(vectors, standardise=standardise)
    shuffled = np.random.default_rng(seed).permutation(len(vectors))
    drawn = np.sort(shuffled[:GRAPH_ROWS])
    rows = np.empty((len(drawn), vectors.shape[1]), np.float32)
    for part in chunks(len(drawn)):
        rows[part] = space(vectors[drawn[part]])
    graph = knn_graph(rows, NEIGHBOURS, random_state=seed)
    sample = np.ascontiguousarray(vectors[np.sort(shuffled[:SAMPLE_ROWS])])
    return Summary(len(vectors), space, smoothness(rows, graph), sample)


def smoothness(rows: np.ndarray, graph: sparse.sparray) -> np.ndarray:
    """G = X'LX / N, so that w'Gw is how much the scores Xw differ between neighbours."""
    laplacian = normalised_laplacian(graph).astype(rows.dtype)
    total = np.zeros((rows.shape[1], rows.shape[1]), rows.dtype)
    for part in chunks(len(rows)):
        total += rows[part].T @ (laplacian[part] @ rows)
    return (total + total.T) / (2 * len(rows))
