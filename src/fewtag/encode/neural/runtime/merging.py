"""Token merging (Bolya et al. 2023): each block merges the most similar tokens."""

import numpy as np

from fewtag.encode.neural.runtime.graph import Graph, Value


class Merger:
    """Merges `per_block` pairs of similar tokens at a time, and keeps track of their cells."""

    def __init__(self, graph: Graph, tokens: int, per_block: int) -> None:
        self._graph, self._tokens, self._per_block = graph, tokens, per_block
        graph.batch = 1  # Each image has its own pairs.
        self._sizes: Value = np.ones((tokens, 1), np.float32)
        self.owners: list[Value] = [np.arange(tokens)]
        """At first and after each block: the token that each cell of the picture has joined."""

    def log_sizes(self) -> str:
        """Added to attention's scores, they make a token count as often as it has cells."""
        return self._graph.op("Log", self._graph.op("Reshape", self._sizes, np.array([-1])))

    def merge(self, x: str, keys: str, heads: int) -> str:
        """Each even token picks the odd one with the most similar key; the best matches merge."""
        graph, count = self._graph, self._per_block
        even, odd = np.arange(0, self._tokens, 2), np.arange(1, self._tokens, 2)
        by_head = graph.reshape(keys, self._tokens, heads, -1)
        unit = graph.op(
            "LpNormalization", graph.op("ReduceMean", by_head, np.array([1]), keepdims=0)
        )
        similarity = graph.op(
            "Gemm", graph.op("Gather", unit, even), graph.op("Gather", unit, odd), transB=1
        )
        best, partners = graph.ops("TopK", 2, similarity, np.array([1]))
        order = graph.ops("TopK", 2, graph.reshape(best, -1), np.array([len(even)]))[1]
        leaving, staying = graph.ops("Split", 2, order, np.array([count, len(even) - count]))
        partners = graph.op("Gather", partners, leaving)
        leaving, staying = (graph.op("Gather", even, part) for part in (leaving, staying))

        def summed(rows: Value) -> str:
            joining = graph.op("Gather", rows, leaving)
            joined = graph.op(
                "ScatterND", graph.op("Gather", rows, odd), partners, joining, reduction="add"
            )
            return graph.op("Concat", graph.op("Gather", rows, staying), joined, axis=0)

        self._follow(staying, leaving, partners)
        totals = summed(graph.op("Mul", graph.reshape(x, self._tokens, -1), self._sizes))
        self._sizes = summed(self._sizes)
        self._tokens -= count
        return graph.reshape(graph.op("Div", totals, self._sizes), 1, self._tokens, -1)

    def _follow(self, staying: str, leaving: str, partners: str) -> None:
        """The new tokens are the even ones that stay, and then the odd ones."""
        graph, kept = self._graph, (self._tokens + 1) // 2 - self._per_block
        places = kept + np.arange(self._tokens) // 2
        joined = graph.op("Add", graph.reshape(partners, -1), np.array(kept))
        moved = graph.op("ScatterElements", places, staying, np.arange(kept))
        moved = graph.op("ScatterElements", moved, leaving, joined)
        self.owners.append(graph.op("Gather", moved, self.owners[-1]))
