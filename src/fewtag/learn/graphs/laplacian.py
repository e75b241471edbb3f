"""The normalised Laplacian of a graph."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian


def normalised_laplacian(weights: sparse.sparray) -> sparse.csr_array:
    """L = I - D^(-1/2) S D^(-1/2), for symmetric weights S with row sums D.

    f'Lf is half the sum of S[i, j] (f[i] / sqrt(D[i]) - f[j] / sqrt(D[j]))^2, so a row with no
    edge gets zeros, on the diagonal too. Edges from a row to itself are ignored.
    """
    return sparse.csr_array(laplacian(weights.astype(np.float64), normed=True))
