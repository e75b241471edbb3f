import numpy as np
import pytest
from scipy import sparse
from sklearn.manifold._locally_linear import barycenter_kneighbors_graph

from fewtag import graphs
from fewtag.learn.graphs.choice import resolve_graph
from fewtag.learn.papers.loeff.multitask import MultiTaskTagger
from fewtag.learn.papers.zhuang.propagation import GraphPropagation
from fewtag.learn.papers.zhuang.semi_supervised_lda import SemiSupervisedLDA

pytestmark = pytest.mark.filterwarnings("error")
each_graph = pytest.mark.parametrize("name", ["adaptive", "knn", "lle", "l1", "low_rank"])


@pytest.fixture(scope="module")
def counts():
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.ones(15), 2)
    return np.vstack([random.multinomial(200, topic, 20) for topic in topics]).astype(float)


@each_graph
def test_weights_are_sparse_symmetric_and_the_same_from_sparse_rows(name, counts):
    rows = counts + np.random.default_rng(0).random(counts.shape)
    weights = getattr(graphs, f"{name}_graph")(rows)
    assert sparse.issparse(weights)
    assert (weights != weights.T).nnz == 0
    assert weights.data.min() > 0
    assert not weights.diagonal().any()
    assert abs(weights - resolve_graph(name, sparse.csr_matrix(rows))).max() < 1e-4


@each_graph
@pytest.mark.parametrize(
    "rows",
    [np.ones((1, 3)), np.zeros((4, 3)), np.ones((5, 3)), np.eye(3), np.tril(np.ones((4, 2)), -1)],
    ids=["one row", "zeros", "duplicates", "orthogonal", "a zero row"],
)
def test_degenerate_rows_give_finite_weights(name, rows):
    weights = resolve_graph(name, rows)
    assert weights.shape == (len(rows),) * 2
    assert np.isfinite(weights.data).all()


@each_graph
def test_rows_must_be_finite(name):
    with pytest.raises(ValueError, match="NaN"):
        getattr(graphs, f"{name}_graph")([[1, np.nan], [1, 2]])


@each_graph
@pytest.mark.parametrize("estimator", [MultiTaskTagger, GraphPropagation, SemiSupervisedLDA])
def test_any_graph_serves_any_estimator(name, estimator, counts):
    truth = np.repeat([0, 1], 20)
    y = np.where(np.arange(40) % 10 == 0, truth, -1)
    assert estimator(graph=name).fit(counts, y).score(counts, truth) == 1


def test_lle_weights_are_those_of_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(30, 4))
    expected = abs(barycenter_kneighbors_graph(rows, 6).toarray())
    assert graphs.lle_graph(rows, 6).toarray() == pytest.approx((expected + expected.T) / 2)
