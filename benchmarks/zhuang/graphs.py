"""The low-rank graph: against Algorithm 1, at scale, in blocks, and with unbalanced classes.

python -m benchmarks.zhuang.graphs {solver,blocks,unbalanced}
python -m benchmarks.zhuang.graphs scale [ROWS...]
"""

import resource
import sys
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from benchmarks.common import DATA
from benchmarks.zhuang.baselines import algorithm_1, graph_objective
from benchmarks.zhuang.data import caltech, read_labelme
from benchmarks.zhuang.report import mean_and_error
from benchmarks.zhuang.timing import run_part, timed
from fewtag.graphs import knn_graph, low_rank_graph, represent
from fewtag.learn.papers.zhuang.propagation import GraphPropagation
from fewtag.learn.papers.zhuang.semi_supervised_lda import graph_features


def against_algorithm_1():
    """Algorithm 1 runs until its error is down to ours, or until it stops by itself."""
    rows = normalize(caltech().every(5).counts(keypoints=False).astype(np.float64))
    optimum = represent(rows, tol=1e-6, max_iter=20_000).coefficients.toarray()
    runs = [timed(represent, rows) for _ in range(5)]
    ours = np.median([seconds for _, seconds in runs])
    found = runs[0][0].coefficients.toarray()
    print(f"ADMM: {runs[0][0].n_iter} iterations, {ours:.3f} s, {_errors(rows, found, optimum)}")
    for largest_mu in 10, np.inf:
        steps = algorithm_1(rows, largest_mu=largest_mu)
        (n_iter, last), seconds = timed(_until, steps, optimum, np.linalg.norm(found - optimum))
        print(
            f"Algorithm 1, μ <= {largest_mu}: {n_iter} iterations, {seconds:.1f} s"
            f" ({seconds / ours:.0f} times), {_errors(rows, last, optimum)}",
            flush=True,
        )


def _until(steps, optimum, distance):
    for step in enumerate(steps, 1):
        if np.linalg.norm(step[1] - optimum) <= distance:
            break
    return step


def _errors(rows, found, optimum):
    error = np.linalg.norm(found - optimum) / np.linalg.norm(optimum)
    excess = graph_objective(rows, found) / graph_objective(rows, optimum) - 1
    return f"error in Z {error:.2%}, objective {excess:.1e} above the optimum"


def at_scale(*sizes):
    """Synthetic histograms of 300 words: 10 classes, each with its own use of 30 topics."""
    random = np.random.default_rng(0)
    topics, uses = random.dirichlet(np.full(300, 0.1), 30), random.gamma(0.5, size=(10, 30)) + 0.05
    first = None
    for n in sizes or (10_000, 100_000):
        chunks = (
            random.poisson(1000 * random.dirichlet(use, n // 10) @ topics).astype(np.float32)
            for use in uses
        )
        rows = np.vstack(list(chunks))[random.permutation(n)]
        weights, seconds = timed(low_rank_graph, rows)
        first = first or seconds
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak *= 1 if sys.platform == "darwin" else 1024
        print(
            f"{n} rows: {seconds:.1f} s ({seconds / first:.1f} times), {weights.nnz / n:.0f} edges"
            f" a row, {connected_components(weights)[0]} components,"
            f" the process's peak {peak / 1e9:.2f} GB",
            flush=True,
        )


def in_blocks():
    """Accuracy of propagation from 10 labels a class, over 20 draws that all graphs share."""
    for name, (X, y) in _collections().items():
        draws = [_draw(y, np.full(y.max() + 1, 10), seed) for seed in range(20)]
        blocks, seconds = timed(represent, X)
        print(f"{name}: {len(y)} rows, blocks in {seconds:.1f} s")
        graphs = {
            "kNN, 10": knn_graph(X),
            "kNN, 3": knn_graph(X, 3),
            "blocks": blocks.graph(),
            "blocks, 10 edges": blocks.graph(10),
        }
        scores = {
            graph: np.array([_accuracy(weights, X, y, draw) for draw in draws])
            for graph, weights in graphs.items()
        }
        for graph, accuracies in scores.items():
            lead = mean_and_error(accuracies - scores["kNN, 10"])
            print(f"  {graph}: {mean_and_error(accuracies)}, lead over kNN, 10: {lead}", flush=True)


def with_unbalanced_classes():
    """Classes of 160, 80, 40 and 20 rows, with 24 labels; 10 choices of classes and labels."""
    sizes = np.array([160, 80, 40, 20])
    cases = {
        "fair labels": ([13, 6, 3, 2], None),
        "equal labels": ([6] * 4, None),
        "equal labels, true class_prior": ([6] * 4, sizes),
    }
    y = np.repeat(np.arange(4), sizes)
    for name, (X, classes) in _collections().items():
        results = {}
        for seed in range(10):
            picked = np.random.default_rng(seed).permutation(classes.max() + 1)
            rows = np.vstack(
                [X[classes == c][:size] for c, size in zip(picked, sizes, strict=False)]
            )
            for graph, weights in ("kNN", knn_graph(rows)), ("low rank", low_rank_graph(rows)):
                for case, (labels, prior) in cases.items():
                    score = partial(_accuracy, weights, rows, y, _draw(y, labels, seed))
                    results.setdefault((graph, case), []).append(
                        [
                            score(normalisation=how, class_prior=prior)
                            for how in (None, "mass", "excess")
                        ]
                    )
        for (graph, case), scores in results.items():
            print(f"{name}, {graph}, {case}: none, mass, excess", np.mean(scores, axis=0).round(1))


def _collections():
    counts, classes = zip(*(read_labelme(DATA, split) for split in ("train", "test")), strict=True)
    digits, y = load_digits(return_X_y=True)
    return {
        "LabelMe": (graph_features(np.vstack(counts)), np.concatenate(classes)),
        "digits": (normalize(digits), y),
    }


def _draw(y, n_labels, seed):
    """Which rows are labelled, given how many of each class."""
    random = np.random.default_rng(seed)
    rows = [random.choice(np.flatnonzero(y == c), n, replace=False) for c, n in enumerate(n_labels)]
    return np.isin(np.arange(len(y)), np.concatenate(rows))


def _accuracy(weights, X, y, labelled, **options):
    guesses = GraphPropagation(weights, **options).fit(X, np.where(labelled, y, -1)).transduction_
    return 100 * np.mean((guesses == y)[~labelled])


if __name__ == "__main__":
    run_part(
        __doc__,
        solver=against_algorithm_1,
        scale=at_scale,
        blocks=in_blocks,
        unbalanced=with_unbalanced_classes,
    )
