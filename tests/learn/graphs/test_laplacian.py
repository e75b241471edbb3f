import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fewtag.learn.graphs.laplacian import normalised_laplacian


def test_equals_scipy_with_an_isolated_row():
    weights = np.triu(np.random.default_rng(0).random((7, 7)), 1)
    weights[0] = 0
    weights += weights.T
    laplacian = normalised_laplacian(sparse.csr_array(weights)).toarray()
    assert np.allclose(laplacian, csgraph.laplacian(weights, normed=True))
    assert not laplacian[0].any()
