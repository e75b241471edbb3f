"""Each row's nearest other rows: exact while that is cheap, approximate beyond."""

import sys
from collections import Counter
from typing import TypeAlias

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

Rows: TypeAlias = np.ndarray | sparse.sparray | sparse.spmatrix

BLOCK_ENTRIES = 4_000_000
"""How many distances, or entries of X, are held at once."""
EXACT_ROWS = 12_000
WIDEST_SPARSE = 4096
"""The index is dense, so wider sparse rows are always compared exactly."""

LINKS = 16
BUILD_EFFORT = 40
SEARCH_EFFORTS = (16, 32, 64, 128, 256)
WANTED_RECALL = 0.95
PROBES = 200


def nearest_neighbours(X: Rows, k: int, *, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The `k` rows nearest to each row of X by Euclidean distance, nearest first.

    A row is never its own neighbour, though its duplicates are. Returns row numbers and
    distances, both of shape (n, min(k, n - 1)).
    """
    if k < 1:
        raise ValueError(f"the number of neighbours must be at least 1, not {k}")
    n, d = X.shape
    if n <= max(EXACT_ROWS, 20 * k) or (sparse.issparse(X) and d > WIDEST_SPARSE):
        return exact_neighbours(X, k)
    return approximate_neighbours(X, k, seed=seed)


def exact_neighbours(X: Rows, k: int) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest_neighbours`, by comparing all pairs, a block of rows at a time.

    scikit-learn's search takes 1.3 times as long on 4,000 float32 rows of 768 columns.
    """
    dtype = np.float32 if X.dtype in (np.float16, np.float32) else np.float64
    n = X.shape[0]
    k = min(k, max(n - 1, 0))
    indices, squared = np.empty((n, k), np.intp), np.empty((n, k), dtype)
    if k == 0:
        return indices, squared
    # Centring keeps the expansion |a|^2 - 2ab + |b|^2 accurate far from the origin.
    X = sparse.csr_array(X, dtype=dtype) if sparse.issparse(X) else X - X.mean(0, dtype=dtype)
    half_norms = (X * X).sum(axis=1) / 2
    step = max(1, BLOCK_ENTRIES // n)
    for start in range(0, n, step):
        rows = np.arange(start, min(start + step, n))
        products = X[start : start + step] @ X.T
        gaps = products.toarray() if sparse.issparse(products) else products
        np.subtract(half_norms, gaps, out=gaps)
        gaps[rows - start, rows] = np.inf
        indices[rows], nearest = _smallest(gaps, k)
        squared[rows] = 2 * (nearest + half_norms[rows, None])
    return indices, np.sqrt(np.maximum(squared, 0))


def nearest_among(points: np.ndarray, others: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """As `exact_neighbours`, for the rows of `others` that are nearest to each point."""
    half_norms, found = np.square(others).sum(1) / 2, []
    for part in np.array_split(points, 1 + len(points) * len(others) // BLOCK_ENTRIES):
        found.append(_smallest(half_norms - part @ others.T, min(k, len(others))))
    indices, gaps = map(np.vstack, zip(*found, strict=True))
    return indices, np.sqrt(np.maximum(2 * gaps + np.square(points).sum(1, keepdims=True), 0))


def approximate_neighbours(X: Rows, k: int, *, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest_neighbours`, for k < n, through a hierarchical small-world graph (HNSW).

    The search's effort is the least that finds `WANTED_RECALL` of the true neighbours of a few
    random rows, up to a limit that keeps structureless data from taking quadratic time.
    """
    import faiss  # Slow to load, and most collections are too small to need it.

    if sys.platform == "darwin":
        # There faiss and scikit-learn each bring an OpenMP runtime, and threaded searches crash.
        faiss.omp_set_num_threads(1)

    X = sparse.csr_array(X) if sparse.issparse(X) else X
    n, d = X.shape
    order = np.random.default_rng(seed).permutation(n)
    blocks = np.array_split(order, max(1, n * d // BLOCK_ENTRIES))
    index = faiss.IndexHNSWFlat(d, LINKS)
    index.hnsw.efConstruction = BUILD_EFFORT
    indexed = _without_surplus_duplicates(X, blocks, k + 1)
    # Threads would link the rows in a different order on every run.
    with threadpool_limits(1, user_api="openmp"):
        for rows in np.array_split(indexed, len(blocks)):
            index.add(_dense(X[rows]))

    probes = _dense(X[order[:: max(1, n // PROBES)]])
    # Judged by distance, since any of several duplicates is as good as another.
    edges = index.storage.search(probes, k + 1)[0][:, -1:] * 1.0001 + 1e-12
    for effort in SEARCH_EFFORTS:
        index.hnsw.efSearch = k + effort
        if np.mean(index.search(probes, k + 1)[0][:, 1:] <= edges) >= WANTED_RECALL:
            break

    indices, distances = np.empty((n, k), np.intp), np.empty((n, k), np.float32)
    for rows in blocks:
        queries = _dense(X[rows])
        squared, places = index.search(queries, k + 1)
        if (stranded := places[:, -1] < 0).any():
            squared[stranded], places[stranded] = index.storage.search(queries[stranded], k + 1)
        others = np.argsort(indexed[places] == rows[:, None], axis=1, kind="stable")[:, :k]
        indices[rows] = indexed[np.take_along_axis(places, others, axis=1)]
        distances[rows] = np.sqrt(np.maximum(np.take_along_axis(squared, others, axis=1), 0))
    return indices, distances


def _without_surplus_duplicates(X: Rows, blocks: list[np.ndarray], most: int) -> np.ndarray:
    """Row numbers. Many equal rows would link only to each other, and trap every search."""
    seen: Counter[int] = Counter()
    kept = []
    for rows in blocks:
        for row, values in zip(rows, _dense(X[rows]), strict=True):
            digest = hash(values.tobytes())
            seen[digest] += 1
            if seen[digest] <= most:
                kept.append(row)
    return np.array(kept)


def _dense(rows: Rows) -> np.ndarray:
    return np.ascontiguousarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), "float32")


def _smallest(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's k smallest entries, in rising order."""
    columns = np.argpartition(values, k - 1, axis=1)[:, :k]
    kept = np.take_along_axis(values, columns, axis=1)
    order = np.lexsort((columns, kept), axis=1)
    return np.take_along_axis(columns, order, axis=1), np.take_along_axis(kept, order, axis=1)


def neighbour_matrix(neighbours: np.ndarray, weights: np.ndarray | float) -> sparse.csr_array:
    """The directed (n, n) graph from each row to its (n, k) neighbours. `weights` broadcasts."""
    n, k = neighbours.shape
    values = np.full((n, k), weights, np.float64).ravel()
    return sparse.csr_array((values, neighbours.flatten(), np.arange(n + 1) * k), (n, n))
