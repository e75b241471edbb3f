"""A nearest-neighbour graph whose weights adapt to each row's own distances."""

import numpy as np
from scipy import sparse

from fewtag.learn.graphs.neighbours import Rows, nearest_neighbours, neighbour_matrix

NEIGHBOURS = 16
_LEAST_SHARPNESS = 10
_ONE_WAY = 0.005
"""What an edge is worth if only one end counts the other as near."""


def adaptive_graph(
    X: Rows, n_neighbors: int = NEIGHBOURS, *, random_state: int = 0
) -> sparse.csr_array:
    """Join near rows, heavily only where each is among the other's very nearest.

    Row i gives its neighbour j the affinity a = exp(-s (d_ij² - d_i1²) / d_ik²), where d_i1 and
    d_ik are the distances to its first and last neighbour, and s = max(k, 10). An edge weighs
    √(a_ij a_ji) + 0.005 (a_ij + a_ji). Along a chain of near rows, the next link so outweighs any
    short cut to another chain. In noise, where distances are alike, so are the affinities.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
        Rows are compared by Euclidean distance: scale them to unit length for the cosine.
    n_neighbors : int
        With fewer other rows than this, all rows are joined.
    random_state : int
        Seeds the approximate search that large dense inputs get.

    Returns
    -------
    sparse array of shape (n_samples, n_samples)
        Symmetric weights, with an empty diagonal.

    Examples
    --------
    >>> from fewtag.graphs import adaptive_graph
    >>> adaptive_graph([[0], [1], [5]], n_neighbors=1).toarray().round(3)
    array([[0.   , 1.01 , 0.   ],
           [1.01 , 0.   , 0.005],
           [0.   , 0.005, 0.   ]])
    """
    from sklearn.utils import check_array  # Slow to load, and `adaptive_weights` needs none.

    X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32, np.float16])
    return adaptive_weights(*nearest_neighbours(X, n_neighbors, seed=random_state))


def adaptive_weights(neighbours: np.ndarray, distances: np.ndarray) -> sparse.csr_array:
    """That graph, from each row's (n, k) neighbours and their distances, nearest first."""
    directed = neighbour_matrix(neighbours, affinities(distances))
    return directed.multiply(directed.T).sqrt() + _ONE_WAY * (directed + directed.T)


def affinities(distances: np.ndarray) -> np.ndarray:
    """From (n, k) rising distances to affinities that fall from 1."""
    squares = np.square(distances, dtype=np.float64)
    sharpness = max(distances.shape[1], _LEAST_SHARPNESS)
    return np.exp(-sharpness * (squares - squares[:, :1]) / np.maximum(squares[:, -1:], 1e-300))


def interpolation_weights(distances: np.ndarray) -> np.ndarray:
    """Affinities over distances, which sum to 1. A row that is in the graph keeps its own value."""
    weights = affinities(distances) / (distances + 1e-9 * distances[:, -1:] + np.float64(1e-150))
    return weights / weights.sum(1, keepdims=True)
