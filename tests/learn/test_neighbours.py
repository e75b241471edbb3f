import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from fewtag.learn import neighbours
from fewtag.learn.neighbours import nearest_neighbours


def all_distances(X):
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    return distances


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_equals_all_pairs_across_blocks(monkeypatch, form, dtype):
    monkeypatch.setattr(neighbours, "BLOCK_ENTRIES", 500)
    X = (np.random.default_rng(0).normal(size=(60, 8)) * 100).astype(dtype)
    indices, distances = nearest_neighbours(form(X), 5)
    assert np.array_equal(indices, np.argsort(all_distances(X))[:, :5])
    assert np.allclose(distances, np.sort(all_distances(X))[:, :5], rtol=1e-4)


def test_half_precision_rows_far_from_the_origin():
    X = (np.random.default_rng(0).normal(size=(50, 64)) * 4 + 1000).astype(np.float16)
    _, distances = nearest_neighbours(X, 3)
    assert np.allclose(distances, np.sort(all_distances(X))[:, :3], rtol=1e-4)


def test_a_duplicate_is_a_neighbour_and_the_row_itself_is_not():
    X = np.repeat(np.eye(3), 4, axis=0)
    indices, distances = nearest_neighbours(X, 3)
    assert (indices != np.arange(12)[:, None]).all()
    assert (indices // 4 == np.arange(12)[:, None] // 4).all()
    assert np.allclose(distances, 0, atol=1e-6)


@pytest.mark.parametrize(("n", "found"), [(0, 0), (1, 0), (2, 1), (4, 3)])
def test_fewer_rows_than_neighbours(n, found):
    indices, distances = nearest_neighbours(np.eye(4)[:n], 10)
    assert indices.shape == distances.shape == (n, found)


def test_needs_a_neighbour():
    with pytest.raises(ValueError, match="at least 1"):
        nearest_neighbours(np.eye(3), 0)
