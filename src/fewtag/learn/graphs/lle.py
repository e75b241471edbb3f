"""The graph of locally linear embedding (Roweis and Saul 2000)."""

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, gen_batches

from fewtag.learn.graphs.neighbours import BLOCK_ENTRIES, Rows, nearest_neighbours, neighbour_matrix
from fewtag.learn.graphs.weights import symmetric_weights

_RIDGE = 1e-3
"""Relative to the local spread. Makes the weights unique when neighbours outnumber features."""


def lle_graph(X: Rows, n_neighbors: int = 10, *, random_state: int = 0) -> sparse.csr_array:
    """Join each row to its nearest, by the weights of sum 1 that best rebuild it from them.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
        Rows are compared by Euclidean distance: scale them to unit length for the cosine.
    n_neighbors : int
        With fewer other rows than this, all of them are used.
    random_state : int
        Seeds the approximate search that large dense inputs get.

    Returns
    -------
    sparse array of shape (n_samples, n_samples)
        Symmetric weights, with an empty diagonal.

    Examples
    --------
    >>> from fewtag.graphs import lle_graph
    >>> weights = lle_graph([[0], [1], [2], [10], [11], [12]], n_neighbors=2)
    >>> weights.toarray()[0].nonzero()[0]
    array([1, 2])
    """
    X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32])
    neighbours, _ = nearest_neighbours(X, n_neighbors, seed=random_state)
    n, k = neighbours.shape
    weights = np.empty((n, k))
    for batch in gen_batches(n, max(BLOCK_ENTRIES // ((k + 1) * X.shape[1]), 1)):
        members = np.column_stack([np.arange(batch.start, batch.stop), neighbours[batch]])
        points = X[members.ravel()]
        points = points.toarray() if sparse.issparse(points) else points
        weights[batch] = _barycentres(points.reshape(*members.shape, -1).astype(np.float64))
    return symmetric_weights(neighbour_matrix(neighbours, weights))


def _barycentres(points: np.ndarray) -> np.ndarray:
    """For (n, 1 + k, d) points, the (n, k) weights that rebuild each first from the rest."""
    offsets = points[:, 1:] - points[:, :1]
    grams = offsets @ offsets.transpose(0, 2, 1)
    spread = np.trace(grams, axis1=1, axis2=2)
    k = grams.shape[1]
    grams += _RIDGE * np.where(spread > 0, spread, 1)[:, None, None] * np.eye(k)
    weights = np.linalg.solve(grams, np.ones(k))
    return weights / weights.sum(axis=1, keepdims=True)
