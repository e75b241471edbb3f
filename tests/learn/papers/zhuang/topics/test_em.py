import numpy as np
import pytest
from scipy import optimize
from sklearn.linear_model import LogisticRegression

from benchmarks.zhuang.baselines import FullBound, fit_full_bound
from fewtag.learn.papers.zhuang.topics.corpus import Corpus
from fewtag.learn.papers.zhuang.topics.em import TopicModel, fit_topics, starting_topics
from fewtag.learn.papers.zhuang.topics.responses import Classes, Tags


@pytest.fixture
def point():
    """φ, η and labels for 5 documents, 4 words, 3 topics and 2 classes."""
    random = np.random.default_rng(0)
    return (
        random.dirichlet(np.ones(3), (5, 4)),
        random.normal(size=(2, 3)),
        np.eye(2)[[0, 1, 1, 0, 1]],
    )


def test_full_bound_has_the_gradients_that_it_claims(point):
    phi, coef, one_hot = point
    bound = FullBound(np.tile([1.0, 2, 3, 1], (5, 1)), one_hot)

    def value(phi, coef):
        return bound.value_and_gradient(phi.reshape(5, 4, 3), coef.reshape(2, 3))[0]

    in_coef = optimize.approx_fprime(coef.ravel(), lambda moved: value(phi, moved))
    in_phi = optimize.approx_fprime(phi.ravel(), lambda moved: value(moved, coef))
    assert bound.value_and_gradient(phi, coef)[1].ravel() == pytest.approx(in_coef, abs=1e-5)
    assert (bound.pull(phi, coef) * bound.counts[..., None]).ravel() == pytest.approx(
        in_phi, abs=1e-5
    )


@pytest.mark.parametrize("length", [4, 40, 400])
def test_shortcut_is_the_full_bound_to_first_order(point, length):
    phi, coef, one_hot = point
    exact = FullBound(np.full((5, 4), length / 4), one_hot).pull(phi, coef)
    residuals = Classes(one_hot, np.ones((5, 1))).residuals(phi.mean(axis=1) @ coef.T, slice(None))
    gap = exact - (residuals @ coef / length)[:, None]
    gap -= gap.mean(axis=2, keepdims=True)  # a constant in a token's row does not change its φ
    assert np.abs(gap).max() < np.abs(coef).max() ** 2 / length**2


@pytest.mark.parametrize("length", [8, 100])
def test_shortcut_finds_the_full_bounds_topics(length):
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.full(3, 0.5), 150)
    counts = random.multinomial(length, shares @ random.dirichlet(np.full(12, 0.3), 3))
    one_hot = np.eye(3)[shares.argmax(axis=1)]
    corpus = Corpus(counts)
    start = TopicModel(starting_topics(corpus, 3, np.random.RandomState(0)), 0.5)
    exact, _ = fit_full_bound(counts, one_hot, start, 20, 1.0)
    quick = fit_topics(corpus, start, 20, Classes(one_hot, np.ones((150, 1))), 1.0).topics
    plain = fit_topics(corpus, start, 20).topics
    assert np.abs(quick - exact).sum() < 0.3 * np.abs(plain - exact).sum()


def test_regressions_match_scikit_learn_on_balanced_labels():
    shares = np.random.default_rng(0).dirichlet(np.ones(4), 80)
    y = np.argsort(np.argsort(shares[:60, 0])) // 20
    known = (np.arange(80) < 60)[:, None]
    reference = LogisticRegression(C=10, fit_intercept=False, tol=1e-10)

    coef = Classes(np.eye(3)[np.resize(y, 80)], known).regress(shares, 0.1)
    expected = reference.fit(shares[:60], y).predict_proba(shares)
    assert Classes.probabilities(shares @ coef.T) == pytest.approx(expected, abs=1e-3)

    tags = shares[:, :2] > np.median(shares[:60, :2], axis=0)
    for row, tag in zip(Tags(tags, np.tile(known, 2)).regress(shares, 0.1), tags.T, strict=True):
        assert row == pytest.approx(reference.fit(shares[:60], tag[:60]).coef_[0], abs=1e-2)
