"""The estimator against an independent solver, and the behaviour that the paper claims for it."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian

from fewtag.learn.graphs.knn import knn_graph
from fewtag.learn.papers.loeff.multitask import MultiTaskTagger

ROWS, FEATURES, TAGS = 40, 5, 4


def small_problem():
    """A third of the rows unlabelled, and a fifth of the other answers unknown."""
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, FEATURES))
    scores = X @ random.normal(size=(FEATURES, 2)) @ random.normal(size=(2, TAGS))
    Y = (scores + random.normal(size=scores.shape) > 0.7).astype(int)
    Y[random.random(Y.shape) < 0.2] = -1
    Y[::3] = -1
    return X, Y


def quartic_abs(x, width):
    """The smoothed absolute value, from the docs' formula. It has no conic form."""
    inside = (3 * width + 6 * x**2 / width - x**4 / width**3) / 8
    return np.where(abs(x) < width, inside, abs(x))


def smoothed_hinge(shortfall):
    """Its tangents' maximum: a linear programme can hold that, and it errs by under 2e-4."""
    knots = np.linspace(-1, 1, 51)
    values, slopes = (knots + quartic_abs(knots, 1)) / 2, (2 + 3 * knots - knots**3) / 4
    tangents = cp.outer(shortfall, slopes) + (values - slopes * knots)[None]
    return cp.max(tangents, axis=1)


def convex_programme(X, Y, graph, loss, penalty, alpha, manifold):
    """Equation 1, with the exact trace norm and scipy's Laplacian."""
    X = np.column_stack([X, np.ones(len(X))])
    W = cp.Variable((X.shape[1], Y.shape[1]))
    rows, tags = np.nonzero(Y != -1)
    yes = Y[rows, tags] == 1
    agreement = cp.multiply(np.where(yes, 1, -1), (X @ W)[rows, tags])
    if loss == "logistic":
        risk = cp.sum(cp.logistic(-agreement))
    else:
        share_of_yeses = ((Y == 1).sum(0) / (Y != -1).sum(0))[tags]
        risk = np.where(yes, 1 - share_of_yeses, share_of_yeses) @ smoothed_hinge(1 - agreement)
    size = cp.normNuc(W) if penalty == "trace" else cp.sum_squares(W) / 2
    root = np.linalg.cholesky(X.T @ laplacian(graph.toarray(), normed=True) @ X / len(X))
    cost = risk + alpha * size + manifold * cp.sum_squares(root.T @ W)
    return W, cp.Problem(cp.Minimize(cost))


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("penalty", ["trace", "frobenius"])
@pytest.mark.parametrize("manifold", [0, 5])
def test_the_optimum_is_the_one_that_cvxpy_finds(loss, penalty, manifold):
    X, Y = small_problem()
    graph = knn_graph(X, 4)
    W, programme = convex_programme(X, Y, graph, loss, penalty, 1.5, manifold)
    least = programme.solve(solver=cp.CLARABEL)
    tagger = MultiTaskTagger(loss, penalty, 1.5, manifold, graph, smoothing=1e-3, tol=1e-12)
    tagger.fit(X, Y)
    ours = np.vstack([tagger.coef_.T, tagger.intercept_])
    assert ours == pytest.approx(W.value, abs=0.02)
    assert np.abs(ours).max() > 0.3
    W.value = ours
    assert programme.objective.value == pytest.approx(least, rel=1e-4)
    assert tagger.objective_ == pytest.approx(least, rel=1e-3)


def related_tags(seed, rows):
    """30 tags of 40 features that all depend on the same three directions."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 40))
    directions = np.linalg.qr(random.normal(size=(40, 3)))[0]
    scores = X @ directions @ random.normal(size=(3, 30))
    return X, (scores + 0.7 * random.normal(size=scores.shape) > 0).astype(int), directions


def test_rank_falls_as_alpha_grows_and_passes_through_the_true_basis():
    X, Y, directions = related_tags(0, 150)
    taggers = [MultiTaskTagger(alpha=a, manifold=0).fit(X, Y) for a in (0.5, 12, 30, 60, 1000)]
    ranks = [tagger.rank_ for tagger in taggers]
    assert ranks == sorted(set(ranks), reverse=True)
    assert ranks[0] > 20 and ranks[3:] == [3, 0]
    cosines = np.linalg.svd(taggers[3].components_ @ directions, compute_uv=False)
    assert cosines.min() > 0.9


def test_the_trace_norm_beats_separate_classifiers_on_related_tags():
    X, Y, _ = related_tags(1, 1000)

    def best(penalty):
        taggers = (MultiTaskTagger("hinge", penalty, alpha, 0) for alpha in (1, 3, 10, 30, 100))
        return max(tagger.fit(X[:100], Y[:100]).score(X[100:], Y[100:]) for tagger in taggers)

    assert best("trace") > best("frobenius") + 0.02


def sheets(random, rows):
    """Four thin parallel sheets: tags are constant on each, and their length is a distraction."""
    corner = random.integers(0, 2, (rows, 2))
    across = 4 * corner - 2 + 0.1 * random.normal(size=(rows, 2))
    return np.column_stack([across, 2 * random.normal(size=(rows, 6))]), corner


def test_unlabelled_rows_help_where_the_manifold_assumption_holds():
    accuracies = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        (X, Y), (new_X, new_Y) = sheets(random, 1500), sheets(random, 500)
        few = [np.flatnonzero(number == Y @ [1, 2])[0] for number in range(4)]
        known = np.full_like(Y, -1)
        known[few] = Y[few]
        unrelated = knn_graph(random.permutation(X))
        taggers = [
            MultiTaskTagger(alpha=0.01, manifold=1).fit(X, known),
            MultiTaskTagger(alpha=0.01, manifold=0).fit(X, known),
            MultiTaskTagger(alpha=0.01, manifold=1).fit(X[few], Y[few]),
            MultiTaskTagger(alpha=0.01, manifold=1, graph=unrelated).fit(X, known),
        ]
        accuracies.append([np.mean(tagger.predict(new_X) == new_Y) for tagger in taggers])
    with_graph, *without = np.mean(accuracies, axis=0)
    assert with_graph > 0.99
    assert max(without) < 0.9
