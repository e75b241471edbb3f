from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from fewtag.learn.graphs import neighbours
from fewtag.learn.graphs.neighbours import nearest_neighbours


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


@pytest.fixture
def clustered(monkeypatch):
    """Rows that take the approximate path, in several blocks."""
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 100)
    monkeypatch.setattr(neighbours, "BLOCK_ENTRIES", 10_000)
    monkeypatch.delattr(neighbours, "exact_neighbours")
    rng = np.random.default_rng(0)
    return np.repeat(rng.normal(size=(15, 32)), 100, axis=0) + rng.normal(size=(1500, 32))


@pytest.mark.parametrize("form", [np.asarray, np.float16, sparse.coo_matrix])
def test_approximate_search_finds_most_true_neighbours(clustered, form):
    indices, distances = nearest_neighbours(form(clustered), 10)
    true = all_distances(clustered)
    found = np.take_along_axis(true, indices, axis=1)
    assert np.allclose(distances, found, rtol=1e-2)
    assert (np.diff(distances) >= 0).all()
    assert np.mean(found <= np.sort(true)[:, 9:10]) >= 0.9


def test_on_macos_the_search_takes_one_thread(clustered, monkeypatch):
    import faiss

    threads = []
    monkeypatch.setattr(faiss, "omp_set_num_threads", threads.append)
    monkeypatch.setattr(neighbours, "sys", SimpleNamespace(platform="darwin"))
    nearest_neighbours(clustered, 5)
    assert threads == [1]


def test_approximate_search_repeats(clustered):
    first, second = (nearest_neighbours(clustered, 5, seed=3)[0] for _ in range(2))
    assert np.array_equal(first, second)


@pytest.mark.parametrize("copies", [20, 500])
def test_approximate_search_among_many_duplicates(clustered, copies):
    indices, distances = nearest_neighbours(np.repeat(clustered[::copies], copies, axis=0), 10)
    assert (indices != np.arange(1500)[:, None]).all()
    assert all(len(set(row)) == 10 for row in indices)
    assert np.mean(distances < 1e-2) >= 0.9


def test_a_crowd_of_blank_frames_does_not_trap_the_search(clustered):
    X = np.vstack([clustered, np.zeros((1500, 32))])
    _, distances = nearest_neighbours(X, 10)
    assert np.mean(distances[:1500] <= np.sort(all_distances(X))[:1500, 9:10] + 1e-3) >= 0.9
