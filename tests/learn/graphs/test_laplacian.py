import numpy as np
from scipy import sparse

from fewtag.learn.graphs.weights import normalised_laplacian


def test_equals_the_formula_with_an_isolated_row():
    weights = np.triu(np.random.default_rng(0).random((7, 7)), 1)
    weights[0] = 0
    weights += weights.T
    laplacian = normalised_laplacian(sparse.csr_array(weights)).toarray()
    roots = np.sqrt(weights.sum(0)[1:])
    assert np.allclose(laplacian[1:, 1:], np.eye(6) - weights[1:, 1:] / np.outer(roots, roots))
    assert not laplacian[0].any()
