"""Each row's nearest other rows: exact while that is cheap, approximate beyond."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

Rows = np.ndarray | sparse.sparray | sparse.spmatrix

BLOCK_ENTRIES = 4_000_000
"""How many distances are held at once."""


def nearest_neighbours(X: Rows, k: int, *, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The `k` rows nearest to each row of X by Euclidean distance, nearest first.

    A row is never its own neighbour, though its duplicates are. Returns row numbers and
    distances, both of shape (n, min(k, n - 1)).
    """
    if k < 1:
        raise ValueError(f"the number of neighbours must be at least 1, not {k}")
    return exact_neighbours(X, k)


def exact_neighbours(X: Rows, k: int) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest_neighbours`, by comparing all pairs, a block of rows at a time."""
    dtype = np.float32 if X.dtype in (np.float16, np.float32) else np.float64
    n = X.shape[0]
    k = min(k, max(n - 1, 0))
    indices, squared = np.empty((n, k), np.intp), np.empty((n, k), dtype)
    if k == 0:
        return indices, squared
    # Centring keeps the expansion |a|^2 - 2ab + |b|^2 accurate far from the origin.
    X = sparse.csr_array(X, dtype=dtype) if sparse.issparse(X) else X - X.mean(0, dtype=dtype)
    half_norms = row_norms(X, squared=True) / 2
    step = max(1, BLOCK_ENTRIES // n)
    for start in range(0, n, step):
        rows = np.arange(start, min(start + step, n))
        gaps = safe_sparse_dot(X[start : start + step], X.T, dense_output=True)
        np.subtract(half_norms, gaps, out=gaps)
        gaps[rows - start, rows] = np.inf
        indices[rows], nearest = _smallest(gaps, k)
        squared[rows] = 2 * (nearest + half_norms[rows, None])
    return indices, np.sqrt(np.maximum(squared, 0))


def _smallest(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's k smallest entries, in rising order."""
    columns = np.argpartition(values, k - 1, axis=1)[:, :k]
    kept = np.take_along_axis(values, columns, axis=1)
    order = np.lexsort((columns, kept), axis=1)
    return np.take_along_axis(columns, order, axis=1), np.take_along_axis(kept, order, axis=1)
