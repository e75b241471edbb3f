from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewtag.graphs import knn_graph
from fewtag.learn.calibration import IDENTITY
from fewtag.learn.evaluation.ranking import average_precisions
from fewtag.learn.names import Names
from fewtag.learn.papers.loeff import design
from fewtag.learn.papers.loeff.multitask import MultiTaskTagger
from fewtag.learn.papers.loeff.multitask_cv import MultiTaskTaggerCV
from fewtag.learn.sklearn_api.validation import LabelledKFold, masked_scorer
from fewtag.learn.space import unit_rows
from tests.learn.worlds import make_world


def quick_cv(**parameters):
    return MultiTaskTaggerCV(alphas=[1, 0.1], manifolds=[0, 1], cv=2).set_params(**parameters)


both = pytest.mark.parametrize("make", [MultiTaskTagger, quick_cv])


@pytest.fixture
def problem():
    """Six tags of rank two. Half the rows are unlabelled, and a fifth of the other entries."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(160, 10))
    truth = (X[:, :2] @ rng.normal(size=(2, 6)) > 0.3).astype(int)
    y = np.where(rng.random(truth.shape) < 0.2, -1, truth)
    y[80:] = -1
    return X, y, truth


@parametrize_with_checks(
    [MultiTaskTagger(), MultiTaskTagger("logistic", "frobenius"), quick_cv()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 means unknown"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@both
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("penalty", ["trace", "frobenius"])
def test_learns_through_unknown_entries(problem, make, loss, penalty):
    X, y, truth = problem
    assert make(loss=loss, penalty=penalty).fit(X, y).score(X[80:], truth[80:]) > 0.93


def test_every_form_of_input_gives_the_same_model(problem, monkeypatch):
    X, y, _ = problem
    expected = MultiTaskTagger(tol=1e-10).fit(X, y).decision_function(X)
    frame = pd.DataFrame(X, columns=list("abcdefghij"))
    gaps = pd.DataFrame(y).mask(y == -1)
    for rows, labels in [
        (sparse.csr_matrix(X), y),
        (X.astype(np.float32), sparse.csr_array(y)),
        (frame, gaps),
        (frame, gaps.astype("boolean")),
    ]:
        model = MultiTaskTagger(tol=1e-10).fit(rows, labels)
        np.testing.assert_allclose(model.decision_function(rows), expected, atol=0.03)
    monkeypatch.setattr(design, "_MAX_SQUARE", 3)
    wide = MultiTaskTagger(tol=1e-10).fit(X, y)
    np.testing.assert_allclose(wide.decision_function(X), expected, atol=0.01)
    assert MultiTaskTagger().fit(X.astype(np.float32), y).coef_.dtype == np.float32


def test_graph_is_a_name_a_function_or_a_matrix(problem):
    X, y, _ = problem
    by_name = MultiTaskTagger().fit(X, y).coef_
    for graph in knn_graph, knn_graph(X):
        np.testing.assert_allclose(MultiTaskTagger(graph=graph).fit(X, y).coef_, by_name)
    assert not np.allclose(MultiTaskTagger(manifold=0).fit(X, y).coef_, by_name, atol=0.01)


@both
@pytest.mark.parametrize("classes", [[3, 7], [0, 1, 2], ["ant", "bee", "cat"]])
def test_a_class_vector_with_unknowns(make, classes):
    codes = np.arange(60) % len(classes)
    X = 4 * np.eye(3)[codes] + np.random.default_rng(0).normal(size=(60, 3)) / 2
    y = [classes[code] if row < 12 else -1 for row, code in enumerate(codes)]
    model = make().fit(X, y)
    assert list(model.classes_) == classes
    assert list(model.predict(X)) == [classes[code] for code in codes]
    assert model.score(X, y) == 1


def test_the_shared_basis_spans_the_true_features(problem):
    X, _, truth = problem
    model = MultiTaskTagger(alpha=10, manifold=0, fit_intercept=False).fit(X, truth)
    assert len(model.components_) == model.rank_ < 4
    assert np.linalg.norm(model.components_[:2, :2], axis=1).min() > 0.95


def test_works_in_a_pipeline_and_a_grid_search(problem):
    X, y, _ = problem
    pipeline = make_pipeline(StandardScaler(), MultiTaskTagger())
    for scoring in None, masked_scorer:
        grid = {"multitasktagger__alpha": [0.1, 1]}
        search = GridSearchCV(pipeline, grid, scoring=scoring, cv=LabelledKFold(3)).fit(X, y)
        assert (search.cv_results_["mean_test_score"] > 0.9).all()


@both
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_tags_with_one_kind_of_answer_or_none(problem, make, loss):
    X, y, _ = problem
    y[:80, :3] = [0, 1, -1]
    model = make(loss=loss, penalty="frobenius").fit(X, y)
    np.testing.assert_allclose(model.predict(X)[:, :2].mean(0), [0, 1], atol=0.02)
    np.testing.assert_allclose(model.decision_function(X)[:, 2], 0)


@both
@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_few_and_identical_rows_give_finite_scores(make, n, value):
    X, y = np.full((n, 3), value), np.arange(2 * n).reshape(n, 2) % 3 % 2
    for fit_intercept in True, False:
        assert np.isfinite(make(fit_intercept=fit_intercept).fit(X, y).predict_proba(X)).all()
    bare = MultiTaskTaggerCV(manifolds=[0], fit_intercept=False)
    assert np.isfinite(bare.fit(X, y).coef_).all()


@both
def test_bad_data_is_named(problem, make):
    X, y, _ = problem
    for rows, labels, message in [
        (np.where(X > 2, np.nan, X), y, "NaN"),
        (X, np.full_like(y, -1), "no row is labelled"),
        (X, np.full(len(X), -1), "no row is labelled"),
        (X, 2 * y, "1 .yes., 0 .no. or -1"),
        (X, y[1:], "inconsistent numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            make().fit(rows, labels)


@pytest.mark.parametrize(
    "bad",
    [{"loss": "l2"}, {"penalty": "l1"}, {"alpha": -1}, {"manifold": np.nan}, {"smoothing": 0}],
)
def test_bad_parameters_are_named(problem, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        MultiTaskTagger(**bad).fit(*problem[:2])


@both
def test_warns_when_not_converged(problem, make):
    with pytest.warns(ConvergenceWarning):
        make(max_iter=2).fit(*problem[:2])


def test_cv_rejects_weights_that_underfit(problem):
    X, y, _ = problem
    X = X * np.r_[1, 1, np.full(8, 10)]
    for cv in 3, KFold(4, shuffle=True, random_state=0):
        model = quick_cv(penalty="frobenius", alphas=[1e4, 1], manifolds=[0], cv=cv).fit(X, y)
        assert model.alpha_ == 1
        assert model.cv_scores_[0, 1] > model.cv_scores_[0, 0] + 0.1


def test_cv_with_groups_is_not_fooled_by_copies():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    X, y = rng.normal(size=(30, 60))[groups], rng.integers(0, 2, (30, 4))[groups]
    assert quick_cv(cv=3).fit(X, y).cv_scores_.max() > 0.9
    assert quick_cv(cv=3).fit(X, y, groups=groups).cv_scores_.max() < 0.7


def test_splitter_tests_each_labelled_row_once_and_keeps_groups_whole(problem):
    X, y, _ = problem
    groups = np.arange(160) // 4
    splits = list(LabelledKFold(4).split(X, y, groups))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(80))
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert set(range(80, 160)) <= set(train)
    with pytest.raises(ValueError, match="30 folds of 20 labelled groups"):
        list(LabelledKFold(30).split(X, y, groups))


def test_average_precision_is_scikit_learns_on_the_known_entries():
    rng = np.random.default_rng(0)
    answers, scores = rng.integers(-1, 2, (40, 5)), rng.integers(0, 6, (40, 5)).astype(float)
    expected = [
        average_precision_score(a[a >= 0], s[a >= 0])
        for a, s in zip(answers.T, scores.T, strict=True)
    ]
    np.testing.assert_allclose(average_precisions(answers, scores), expected)


def test_with_name_vectors_it_is_the_default_model():
    world = make_world(400, one_each=True)
    y = np.where(np.arange(len(world.truth))[:, None] < 40, world.truth, -1)
    tagger = MultiTaskTagger("logistic", "frobenius", 0.1, 0, name_vectors=world.names.vectors)
    names = Names(world.names.vectors, world.names.background[:0])
    fixed = {
        "ridge": 0.1,
        "manifold": 0,
        "self_training": 0,
        "competition": 0,
        "kernel_residual": 0,
    }
    default = world.fit(world.labels(40), names, validate=False, fixed=fixed).scorer.expert(
        "vector"
    )
    expected = replace(default, link=IDENTITY).of_vectors(world.vectors)
    assert np.abs(tagger.fit(world.vectors, y).predict_proba(world.vectors) - expected).max() < 0.03


@both
@pytest.mark.parametrize("labelled", [0, 12])
def test_name_vectors_stand_in_for_labels(make, labelled):
    world = make_world()
    y = np.where(np.arange(len(world.truth))[:, None] < labelled, world.truth, -1)
    tagger = make(loss="logistic", name_vectors=world.names.vectors).fit(world.vectors, y)
    cosines = unit_rows(world.vectors) @ world.names.vectors.T
    by_cosine = average_precisions(world.truth.astype(int), cosines).mean()
    assert tagger.score(world.vectors, world.truth) > by_cosine - 0.01


@pytest.mark.parametrize("classes", [2, 3])
def test_name_vectors_for_classes(classes):
    world = make_world(90, classes, one_each=True)
    y = np.where(np.arange(90) < classes, world.truth.argmax(1), -1)
    tagger = MultiTaskTagger("logistic", name_vectors=world.names.vectors)
    assert tagger.fit(world.vectors, y).score(world.vectors, world.truth.argmax(1)) > 0.9
    with pytest.raises(ValueError, match="a row per tag or class"):
        tagger.set_params(name_vectors=world.names.background).fit(world.vectors, y)


@both
def test_a_tag_with_no_answer_is_predicted_nowhere(problem, make):
    X, y, _ = problem
    y[:, 2] = -1
    assert not make().fit(X, y).decision_function(X)[:, 2].any()


@both
def test_float32_features_far_from_the_origin(problem, make):
    X, y, truth = problem
    X = np.float32(X + 1e4)
    assert make().fit(X, y).score(X, truth) > 0.8


def test_a_huge_column_does_not_stall_the_others(problem):
    X, y, _ = problem
    times = 1.7e9 + 3e7 * np.random.default_rng(1).random(len(X))
    tagger = MultiTaskTagger("logistic", "frobenius", manifold=0)
    assert tagger.fit(np.c_[X, times], y).objective_ < 1.001 * tagger.fit(X, y).objective_


def test_large_features_keep_their_basis(problem):
    X, y, _ = problem
    tagger = MultiTaskTagger(alpha=1e4, manifold=0).fit(X * 1000, y)
    assert tagger.singular_values_[0] < tagger.smoothing
    assert np.linalg.norm(tagger.components_[:2, :2], axis=1).min() > 0.9


def test_the_scorer_takes_other_estimators_one_tag_and_weights(problem):
    X, y, truth = problem
    neighbours = KNeighborsClassifier(1).fit(X, np.c_[truth, np.zeros(len(X), int)])
    assert masked_scorer(neighbours, X, np.c_[y, np.zeros(len(X), int)]) == 1
    assert MultiTaskTagger().fit(X, y[:, :1]).score(X, truth[:, 0]) > 0.9
    tagger, weights = MultiTaskTagger(alpha=30).fit(X, y), np.arange(len(X)) % 4 / 4
    expected = average_precision_score(truth, tagger.decision_function(X), sample_weight=weights)
    assert tagger.score(X, truth, weights) == pytest.approx(expected)
