"""The normalised Laplacian of a graph."""

import numpy as np
from scipy import sparse


def normalised_laplacian(weights: sparse.sparray) -> sparse.csr_array:
    """L = I - D^(-1/2) S D^(-1/2), for symmetric weights S with row sums D.

    f'Lf is half the sum of S[i, j] (f[i] / sqrt(D[i]) - f[j] / sqrt(D[j]))^2, so a row with no
    edge gets zeros, on the diagonal too.
    """
    degrees = np.asarray(weights.sum(axis=1), dtype=np.float64).ravel()
    joined = degrees > 0
    scale = sparse.diags_array(joined / np.sqrt(np.where(joined, degrees, 1)))
    return sparse.csr_array(sparse.diags_array(joined.astype(np.float64)) - scale @ weights @ scale)
