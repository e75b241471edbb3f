from itertools import islice

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from benchmarks.zhuang.baselines import algorithm_1, graph_objective
from fewtag.graphs import l1_graph, low_rank_graph, represent
from fewtag.learn.graphs.blocks import grow_blocks
from fewtag.learn.graphs.neighbours import nearest_neighbours

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def subspaces(count, each, features=12, noise=0.0):
    """Unit rows from independent planes, and each row's plane."""
    random = np.random.default_rng(0)
    planes = [
        random.normal(size=(each, 2)) @ random.normal(size=(2, features)) for _ in range(count)
    ]
    rows = normalize(np.vstack(planes)) + noise * random.normal(size=(count * each, features))
    return normalize(rows), np.repeat(np.arange(count), each)


def cvxpy_optimum(rows, low_rank=True, sparsity=0.3, error_weight=2.0):
    X, Z = rows.T, cp.Variable((len(rows),) * 2)
    cost, constraints = sparsity * cp.sum(cp.abs(Z)), [cp.diag(Z) == 0]
    if low_rank:
        cost += cp.normNuc(Z)
    if np.isinf(error_weight):
        constraints.append(X @ Z == X)
    else:
        cost += error_weight * cp.sum(cp.norm(X - X @ Z, axis=0))
    value = cp.Problem(cp.Minimize(cost), constraints).solve(cp.SCS, eps=1e-9)
    return value, Z.value.T


@pytest.mark.parametrize(
    ("features", "options"),
    [
        (12, {}),
        (40, {}),
        (12, {"low_rank": False}),
        (12, {"sparsity": 1.0, "error_weight": 5.0}),
        (12, {"sparsity": 0.0}),
    ],
)
def test_objective_matches_cvxpy(features, options):
    rows, _ = subspaces(3, 6, features, noise=0.05)
    best, expected = cvxpy_optimum(rows, **options)
    found = represent(rows, tol=1e-8, max_iter=20_000, **options).coefficients.toarray()
    assert graph_objective(rows, found, **options) == pytest.approx(best, rel=1e-7)
    assert found == pytest.approx(expected, abs=1e-4)


def test_noise_free_form_matches_cvxpy_and_separates_subspaces():
    rows, planes = subspaces(3, 6)
    best, _ = cvxpy_optimum(rows, error_weight=np.inf)
    result = represent(rows, error_weight=np.inf, tol=1e-8, max_iter=20_000)
    found = result.coefficients.toarray()
    assert graph_objective(rows, found) == pytest.approx(best, rel=1e-6)
    assert found @ rows == pytest.approx(rows, abs=1e-6)
    assert not result.corruption.any()
    assert np.abs(found[planes[:, None] != planes]).max() < 1e-6


def test_noise_free_form_says_when_it_has_no_solution():
    with pytest.raises(ValueError, match="5 of 5 rows are no combination"):
        low_rank_graph(np.random.default_rng(0).random((5, 9)), error_weight=np.inf)


def test_default_tolerance_and_algorithm_1_come_near_the_optimum():
    rows, _ = subspaces(3, 10, noise=0.05)
    optimum = represent(rows, tol=1e-8, max_iter=20_000).coefficients.toarray()
    *_, literal = islice(algorithm_1(rows), 1500)
    for found in represent(rows).coefficients.toarray(), literal:
        assert np.linalg.norm(found - optimum) < 0.02 * np.linalg.norm(optimum)


@pytest.mark.parametrize("block_size", [None, 32])
def test_corrupted_rows_are_named(block_size):
    rows, _ = subspaces(3, 30, features=60)
    outliers = [4, 41, 77]
    rows[outliers] = normalize(np.random.default_rng(1).normal(size=(3, 60)))
    result = represent(rows, block_size=block_size, tol=1e-3)
    assert np.flatnonzero(result.corruption).tolist() == outliers
    errors = np.linalg.norm(rows - result.coefficients @ rows, axis=1)
    assert result.corruption == pytest.approx(errors, abs=0.01)


def test_only_directions_matter():
    rows, _ = subspaces(3, 10, noise=0.05)
    scaled = rows * np.random.default_rng(0).uniform(0.01, 100, (30, 1))
    assert abs(low_rank_graph(scaled) - low_rank_graph(rows)).max() < 1e-4


def test_l1_graph_is_the_sparser():
    rows, _ = subspaces(3, 20, noise=0.05)
    assert l1_graph(rows).nnz < low_rank_graph(rows).nnz / 2


def test_thinning_keeps_the_heaviest_edges_of_either_end():
    rows, _ = subspaces(3, 15, noise=0.05)
    full = low_rank_graph(rows).toarray()
    heaviest = full >= np.sort(full, axis=1)[:, [-3]]
    assert np.array_equal(low_rank_graph(rows, n_edges=3).toarray(), full * (heaviest | heaviest.T))


def test_every_row_is_in_one_core_with_its_nearest_neighbour():
    rows, _ = subspaces(5, 41, noise=0.2)
    neighbours, _ = nearest_neighbours(rows, 8)
    blocks = list(grow_blocks(neighbours, 8, 32))
    cores = [block.rows[: block.n_core] for block in blocks]
    assert sorted(np.concatenate(cores)) == list(range(205))
    assert len(blocks) == 26
    for block, core in zip(blocks, cores, strict=True):
        assert len(set(block.rows)) == len(block.rows) <= 32
        assert set(neighbours[core, 0]) <= set(block.rows)


def test_blocks_overlap_into_one_graph_whatever_the_number_of_jobs():
    rows, planes = subspaces(3, 60, features=30, noise=0.05)
    weights = low_rank_graph(rows, block_size=64)
    edges = weights.tocoo()
    assert edges.data[planes[edges.row] == planes[edges.col]].sum() > 0.9 * edges.data.sum()
    assert connected_components(weights)[0] <= 3
    assert abs(weights - low_rank_graph(rows, block_size=64, n_jobs=2)).max() < 1e-4
    assert abs(weights - low_rank_graph(sparse.csr_array(rows), block_size=64)).max() < 1e-4


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_empty_rows_do_not_crowd_the_others_out_of_their_blocks(container):
    """Each of the 40 rows shares a little with one other, and is nearer still to zero."""
    pairs = np.hstack([np.eye(40), 0.8 * np.tile(np.eye(20), (2, 1))])
    rows = np.vstack([pairs, np.zeros((20, 60))])
    weights = l1_graph(container(rows), block_size=16).toarray()
    assert np.diagonal(weights, 20)[:20].all()
    assert not weights[40:].any()


def test_warns_when_not_converged():
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        low_rank_graph(subspaces(3, 6)[0], max_iter=2)


@pytest.mark.parametrize(
    "option",
    [
        {"sparsity": -1},
        {"error_weight": 0},
        {"error_weight": np.nan},
        {"block_size": 1},
        {"n_edges": 0},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        low_rank_graph(subspaces(2, 4)[0], **option)
