"""Token merging (Bolya et al. 2023): each block merges the most similar tokens."""

import numpy as np

from fewtag.encode.neural.runtime.graph import Graph


class Merger:
    """Merges `per_block` pairs of similar tokens at a time. Each image of a batch has its own."""

    def __init__(self, graph: Graph, tokens: int, per_block: int) -> None:
        self._graph, self._tokens, self._per_block = graph, tokens, per_block
        self._sizes: str | None = None
        self.moves: list[str] = []
        """For each merge, (batch, tokens before it): the token that each has become."""

    def log_sizes(self, dimensions: int) -> str | None:
        """Added to attention's scores, they make a token count as often as it has cells."""
        shape = 0, *[1] * (dimensions - 2), self._tokens
        return self._sizes and self._graph.op("Log", self._graph.reshape(self._sizes, *shape))

    def sizes(self) -> str | None:
        """(batch, 1, tokens): how many cells each token stands for."""
        return self._sizes and self._graph.reshape(self._sizes, 0, 1, self._tokens)

    def owners(self, merges: int) -> str:
        """(batch, cells): the token that each cell of the picture is in, after `moves[:merges]`."""
        first, *later = self.moves[:merges]
        for move in later:
            first = self._graph.op("GatherElements", move, first, axis=1)
        return first

    def merge(self, x: str, keys: str, heads: int) -> str:
        """The new tokens are the even ones that stay, and then the odd ones."""
        graph, count, before = self._graph, self._per_block, self._tokens
        order, partners = self._match(keys, heads)
        kept, self._tokens = (before + 1) // 2 - count, before - count
        leaving, staying = graph.ops("Split", 2, order, np.array([count, kept]), axis=1)
        partners = graph.op("GatherElements", partners, leaving, axis=1)
        joined = graph.op("Add", partners, np.array(kept))
        leaving, staying = (graph.op("Mul", part, np.array(2)) for part in (leaving, staying))

        odd, places, moved = (
            self._for_each_image(row, order)
            for row in (np.arange(1, before, 2), np.arange(self._tokens), np.arange(before))
        )
        sources = graph.op("Concat", staying, odd, axis=1)
        moved = graph.op("ScatterElements", moved, sources, places, axis=1)
        self.moves.append(graph.op("ScatterElements", moved, leaving, joined, axis=1))

        sizes = self._sizes or self._for_each_image(np.ones((before, 1), np.float32), order)
        own, brought = pick(graph, sizes, sources), pick(graph, sizes, leaving)
        joined, brought = (graph.reshape(part, 0, 1, count) for part in (joined, brought))
        # (batch, new tokens, leaving tokens): the cells that each of those brings to each of these.
        joins = graph.op("Equal", joined, np.arange(self._tokens)[:, None])
        brought = graph.op("Where", joins, brought, np.float32(0))
        self._sizes = graph.op("Add", own, graph.op("ReduceSum", brought, np.array([2])))
        totals = graph.op("Mul", pick(graph, x, sources), own)
        totals = graph.op("Add", totals, graph.op("MatMul", brought, pick(graph, x, leaving)))
        return graph.op("Div", totals, self._sizes)

    def _match(self, keys: str, heads: int) -> tuple[str, str]:
        """The even tokens, best match first; and for each the odd one with the most similar key."""
        graph, evens = self._graph, (self._tokens + 1) // 2
        by_head = graph.reshape(keys, 0, 0, heads, -1)
        mean = graph.op("ReduceMean", by_head, np.array([2]), keepdims=0)
        unit = graph.op("LpNormalization", mean)
        even, odd = (
            graph.op("Gather", unit, np.arange(x, self._tokens, 2), axis=1) for x in (0, 1)
        )
        similarity = graph.op("MatMul", even, graph.op("Transpose", odd, perm=[0, 2, 1]))
        best, partners = graph.ops("TopK", 2, similarity, np.array([1]))
        order = graph.ops("TopK", 2, graph.reshape(best, 0, evens), np.array([evens]))[1]
        return order, graph.reshape(partners, 0, evens)

    def _for_each_image(self, constant: np.ndarray, batch: str) -> str:
        graph = self._graph
        shape = graph.op(
            "Concat", graph.op("Shape", batch, end=1), np.array(constant.shape), axis=0
        )
        return graph.op("Expand", constant, shape)


def pick(graph: Graph, x: str, tokens: str) -> str:
    """From each image of a batch, its own choice of tokens."""
    return graph.op("GatherND", x, graph.reshape(tokens, 0, 0, 1), batch_dims=1)
