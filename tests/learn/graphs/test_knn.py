import numpy as np
import pytest
from sklearn.neighbors import kneighbors_graph

from fewtag.learn.graphs.knn import knn_graph


def test_is_the_symmetrised_graph_of_scikit_learn():
    X = np.random.default_rng(0).normal(size=(80, 5))
    directed = kneighbors_graph(X, 4).toarray()
    assert np.array_equal(knn_graph(X, n_neighbors=4).toarray(), np.maximum(directed, directed.T))


def test_few_rows_are_all_joined():
    assert np.array_equal(knn_graph([[0], [1], [5]]).toarray(), 1 - np.eye(3))
    assert np.array_equal(knn_graph([[0.0]]).toarray(), [[0]])


def test_refuses_missing_values():
    with pytest.raises(ValueError, match="NaN"):
        knn_graph([[0], [np.nan]])
