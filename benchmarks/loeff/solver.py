"""`MultiTaskTagger` against a plain transcription of equations 11 to 13, on one thread.

python -m benchmarks.loeff.solver
"""

import time
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import laplacian
from threadpoolctl import threadpool_limits

from benchmarks.common import load
from fewtag import MultiTaskTagger
from fewtag.graphs import knn_graph
from fewtag.learn.optim.losses import SmoothedHinge
from fewtag.learn.optim.objective import Objective
from fewtag.learn.optim.penalties import trace_norm
from fewtag.learn.papers.loeff.design import Design
from fewtag.learn.space import Space

ALPHA, MANIFOLD = 0.5, 15.0
LABELLED = 450
STEPS = 20


@dataclass(frozen=True)
class Transcription:
    """The paper's cost in its own notation and float64: X is d x N, Y is M x N of 1, -1 and 0."""

    X: np.ndarray
    Y: np.ndarray
    delta: np.ndarray
    L: sparse.sparray
    alpha: float
    manifold: float

    @classmethod
    def of(
        cls, rows: np.ndarray, known: np.ndarray, graph: sparse.sparray, *weights: float
    ) -> "Transcription":
        X = np.vstack([rows.T, np.ones(len(rows))]).astype(np.float64)
        Y = np.select([known.T == 1, known.T == 0], [1.0, -1.0])
        p, n = (Y > 0).sum(1, keepdims=True), (Y < 0).sum(1, keepdims=True)
        delta = ((Y > 0) * n + (Y < 0) * p) / (n + p)
        return cls(X, Y, delta, laplacian(graph, normed=True).tocsr() / len(rows), *weights)

    def __call__(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        X, Y, W = self.X, self.Y, flat.reshape(len(self.X), len(self.Y))
        U, D, Vt = np.linalg.svd(W, full_matrices=False)
        size, size_slope = _smoothed_abs(D)
        F = W.T @ X
        u = 1 - Y * F
        a, a_slope = _smoothed_abs(u)
        LF = self.L @ F.T
        cost = (self.delta * (u + a) / 2).sum()
        cost += self.alpha * (size - 3 / 8).sum() + self.manifold * (F.T * LF).sum()
        gradient = self.alpha * (U * size_slope) @ Vt  # eq. 11
        gradient += 2 * self.manifold * (X @ LF)  # eq. 12
        gradient -= X @ (self.delta * (1 + a_slope) / 2 * Y).T  # eq. 13
        return cost, gradient.ravel()


def _smoothed_abs(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inside, square = np.abs(x) < 1, x * x
    value = np.where(inside, (3 + 6 * square - square * square) / 8, np.abs(x))
    return value, np.where(inside, x * (3 - square) / 2, np.sign(x))


def race(rows: np.ndarray, known: np.ndarray) -> None:
    """Both start from zero with the graph built; the peer stops at the estimator's objective."""
    graph = knn_graph(rows)
    plain = Transcription.of(rows, known, graph, ALPHA, MANIFOLD)
    tagger = MultiTaskTagger("hinge", "trace", ALPHA, MANIFOLD, graph, smoothing=1, tol=1e-5)
    started = time.process_time()
    tagger.fit(rows, known)
    ours = time.process_time() - started
    weights = np.vstack([tagger.coef_.T, tagger.intercept_]).astype(np.float64)
    goal = plain(weights.ravel())[0]

    def stop_at_goal(intermediate_result: optimize.OptimizeResult) -> None:
        if intermediate_result.fun <= goal:
            raise StopIteration

    started = time.process_time()
    peer = optimize.minimize(
        plain, np.zeros(weights.size), jac=True, method="L-BFGS-B", callback=stop_at_goal
    )
    theirs = time.process_time() - started
    print(f"MultiTaskTagger.fit: objective {goal:.3f}, {tagger.n_iter_} steps, {ours:.2f} s")
    print(f"transcription:       objective {peer.fun:.3f}, {peer.nit} steps, {theirs:.2f} s")
    print(f"{theirs / ours:.1f} times sooner (target: 5)")


def iteration_cost(rows: np.ndarray, known: np.ndarray) -> None:
    """Time the solver's steps with the unlabelled rows, and with ten noisy copies of each."""
    labelled = (known != -1).any(1)
    copies = np.tile(rows[~labelled], (10, 1))
    copies += np.random.default_rng(0).normal(0, rows.std() / 2, copies.shape).astype(np.float32)
    loss, objectives = SmoothedHinge(known[labelled]), {}
    for unlabelled in rows[~labelled], copies:
        X = np.vstack([rows[labelled], unlabelled])
        started = time.process_time()
        design = Design.of(X, np.arange(len(X)) < labelled.sum(), knn_graph(X), intercept=True)
        once = time.process_time() - started
        print(f"{len(unlabelled)} unlabelled rows: the graph and X'LX take {once:.1f} s, once")
        objectives[len(unlabelled)] = Objective(
            design.features, loss, trace_norm, ALPHA, MANIFOLD, design.smoothness
        )
    seconds = np.median([list(map(_step_seconds, objectives.values())) for _ in range(5)], axis=0)
    for count, each in zip(objectives, seconds, strict=True):
        print(f"{count} unlabelled rows: {1000 * each:.1f} ms a step")
    print(f"ratio {seconds[1] / seconds[0]:.2f} (target: 1)")


def _step_seconds(objective: Objective) -> float:
    started = time.process_time()
    steps = objective.solve(tol=0, max_iter=STEPS).iterations
    return (time.process_time() - started) / steps


def main() -> None:
    data = load("corel5k", "picsom", truth="truth_374.csv")
    vectors, known = data.vectors[~data.is_test], data.truth[~data.is_test].astype(np.int8)
    known[np.random.default_rng(0).permutation(len(known))[LABELLED:]] = -1
    # Words with no yes have no weight in the paper's loss, so neither side is given them.
    known = known[:, (known == 1).any(0)]
    rows = Space.of(vectors, standardise=True)(vectors)
    print(f"{len(rows)} images, {LABELLED} labelled, {known.shape[1]} words")
    with threadpool_limits(1):
        race(rows, known)
        iteration_cost(rows, known)


if __name__ == "__main__":
    main()
