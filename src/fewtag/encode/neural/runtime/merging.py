"""Token merging (Bolya et al. 2023): each block merges the most similar tokens."""

import numpy as np

from fewtag.encode.neural.runtime.graph import Graph


class Merger:
    """Merges `per_block` pairs of similar tokens at a time, and counts each token's patches."""

    def __init__(self, graph: Graph, tokens: int, per_block: int) -> None:
        self._graph, self._tokens, self._per_block = graph, tokens, per_block
        self._sizes = graph.op("Identity", np.ones((tokens, 1), np.float32))

    def log_sizes(self) -> str:
        """Added to attention's scores, they make a token count as often as it has patches."""
        return self._graph.op("Log", self._graph.reshape(self._sizes, -1))

    def attention_bias(self) -> str:
        """The same for each query, since the fused attention does not broadcast them."""
        shape = np.array([1, 1, self._tokens, self._tokens])
        return self._graph.op("Expand", self.log_sizes(), shape)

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

        def summed(rows: str) -> str:
            joining = graph.op("Gather", rows, leaving)
            joined = graph.op(
                "ScatterND", graph.op("Gather", rows, odd), partners, joining, reduction="add"
            )
            return graph.op("Concat", graph.op("Gather", rows, staying), joined, axis=0)

        totals = summed(graph.op("Mul", graph.reshape(x, self._tokens, -1), self._sizes))
        self._sizes = summed(self._sizes)
        self._tokens -= count
        return graph.reshape(graph.op("Div", totals, self._sizes), 1, self._tokens, -1)
