import numpy as np
import pytest
from scipy import linalg
from sklearn.datasets import load_digits, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewtag.graphs import knn_graph, low_rank_graph
from fewtag.learn.papers.zhuang.propagation import GraphPropagation
from tests.learn.worlds import make_chains

PAPER = {"fit_weight": 1 / 9, "prior_weight": 0, "normalisation": None}


@parametrize_with_checks(
    [GraphPropagation()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 means unknown"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def small():
    """Rows, labels, weights, and the paper's signed y, I^L and S."""
    random = np.random.default_rng(0)
    weights = random.random((12, 12)) ** 4 * (1 - np.eye(12))
    weights += weights.T
    y = np.array([0, 1, 1] + [-1] * 9)
    scale = weights.sum(axis=1) ** -0.5
    signed = np.where(y < 0, 0, 2 * y - 1)
    return np.eye(12), y, weights, signed, np.diag(1.0 * (y >= 0)), scale[:, None] * weights * scale


@pytest.mark.parametrize("solver", ["cg", "iteration"])
def test_both_solvers_reach_equation_14_from_any_start(small, solver):
    X, y, weights, signed, labelled, S = small
    alpha, beta = 0.9, 0.1
    expected = np.linalg.solve(X - alpha * S - beta * (X - labelled), beta * labelled @ signed)
    for start in None, np.random.default_rng(1).normal(size=(12, 2)):
        model = GraphPropagation(weights, solver=solver, tol=1e-10, **PAPER).fit(X, y, start)
        assert model.scores_ @ [-1, 1] == pytest.approx(expected, abs=1e-7)
        assert np.array_equal(model.transduction_[3:], expected[3:] > 0)
        assert np.array_equal(model.transduction_[:3], y[:3])


def test_iteration_takes_the_steps_of_equation_15(small):
    X, y, weights, signed, labelled, S = small
    start = np.random.default_rng(1).random((12, 2))
    f = np.where(y < 0, start @ [-1, 1], signed)
    for _ in range(3):
        f = (0.9 * S + 0.1 * (X - labelled)) @ f + 0.1 * labelled @ signed
    with pytest.warns(ConvergenceWarning):
        model = GraphPropagation(weights, solver="iteration", max_iter=3, **PAPER).fit(X, y, start)
    assert model.scores_ @ [-1, 1] == pytest.approx(f)


def test_prior_is_the_initial_classifiers(small):
    X, y, weights, _, labelled, S = small
    initial = LogisticRegression().fit(X[:3], y[:3]).predict_proba(X)
    pull = labelled @ np.eye(2)[y] + 0.5 * (X - labelled) @ initial
    expected = np.linalg.solve(X - S + labelled + 0.5 * (X - labelled), pull)
    model = GraphPropagation(weights, initial_estimator=LogisticRegression(), prior_weight=0.5)
    assert model.fit(X, y).scores_ == pytest.approx(expected, abs=1e-5)


def test_follows_the_manifold_to_new_rows():
    X, truth = make_moons(400, noise=0.06, random_state=0)
    y = np.full(300, -1)
    y[[truth.argmin(), truth.argmax()]] = 0, 1
    model = GraphPropagation().fit(X[:300], y)
    assert np.array_equal(model.predict(X[:300]), model.transduction_)
    assert model.score(X[300:], truth[300:]) > 0.98


def test_chains_that_pass_near_each_other_stay_apart():
    X, truth = make_chains(views=30)
    y = np.where(np.arange(len(X)) < 50, truth, -1)
    errors = [1 - GraphPropagation(*graph).fit(X, y).score(X, truth) for graph in ([], ["knn"])]
    assert errors[0] < errors[1] / 2


def test_a_component_with_no_label_gets_the_prior_or_the_initial_answer():
    weights = linalg.block_diag(*[1 - np.eye(size) for size in (4, 4, 3, 1)])
    X, y = np.eye(12), np.array([0, 0, 0, -1, 1] + [-1] * 7)
    model = GraphPropagation(weights).fit(X, y)
    assert model.transduction_[:8].tolist() == [0] * 4 + [1] * 4
    assert model.label_distributions_[8:] == pytest.approx(np.tile([4 / 6, 2 / 6], (4, 1)))
    initial = np.tile([0.3, 0.7], (12, 1))
    model = GraphPropagation(weights, **PAPER).fit(X, y, initial)
    assert model.label_distributions_[8:] == pytest.approx(initial[8:])


def test_a_single_unlabelled_row_is_not_forced_to_the_largest_class():
    X = np.r_[np.arange(30), 100 + np.arange(6)][:, None]
    y = np.r_[np.zeros(30, int), np.ones(5, int), -1]
    assert GraphPropagation().fit(X, y).transduction_[-1] == 1


@pytest.mark.parametrize("graph", [knn_graph, low_rank_graph])
def test_unbalanced_classes(graph):
    X, digits = load_digits(return_X_y=True)
    sizes = {0: 120, 4: 40, 7: 20}
    rows = np.concatenate([np.flatnonzero(digits == digit)[:n] for digit, n in sizes.items()])
    X, truth = X[rows], digits[rows]
    weights = graph(X)

    def recalls(labelled, **options):
        y = np.where(np.isin(np.arange(180), labelled), truth, -1)
        guesses = GraphPropagation(weights, **options).fit(X, y).transduction_
        return np.array([np.mean(guesses[(truth == digit) & (y < 0)] == digit) for digit in sizes])

    fair, equal = np.arange(0, 180, 10), [0, 1, 2, 120, 121, 122, 160, 161, 162]
    assert recalls(fair).min() > 0.85
    assert recalls(equal, class_prior=[6, 2, 1]).min() > 0.85
    if graph is low_rank_graph:
        assert recalls(fair, normalisation="mass").min() < 0.5


def test_class_names_and_masked_score():
    X = np.array([[0], [0.1], [0.2], [5], [5.1], [5.2]])
    y = np.array(["cat", -1, -1, "dog", -1, -1], object)
    model = GraphPropagation(knn_graph(X, 2)).fit(X, y)
    assert model.transduction_.tolist() == ["cat"] * 3 + ["dog"] * 3
    truth = np.array(["cat", "dog", -1, "dog", -1, -1], object)
    assert model.score(X, truth) == pytest.approx(2 / 3)
    assert model.score(X, truth, [1, 2, 9, 1, 9, 9]) == pytest.approx(1 / 2)
    with pytest.raises(ValueError, match="nothing to score"):
        model.score(X, np.full(6, -1))


def test_new_rows_are_compared_as_the_graph_compares_them():
    X = np.array([[1, 0], [1, 0.1], [0, 100], [10, 100]])
    y, long_first_class = [0, -1, 1, -1], [[200, 90]]
    assert GraphPropagation("l1", n_neighbors=1).fit(X, y).predict(long_first_class) == [0]
    model = GraphPropagation("l1", n_neighbors=1, metric="euclidean")
    assert model.fit(X, y).predict(long_first_class) == [1]


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [-1, -1, -1], "no row is labelled"),
        ({}, [2, 2, -1], "only one class"),
        ({}, [1, 1, -1], "no second class. Write no as 0"),
        ({"class_prior": [1, 0]}, [0, 1, -1], "positive share"),
        ({"class_prior": [1, 1, 1]}, [0, 1, -1], "each of the 2 classes"),
        ({"solver": "lu"}, [0, 1, -1], "unknown solver"),
        ({"normalisation": "cmn"}, [0, 1, -1], "unknown normalisation"),
        ({"graph": np.ones((2, 2))}, [0, 1, -1], "must have shape"),
    ],
)
def test_bad_input_is_named(options, y, message):
    with pytest.raises(ValueError, match=message):
        GraphPropagation(**options).fit(np.eye(3), y)
