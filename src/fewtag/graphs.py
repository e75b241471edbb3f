"""Graphs over the rows of a matrix: rows in, symmetric sparse weights out.

An estimator's `graph` argument takes any of them: by name ("adaptive", "knn", "lle", "l1",
"low_rank"), as a function, or as the weights that it returned.
"""

from fewtag.learn.graphs.adaptive import adaptive_graph
from fewtag.learn.graphs.knn import knn_graph
from fewtag.learn.graphs.lle import lle_graph
from fewtag.learn.graphs.low_rank import Representation, l1_graph, low_rank_graph, represent

__all__ = [
    "Representation",
    "adaptive_graph",
    "knn_graph",
    "l1_graph",
    "lle_graph",
    "low_rank_graph",
    "represent",
]
