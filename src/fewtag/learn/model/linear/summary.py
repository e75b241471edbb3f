"""What the linear expert needs to know about the unlabelled images' vectors."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from fewtag.learn.graphs.neighbours import nearest_neighbours, neighbour_matrix
from fewtag.learn.graphs.weights import normalised_laplacian
from fewtag.learn.model.linear.kernel_residual import kernel_axes
from fewtag.learn.model.linear.self_training import NeighbourRegression
from fewtag.learn.space import Sample, Space, chunks, relative_power

NEIGHBOURS = 10
SAMPLE_ROWS = 6_000
SAMPLE_NEIGHBOURS = 6
GRAPH_ROWS = 100_000
"""A larger collection is represented by this many random rows: plenty for a d x d average."""

_PRIOR_ROWS = 200
_WITHIN_FLOOR = 0.6
_STRETCH = 0.27
_VARIANCES = 0.2, 0.33
"""Of unit vectors. A microscope's or a camera trap's lie below the first, and albums' above."""
_ARRAYS = ("covariance", "smoothness", "sample", "edges")
_DERIVED = ("kernel_axes", "smooth_root")


@dataclass(frozen=True)
class VectorSummary:
    """A collection of `count` images, whose rows in `space` are X."""

    count: int
    space: Space
    covariance: np.ndarray
    """(d, d) X'X per row."""
    smoothness: np.ndarray
    """(d, d) X'LX per row, for the normalised Laplacian L of the kNN graph."""
    sample: np.ndarray
    """Encoder vectors drawn at random, in their first order; all of them if they are few."""
    edges: np.ndarray
    """(2, e) row numbers: the kNN graph of the sample, each edge in both directions."""
    derived: dict[str, np.ndarray] = field(default_factory=dict)
    """Some of the properties below, worked out ahead."""

    def worked_out(self) -> Self:
        """With the matrices that only the default method needs, so that they are kept too."""
        return replace(self, derived={name: getattr(self, name) for name in _DERIVED})

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {name: getattr(self, name) for name in _ARRAYS} | self.derived
        space = {"mean": self.space.mean, "scale": self.space.scale}
        return {"count": np.array([self.count]), **space, **own}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        space = Space(arrays["mean"], arrays["scale"])
        own: dict[str, Any] = {name: arrays[name] for name in _ARRAYS}
        derived = {name: arrays[name] for name in _DERIVED if name in arrays}
        return cls(int(arrays["count"][0]), space, **own, derived=derived)

    @property
    def narrowness(self) -> float:
        return narrowness(self.space)

    @cached_property
    def spherical(self) -> Sample:
        """The sample in `space`."""
        return Sample(self.space, self.space(self.sample))

    @cached_property
    def flat(self) -> Sample:
        """The sample in the coordinates that names need."""
        return Sample.flat(self.sample, self.space)

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """The matrix that gives each row of the sample the mean of its neighbours' values."""
        starts, ends = self.edges
        shares = 1 / np.bincount(starts)[starts]
        return sparse.csr_array((shares, (starts, ends)), (len(self.sample),) * 2, dtype=np.float32)

    @cached_property
    def kernel_axes(self) -> np.ndarray:
        """(d, k) axes on which images are compared with the labelled ones."""
        kept = self.derived.get("kernel_axes")
        return kernel_axes(self.covariance) if kept is None else kept

    @cached_property
    def main_axes(self) -> np.ndarray:
        """Those axes, each of length 1."""
        return self.kernel_axes / np.linalg.norm(self.kernel_axes, axis=0)

    @cached_property
    def projected(self) -> np.ndarray:
        """The `flat` rows on those axes."""
        return self.flat.rows @ self.main_axes

    @cached_property
    def spherical_regression(self) -> NeighbourRegression:
        rows, axes = self.spherical.rows, self.main_axes
        return NeighbourRegression(rows, axes, rows @ axes, self.averaging)

    @cached_property
    def flat_regression(self) -> NeighbourRegression:
        return NeighbourRegression(self.flat.rows, self.main_axes, self.projected, self.averaging)

    @cached_property
    def smooth_root(self) -> np.ndarray:
        """(d, d) R such that X @ R stretches the directions along which neighbours agree.

        A ridge penalty on X @ R is a manifold penalty on X. It takes w'Gw, as in Loeff et al., and
        also favours the directions that tell the whole collection apart: discriminant analysis,
        with each neighbourhood as a class. X @ R has the same total variance as X.
        """
        if "smooth_root" in self.derived:
            return self.derived["smooth_root"]
        # Few images say little about d x d matrices, so both are drawn towards the identity.
        doubt = _PRIOR_ROWS / self.count
        within = relative_power(self.smoothness, -0.5, floor=_WITHIN_FLOOR + doubt)
        stretch = relative_power(within @ self.covariance @ within, _STRETCH, floor=doubt)
        root = within @ stretch
        root = relative_power(root @ root.T, 0.5, floor=0)
        before, after = np.trace(self.covariance), np.vdot(root, self.covariance @ root)
        return root * np.sqrt((before + 1e-12) / (after + 1e-12))


def narrowness(space: Space) -> float:
    """From 0, for pictures as varied as everyday photos, to 1, for those all of one kind."""
    return float(np.interp(1 - space.mean @ space.mean, _VARIANCES, (1, 0)))


def summarise_vectors(
    vectors: np.ndarray, *, seed: int, standardise: bool = False
) -> VectorSummary:
    """Summarise (N, d) encoder vectors, which may lie on disk.

    `standardise` is for hand-made features, whose columns have unlike scales.
    """
    space = Space.of(vectors, standardise=standardise)
    shuffled = np.random.default_rng(seed).permutation(len(vectors))
    drawn = np.sort(shuffled[:GRAPH_ROWS])
    rows = np.empty((len(drawn), vectors.shape[1]), np.float32)
    for part in chunks(len(drawn)):
        rows[part] = space(vectors[drawn[part]])
    neighbours = nearest_neighbours(rows, NEIGHBOURS, seed=seed)[0]
    graph = _undirected(neighbours)
    sample = np.ascontiguousarray(vectors[np.sort(shuffled[:SAMPLE_ROWS])])
    if len(sample) < len(rows):
        neighbours = nearest_neighbours(space(sample), SAMPLE_NEIGHBOURS)[0]
    edges = np.array(_undirected(neighbours[:, :SAMPLE_NEIGHBOURS]).nonzero(), np.int32)
    covariance = rows.T @ rows / len(rows)
    return VectorSummary(len(vectors), space, covariance, smoothness(rows, graph), sample, edges)


def _undirected(neighbours: np.ndarray) -> sparse.csr_array:
    """As `knn_graph`, whose checks would load scikit-learn."""
    directed = neighbour_matrix(neighbours, 1).sorted_indices()
    return directed.maximum(directed.T)


def smoothness(rows: np.ndarray, graph: sparse.sparray) -> np.ndarray:
    """G = X'LX / N, so that w'Gw is how much the scores Xw differ between neighbours."""
    laplacian = normalised_laplacian(graph).astype(rows.dtype)
    total = np.zeros((rows.shape[1], rows.shape[1]), rows.dtype)
    for part in chunks(len(rows)):
        total += rows[part].T @ (laplacian[part] @ rows)
    return (total + total.T) / (2 * len(rows))
