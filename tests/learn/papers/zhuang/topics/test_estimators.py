import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.zhuang.data import read_labelme
from fewtag.learn.papers.zhuang.semi_supervised_lda import SemiSupervisedLDA
from fewtag.learn.papers.zhuang.supervised_lda import SupervisedLDA
from fewtag.learn.sklearn_api.validation import LabelledKFold

both = pytest.mark.parametrize("estimator", [SupervisedLDA, SemiSupervisedLDA])


@pytest.fixture(scope="module")
def planted():
    """Counts, classes, the four topics and the documents' shares. The first two tell the class."""
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(40, 0.2), 4)
    shares = random.dirichlet(np.full(4, 0.5), 200)
    return random.multinomial(300, shares @ topics), shares[:, :2].argmax(axis=1), topics, shares


@parametrize_with_checks(
    [SupervisedLDA(3, max_iter=3), SemiSupervisedLDA(3, max_iter=3)],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 means unknown"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_recovers_planted_topics_and_shares(planted):
    X, y, topics, shares = planted
    model = SupervisedLDA(4).fit(X[:150], y[:150])
    distances = np.abs(topics[:, None] - model.components_).sum(axis=2) / 2
    assert distances.min(axis=1).max() < 0.06
    found = model.transform(X[150:])[:, distances.argmin(axis=1)]
    assert np.abs(found - shares[150:]).mean() < 0.03
    assert model.score(X[150:], y[150:]) > 0.9


def test_sparse_counts_take_the_sparse_path_to_the_same_model(planted, monkeypatch):
    X, y, *_ = planted
    dense = SupervisedLDA(4, max_iter=10).fit(X, y)
    expected = dense.predict_proba(X)
    monkeypatch.setattr("fewtag.learn.papers.zhuang.topics.corpus._DENSE_FROM", 2)
    monkeypatch.setattr("fewtag.learn.papers.zhuang.topics.corpus._BATCH_ENTRIES", 2000)
    model = SupervisedLDA(4, max_iter=10).fit(sparse.coo_matrix(X), y)
    assert model.components_ == pytest.approx(dense.components_, abs=1e-4)
    assert model.predict_proba(sparse.csr_array(X)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_counts_get_the_same_guesses(planted, container):
    X, y = planted[0][:40], np.where(np.arange(40) < 10, planted[1][:40], -1)
    model = SemiSupervisedLDA(4, max_iter=5)
    expected = model.fit(X, y).transduction_
    assert np.array_equal(model.fit(container(X), y).transduction_, expected)


@both
@pytest.mark.filterwarnings("error")
def test_empty_documents_and_unseen_words_get_defined_results(planted, estimator):
    X, y = np.pad(planted[0][:40], ((0, 0), (0, 1))), planted[1][:40].copy()
    X[[0, 39]], y[20:] = 0, -1
    model = estimator(4, max_iter=5).fit(X, y)
    assert model.transform(X[:1]) == pytest.approx(np.full((1, 4), 0.25))
    assert model.predict_proba(np.eye(41)[-1:] * 1e6).sum() == pytest.approx(1)
    blank = estimator(4, max_iter=2).fit(np.zeros((4, 3)), [0, 1, 1, -1])
    assert blank.predict(np.ones((1, 3))) == [1]


@both
@pytest.mark.parametrize(
    ("count", "y", "message"),
    [
        (-1, [0, 1], "Negative"),
        (np.nan, [0, 1], "NaN"),
        (np.inf, [0, 1], "infinity"),
        (1e300, [0, 1], "at most"),
        (1, [1, 1], "only one class"),
        (1, [2, -1], "only one class"),
        (1, [1, -1], "no second class. Write no as 0"),
        (1, [-1, -1], "no row is labelled"),
    ],
)
def test_bad_input_is_named(estimator, count, y, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit([[count, 1], [1, 2]], y)


def test_the_graph_beats_the_labels_alone_where_classes_are_chains():
    """Each class drifts through the words, and its one label lies at one end."""
    random = np.random.default_rng(0)
    centres = np.r_[np.linspace(2, 22, 50), np.linspace(52, 32, 50)]
    rates = 60 * np.exp(-((np.arange(55) - centres[:, None]) ** 2) / 8)
    X, truth = random.poisson(rates), np.repeat(["a", "b"], 50).astype(object)
    y = np.where(np.isin(np.arange(100), [0, 99]), truth, -1)
    model = SemiSupervisedLDA(10, prior_weight=0).fit(X, y)
    assert np.array_equal(model.transduction_, truth)
    assert model.score(X, truth) == 1
    assert SupervisedLDA(10).fit(X[[0, 99]], truth[[0, 99]]).score(X, truth) < 0.9


def test_simple_form_refits_on_the_initial_models_answers(planted):
    X, truth, *_ = planted
    y = np.where(np.arange(200) < 20, truth, -1)
    guesses = np.where(y < 0, SupervisedLDA(4).fit(X[:20], y[:20]).predict(X), y)
    model = SemiSupervisedLDA(4, graph=None, normalisation=None).fit(X, y)
    assert np.array_equal(model.transduction_, guesses)
    assert np.array_equal(model.coef_, SupervisedLDA(4).fit(X, guesses).coef_)


def test_grid_search_scores_known_labels_only(planted):
    X, truth, *_ = planted
    y = np.where(np.arange(200) < 100, truth, -1)
    estimator = SemiSupervisedLDA(graph="knn", max_iter=30)
    search = GridSearchCV(estimator, {"n_topics": [1, 4]}, cv=LabelledKFold(2)).fit(X, y)
    assert search.best_params_ == {"n_topics": 4}
    assert search.best_score_ > 0.7


def test_labelme_accuracy(data):
    model = SupervisedLDA(30).fit(*read_labelme(data, "train"))
    assert model.score(*read_labelme(data, "test")) >= 0.72
