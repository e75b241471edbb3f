"""Recall and CPU time of the approximate neighbour search, beside usearch if it is installed."""

import argparse
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import load
from benchmarks.speed.perturbed import Perturbed
from fewtag.learn.graphs import neighbours
from fewtag.learn.space import unit_rows

K = 10
QUERIES = 500


def usearch_neighbours(X: np.ndarray, number_type: str) -> np.ndarray:
    """With the same number of links and the same efforts as fewtag's first try."""
    from usearch.index import Index

    index = Index(
        ndim=X.shape[1],
        metric="cos",
        dtype=number_type,
        connectivity=neighbours.LINKS,
        expansion_add=neighbours.BUILD_EFFORT,
        expansion_search=K + neighbours.SEARCH_EFFORTS[0],
    )
    index.add(np.arange(len(X)), X, threads=1)
    return index.search(X, K + 1, threads=1).keys


def recall(X: np.ndarray, found: np.ndarray) -> float:
    rows = np.random.default_rng(0).choice(len(X), QUERIES, replace=False)
    cosines = X[rows] @ X.T
    cosines[np.arange(QUERIES), rows] = -1
    true = np.argpartition(-cosines, K, axis=1)[:, :K]
    return np.mean([np.isin(a, b).mean() for a, b in zip(true, found[rows], strict=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="size of the perturbed set")
    rows = parser.parse_args().rows
    real = np.vstack([load(name).vectors for name in ("corel5k", "scenes", "posters")])
    searches = {"fewtag (faiss)": lambda X: neighbours.approximate_neighbours(X, K)[0]}
    if find_spec("usearch"):
        for number_type in ("f16", "i8"):
            searches[f"usearch {number_type}"] = partial(
                usearch_neighbours, number_type=number_type
            )
    exact = {"exact": lambda X: neighbours.exact_neighbours(X, K)[0]}
    for kind, vectors, tried in [
        ("real", unit_rows(real), searches | exact),
        ("perturbed", Perturbed(real).first(rows)[0], searches),
    ]:
        X = unit_rows(vectors - vectors.mean(axis=0))
        for name, search in tried.items():
            search(X[:100])
            with threadpool_limits(1):
                start = time.process_time()
                found = search(X)
                seconds = time.process_time() - start
            print(f"{len(X):,} {kind}, {name}: {seconds:.1f} s, recall {recall(X, found):.3f}")


if __name__ == "__main__":
    main()
