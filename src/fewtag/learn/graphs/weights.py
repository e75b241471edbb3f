"""From reconstruction coefficients to a graph's weights."""

from numbers import Integral

import numpy as np
from scipy import sparse
from sklearn.utils import check_scalar


def symmetric_weights(coefficients: sparse.csr_array) -> sparse.csr_array:
    """(|Z| + |Z|') / 2: equation 7 of Zhuang et al. (2013), with its missing transpose."""
    sizes = abs(coefficients).astype(np.float64)
    return sparse.csr_array((sizes + sizes.T) / 2)


def strongest_edges(weights: sparse.csr_array, n_edges: int | None) -> sparse.csr_array:
    """Keep the edges among the `n_edges` heaviest of either end, ties too. None keeps all."""
    if n_edges is None:
        return weights
    check_scalar(n_edges, "n_edges", Integral, min_val=1)
    edges = weights.tocoo()
    falling = edges.data[np.lexsort((-edges.data, edges.row))]
    crowded = np.diff(weights.indptr) > n_edges
    cuts = np.zeros(len(crowded))
    cuts[crowded] = falling[weights.indptr[:-1][crowded] + n_edges - 1]
    kept = edges.data >= np.minimum(cuts[edges.row], cuts[edges.col])
    return sparse.csr_array((edges.data[kept], (edges.row[kept], edges.col[kept])), edges.shape)
