"""An estimator's `graph` argument: a name, a function or the weights."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from fewtag.learn.graphs.adaptive import adaptive_graph
from fewtag.learn.graphs.knn import knn_graph
from fewtag.learn.graphs.lle import lle_graph
from fewtag.learn.graphs.low_rank import l1_graph, low_rank_graph
from fewtag.learn.graphs.neighbours import Rows
from fewtag.learn.parameters import check_choice

Graph: TypeAlias = str | Callable[[Rows], Rows] | Rows
"""A graph's name, a function from rows to weights, or the weights themselves."""

_BY_NAME: dict[str, Callable[[Rows], Rows]] = {
    "adaptive": adaptive_graph,
    "knn": knn_graph,
    "lle": lle_graph,
    "l1": l1_graph,
    "low_rank": low_rank_graph,
}


def resolve_graph(graph: Graph, X: Rows) -> sparse.csr_array:
    """The symmetric weights that an estimator's `graph` argument stands for."""
    if isinstance(graph, str):
        check_choice(graph, "graph", _BY_NAME)
        graph = _BY_NAME[graph]
    given = graph(X) if callable(graph) else graph
    weights = sparse.csr_array(
        check_array(given, accept_sparse="csr", dtype=np.float64, input_name="graph")
    )
    n = X.shape[0]
    if weights.shape != (n, n):
        raise ValueError(f"a graph over {n} rows must have shape {(n, n)}, not {weights.shape}")
    if (weights.data < 0).any():
        raise ValueError("a graph's weights must not be negative")
    return sparse.csr_array((weights + weights.T) / 2)
