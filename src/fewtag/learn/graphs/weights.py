"""A graph's weights: from reconstruction coefficients, thinned, and as a Laplacian."""

from numbers import Integral

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian


def symmetric_weights(coefficients: sparse.csr_array) -> sparse.csr_array:
    """(|Z| + |Z|') / 2: equation 7 of Zhuang et al. (2013), with its missing transpose."""
    sizes = abs(coefficients).astype(np.float64)
    return sparse.csr_array((sizes + sizes.T) / 2)


def strongest_edges(weights: sparse.csr_array, n_edges: int | None) -> sparse.csr_array:
    """Keep the edges among the `n_edges` heaviest of either end, ties too. None keeps all."""
    if n_edges is None:
        return weights
    from sklearn.utils import check_scalar  # Slow to load, and the Laplacian needs none.

    check_scalar(n_edges, "n_edges", Integral, min_val=1)
    edges = weights.tocoo()
    falling = edges.data[np.lexsort((-edges.data, edges.row))]
    crowded = np.diff(weights.indptr) > n_edges
    cuts = np.zeros(len(crowded))
    cuts[crowded] = falling[weights.indptr[:-1][crowded] + n_edges - 1]
    kept = edges.data >= np.minimum(cuts[edges.row], cuts[edges.col])
    return sparse.csr_array((edges.data[kept], (edges.row[kept], edges.col[kept])), edges.shape)


def normalised_laplacian(weights: sparse.sparray) -> sparse.csr_array:
    """L = I - D^(-1/2) S D^(-1/2), for symmetric weights S with row sums D.

    f'Lf is half the sum of S[i, j] (f[i] / sqrt(D[i]) - f[j] / sqrt(D[j]))^2, so a row with no
    edge gets zeros, on the diagonal too. Edges from a row to itself are ignored.
    """
    return sparse.csr_array(laplacian(weights.astype(np.float64), normed=True))
