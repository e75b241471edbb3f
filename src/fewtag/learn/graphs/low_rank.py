"""The low-rank graph of Zhuang et al. (2013), and the ℓ1 graph that lacks its nuclear norm."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils import check_array, check_scalar
from sklearn.utils.extmath import row_norms, safe_sparse_dot
from sklearn.utils.parallel import Parallel, delayed

from fewtag.learn.graphs.admm import AdmmSolution, solve_representation
from fewtag.learn.graphs.blocks import RowBlock, grow_blocks
from fewtag.learn.graphs.neighbours import Rows, nearest_neighbours
from fewtag.learn.graphs.weights import strongest_edges, symmetric_weights
from fewtag.learn.parameters import check_weight

_LARGEST_WHOLE = 1000
_BLOCK_SIZE = 128
_BLOCK_TO_CORE = 4
_WHOLE_TOLERANCE, _BLOCK_TOLERANCE = 1e-3, 2e-2


@dataclass(frozen=True)
class Representation:
    """Each row, scaled to unit length, as a combination of the others and an error.

    Attributes
    ----------
    coefficients : sparse matrix of shape (n_samples, n_samples)
        The transpose of the paper's Z. The errors are `U - coefficients @ U`, for unit rows U.
    corruption : array of shape (n_samples,)
        The length of each row's error, a column of the paper's E. It is exactly 0 for a row
        that the others rebuild, and near 1 for an outlier.
    n_iter : int
        The solver's iterations; with blocks, those of the slowest.

    Examples
    --------
    >>> from fewtag.graphs import represent
    >>> X = [[1, 0, 0], [2, 0, 0], [0, 1, 0], [0, 3, 0], [0, 0, 1]]
    >>> represent(X).graph().toarray()[2].round(1)
    array([0., 0., 0., 1., 0.])
    """

    coefficients: sparse.csr_array
    corruption: np.ndarray
    n_iter: int

    def graph(self, n_edges: int | None = None) -> sparse.csr_array:
        """The graph's weights, (|Z| + |Z|') / 2.

        Parameters
        ----------
        n_edges : int, optional
            Keep an edge only if it is among this many heaviest of either end.

        Returns
        -------
        sparse array of shape (n_samples, n_samples)
            Symmetric weights, with an empty diagonal.
        """
        return strongest_edges(symmetric_weights(self.coefficients), n_edges)


def represent(
    X: Rows,
    *,
    low_rank: bool = True,
    sparsity: float = 0.3,
    error_weight: float = 2.0,
    block_size: int | None = None,
    tol: float | None = None,
    max_iter: int = 1000,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Representation:
    """Write each row as a combination of the others: problem 3 of Zhuang et al. (2013).

        minimise ‖Z‖_* + β ‖Z‖_1 + λ Σ_j ‖E_j‖   subject to   X = XZ + E,  diag(Z) = 0

    There X has one sample a column, scaled to unit length.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
        Only the rows' directions matter. A row of zeros gets no coefficients.
    low_rank : bool
        Whether the objective has the nuclear norm ‖Z‖_*.
    sparsity : float
        β. The default is the paper's.
    error_weight : float
        λ. The default is the paper's. `numpy.inf` gives the noise-free problem 2, which has a
        solution only if every row lies in the span of the others in its block.
    block_size : int, optional
        More rows than this are solved in overlapping blocks of this size, in linear time: each
        row is then rebuilt from rows near it. By default, up to 1,000 rows are solved whole,
        and more in blocks of 128.
    tol : float, optional
        The residuals stop below this share of ‖Z‖: by default 1e-3, or 2e-2 in blocks.
        Below 1e-4 the solver works in double precision.
    max_iter : int
        A `ConvergenceWarning` says when this was too few.
    n_jobs : int, optional
        Processes that solve blocks, as in scikit-learn. The result does not depend on it.
    random_state : int
        Seeds the approximate search for neighbours that large dense inputs get.

    Returns
    -------
    Representation

    Examples
    --------
    >>> from fewtag.graphs import represent
    >>> X = [[1, 0, 0], [2, 0, 0], [0, 1, 0], [0, 3, 0], [0, 0, 1]]
    >>> represent(X).corruption.round(1)  # no other row rebuilds the last
    array([0., 0., 0., 0., 1.])
    """
    X = normalize(check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32]))
    n = X.shape[0]
    if block_size is None:
        block_size = _LARGEST_WHOLE if n <= _LARGEST_WHOLE else _BLOCK_SIZE
    if tol is None:
        tol = _WHOLE_TOLERANCE if n <= block_size else _BLOCK_TOLERANCE
    check_weight(sparsity, "sparsity")
    if error_weight != np.inf:
        check_weight(error_weight, "error_weight", zero=False)
    check_scalar(block_size, "block_size", Integral, min_val=_BLOCK_TO_CORE)
    check_weight(tol, "tol")
    check_scalar(max_iter, "max_iter", Integral, min_val=1)

    if n <= block_size:
        blocks, n_jobs = [RowBlock(np.arange(n), n)], 1
    else:
        core_size = block_size // _BLOCK_TO_CORE
        neighbours, _ = nearest_neighbours(_on_sphere(X), core_size, seed=random_state)
        blocks = list(grow_blocks(neighbours, core_size, block_size))
    solve = partial(
        solve_representation,
        low_rank=low_rank,
        sparsity=sparsity,
        error_weight=error_weight,
        tol=tol,
        max_iter=max_iter,
    )
    solutions = Parallel(n_jobs, return_as="generator")(
        delayed(_solve_rows)(solve, X[block.rows]) for block in blocks
    )
    return _join(blocks, solutions, n)


def low_rank_graph(X: Rows, *, n_edges: int | None = None, **options: Any) -> sparse.csr_array:
    """Join rows by how much each helps to rebuild the other, under a sparse and low-rank model.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
    n_edges : int, optional
        Thin the small weights: keep an edge if it is among this many heaviest of either end.
    **options
        As for `represent`, which also tells which rows are corrupted.

    Returns
    -------
    sparse array of shape (n_samples, n_samples)
        Symmetric weights, with an empty diagonal.

    Examples
    --------
    >>> from fewtag.graphs import low_rank_graph
    >>> X = [[1, 0, 0], [2, 0, 0], [0, 1, 0], [0, 3, 0], [0, 0, 1]]
    >>> low_rank_graph(X).toarray()[0].round(1)
    array([0., 1., 0., 0., 0.])
    """
    return represent(X, **options).graph(n_edges)


def l1_graph(X: Rows, *, n_edges: int | None = None, **options: Any) -> sparse.csr_array:
    """As `low_rank_graph`, without the nuclear norm: each row is rebuilt from few others.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
    n_edges : int, optional
        Keep an edge only if it is among this many heaviest of either end.
    **options
        As for `represent`.

    Returns
    -------
    sparse array of shape (n_samples, n_samples)
        Symmetric weights, with an empty diagonal.

    Examples
    --------
    >>> from fewtag.graphs import l1_graph
    >>> X = [[1, 0, 0], [2, 0, 0], [0, 1, 0], [0, 3, 0], [0, 0, 1]]
    >>> l1_graph(X).toarray()[0].round(1)
    array([0., 1., 0., 0., 0.])
    """
    return represent(X, low_rank=False, **options).graph(n_edges)


def _on_sphere(X: Rows) -> Rows:
    """Give rows of zeros a direction of their own: at the centre they would be near every row."""
    empty = (row_norms(X) == 0)[:, None].astype(X.dtype)
    if not empty.any():
        return X
    return sparse.hstack([X, empty], format="csr") if sparse.issparse(X) else np.hstack([X, empty])


def _solve_rows(solve: Callable[[np.ndarray], AdmmSolution], rows: Rows) -> AdmmSolution:
    rows = rows.astype(np.float64)
    return solve(safe_sparse_dot(rows, rows.T, dense_output=True))


def _join(blocks: list[RowBlock], solutions: Iterable[AdmmSolution], n: int) -> Representation:
    """Take each row's coefficients from the block at whose core it is."""
    parts, corruption, n_iter, converged = [], np.empty(n), 0, True
    for block, solution in zip(blocks, solutions, strict=True):
        part = sparse.csr_array(solution.coefficients[: block.n_core])
        parts.append(
            sparse.csr_array((part.data, block.rows[part.indices], part.indptr), (block.n_core, n))
        )
        corruption[block.rows[: block.n_core]] = solution.corruption[: block.n_core]
        n_iter, converged = max(n_iter, solution.n_iter), converged and solution.converged
    if not converged:
        message = f"the graph's solver did not converge in {n_iter} iterations: raise max_iter"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    order = np.concatenate([block.rows[: block.n_core] for block in blocks])
    coefficients = sparse.vstack(parts, format="csr")[np.argsort(order)]
    coefficients.sort_indices()
    return Representation(coefficients, corruption, n_iter)
