"""The part of a fitted model that graph propagation gives: it scores one image at a time."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fewtag.learn.graphs.adaptive import affinities
from fewtag.learn.graphs.neighbours import nearest_among
from fewtag.learn.odds import log_odds
from fewtag.learn.space import unit_rows

_NEAREST = 7


@dataclass(frozen=True)
class GraphTerm:
    """An image takes the propagated probabilities of the nearest nodes, in a blend of log odds."""

    axes: np.ndarray
    """(d, k), orthonormal."""
    nodes: np.ndarray
    """(N, k): the images of the graph, on those axes and of length 1."""
    probabilities: np.ndarray
    """(N, m)."""
    weights: np.ndarray
    """(m,) from 0, the other scores alone, to 1, the graph's alone."""

    def __call__(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The (n, m) log odds of these rows, with the graph's blended in."""
        near = interpolation(unit_rows(rows @ self.axes).astype(rows.dtype), self.nodes)
        return blended(scores, near @ self.probabilities, self.weights)


def blended(scores: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return scores + weights * (log_odds(probabilities) - scores)


def interpolation(points: np.ndarray, nodes: np.ndarray) -> sparse.csr_array:
    """(n, N) weights on each point's nearest nodes. Rows sum to 1."""
    nearest, distances = nearest_among(points, nodes, _NEAREST)
    weights = affinities(distances)
    weights = (weights / weights.sum(1, keepdims=True)).astype(points.dtype)
    starts = np.arange(len(points) + 1) * nearest.shape[1]
    return sparse.csr_array((weights.ravel(), nearest.ravel(), starts), (len(points), len(nodes)))
