"""The k-nearest-neighbour graph."""

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from fewtag.learn.graphs.neighbours import Rows, nearest_neighbours, neighbour_matrix


def knn_graph(X: Rows, n_neighbors: int = 10, *, random_state: int = 0) -> sparse.csr_array:
    """Join two rows, with weight 1, if either is among the other's nearest.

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
    >>> from fewtag.graphs import knn_graph
    >>> knn_graph([[0], [1], [5]], n_neighbors=1).toarray()
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 1., 0.]])
    """
    X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32, np.float16])
    directed = neighbour_matrix(nearest_neighbours(X, n_neighbors, seed=random_state)[0], 1)
    directed.sort_indices()
    return directed.maximum(directed.T)
