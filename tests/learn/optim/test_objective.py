import numpy as np
import pytest
from scipy import optimize, sparse

from fewtag.learn.optim.losses import LOSSES, Logistic, SmoothedHinge, smooth_abs
from fewtag.learn.optim.objective import Objective, principal_axes, scores
from fewtag.learn.optim.penalties import PENALTIES, SlopePrior, trace_norm
from fewtag.learn.optim.solver import minimise


def make_objective(
    loss, penalty, *, n=30, d=7, m=4, dtype=np.float64, covariates=True, manifold=0.4
):
    rng = np.random.default_rng(0)
    root = rng.normal(size=(d, d)) / d
    prior = SlopePrior(rng.normal(size=(2, m)), np.array([[2.0], [0.0]]), rng.uniform(1, 2, (2, m)))
    return Objective(
        rng.normal(size=(n, d)).astype(dtype),
        LOSSES[loss](rng.integers(-1, 2, (n, m)), dtype),
        PENALTIES[penalty],
        alpha=0.7,
        manifold=manifold,
        smoothness=(root @ root.T).astype(dtype),
        covariates=rng.normal(size=(2, n, m)).astype(dtype) if covariates else None,
        slope_prior=prior if covariates else None,
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(("d", "m"), [(7, 4), (3, 6)])
def test_gradient_matches_finite_differences(loss, penalty, d, m):
    objective = make_objective(loss, penalty, d=d, m=m)
    point = np.random.default_rng(1).normal(size=(d + 2, m)) / 2
    gradient = objective(point)[1]
    for index in np.ndindex(point.shape):
        step = np.zeros_like(point)
        step[index] = 1e-6
        slope = (objective(point + step)[0] - objective(point - step)[0]) / 2e-6
        assert gradient[index] == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_solver_reaches_scipys_minimum(loss, penalty, dtype):
    exact = make_objective(loss, penalty)

    def flat(point):
        value, gradient = exact(point.reshape(9, 4))
        return value, gradient.ravel()

    best = optimize.minimize(flat, np.zeros(36), jac=True, method="BFGS").fun
    solution = make_objective(loss, penalty, dtype=dtype).solve(tol=1e-9)
    assert solution.converged
    assert solution.point.dtype == dtype
    assert solution.history[-1] == pytest.approx(best, rel=1e-5)
    assert (np.diff(solution.history) <= 0).all()


def test_a_warm_start_saves_steps_and_a_limit_is_reported():
    objective = make_objective("logistic", "trace")
    cold = objective.solve()
    assert objective.solve(cold.point).iterations < cold.iterations / 2
    assert not objective.solve(max_iter=1).converged


def test_solver_accepts_a_start_at_the_minimum():
    solution = minimise(lambda x: (float((x * x).sum()), 2 * x), np.zeros((2, 2)))
    assert solution.converged
    assert solution.iterations == 0


@pytest.mark.parametrize("penalty", PENALTIES)
def test_the_span_of_few_rows_holds_the_optimum(penalty):
    full = make_objective("hinge", penalty, n=6, d=20, covariates=False, manifold=0)
    axes = principal_axes(full.features)
    assert axes.shape == (20, 6)
    small = Objective(full.features @ axes, full.loss, full.penalty, full.alpha)
    expected = full.solve(tol=1e-12).point
    np.testing.assert_allclose(axes @ small.solve(tol=1e-12).point, expected, atol=1e-4)


def test_sparse_features_give_the_dense_result():
    dense = make_objective("logistic", "frobenius", covariates=False, manifold=0)
    thin = Objective(sparse.csr_array(dense.features), dense.loss, alpha=dense.alpha)
    np.testing.assert_allclose(
        scores(thin.solve().point, thin.features),
        scores(dense.solve().point, dense.features),
        atol=1e-6,
    )


def test_smoothing_is_exact_beyond_its_width():
    x = np.array([-3.0, -1.0, 1.0, 2.5])
    np.testing.assert_allclose(smooth_abs(x), [np.abs(x), np.sign(x)])
    singular = np.array([5.0, 2.0, 0.0])
    assert trace_norm(np.diag(singular))[0] == pytest.approx(7 - 2 * 3 / 8)


def test_hinge_balances_yeses_and_noes_and_never_ignores_a_tag():
    answers = np.array([[1, 0, -1], [0, 0, -1], [0, 0, -1], [0, -1, -1]])
    weights = SmoothedHinge(answers).weights
    np.testing.assert_allclose(weights[:, 0], [0.75, 0.25, 0.25, 0.25])
    np.testing.assert_allclose(weights[:, 1], [0.25, 0.25, 0.25, 0])
    assert not weights[:, 2].any()


def test_logistic_loss_survives_huge_scores():
    value, gradient = Logistic.of(np.array([[1, 0]]))(np.array([[-500, 500]], np.float32))
    assert value == pytest.approx(1000)
    np.testing.assert_allclose(gradient, [[-1, 1]])


def test_slope_prior_is_the_normal_with_a_shared_part():
    own, gaps = np.array([0.5, 1.0, 2.0]), np.array([1.0, -2.0, 0.5])
    prior = SlopePrior(np.zeros((1, 1)), np.array([[3.0]]), own[None])
    assert prior(gaps[None])[0] == pytest.approx(gaps @ np.linalg.solve(np.diag(own) + 3, gaps) / 2)
