"""The transformer block that every tower is made of."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewtag.encode.neural.runtime.graph import Graph
from fewtag.encode.neural.runtime.merging import Merger
from fewtag.encode.neural.runtime.quantisation import Ranges

HEAD_WIDTH = 64
NORM_EPSILON = 1e-6


class Affine(NamedTuple):
    """A linear layer, with weight of shape (outputs, inputs), or a layer norm's gain and bias."""

    weight: np.ndarray
    bias: np.ndarray

    def then(self, shift: np.ndarray | float, scale: np.ndarray) -> "Affine":
        """The layer whose output is (this one's - shift) * scale."""
        return Affine((self.weight.T * scale).T, (self.bias - shift) * scale)


@dataclass(frozen=True)
class Block:
    """The weights of x += attention(norm(x)); x += mlp(norm(x))."""

    name: str
    attention_norm: Affine
    query_key_value: Affine
    attention_output: Affine
    mlp_norm: Affine
    expand: Affine
    contract: Affine
    exact_gelu: bool


def stack(*layers: Affine) -> Affine:
    """One layer that gives the outputs of several, side by side."""
    return Affine(*map(np.concatenate, zip(*layers, strict=True)))


def split(layer: Affine, parts: int) -> list[Affine]:
    return list(map(Affine, np.split(layer.weight, parts), np.split(layer.bias, parts)))


def norm(graph: Graph, x: str, layer: Affine) -> str:
    return graph.op("LayerNormalization", x, *layer, epsilon=NORM_EPSILON)


def add_block(
    graph: Graph,
    x: str,
    block: Block,
    ranges: Ranges,
    only: int | None = None,
    merger: Merger | None = None,
) -> str:
    """Apply `block` to tokens of shape (1, tokens, width); with `only`, give just that token.

    A `merger` leaves fewer tokens after the attention.
    """
    if ranges:
        block = _smooth_quantised(block, ranges)
    heads = len(block.attention_norm.bias) // HEAD_WIDTH
    normed = graph.watch(f"{block.name}.attention", norm(graph, x, block.attention_norm))
    together = graph.linear(normed, *block.query_key_value)
    query, key, value = graph.ops("Split", 3, together, axis=2, num_outputs=3)
    if only is not None:
        x, query = graph.tokens(x, only, only + 1), graph.tokens(query, only, only + 1)
    bias = ("", "", merger.attention_bias()) if merger else ()
    mixed = graph.fused("MultiHeadAttention", query, key, value, *bias, num_heads=heads)
    graph.watch(f"{block.name}.mixed", mixed)
    x = graph.op("Add", x, graph.linear(mixed, *block.attention_output))
    if merger:
        x = merger.merge(x, key, heads)

    normed = graph.watch(f"{block.name}.mlp", norm(graph, x, block.mlp_norm))
    hidden = graph.fused(
        "Gelu" if block.exact_gelu else "FastGelu", graph.linear(normed, *block.expand)
    )
    graph.watch(f"{block.name}.hidden", hidden)
    mean = ranges[f"{block.name}.hidden"][0] if ranges else None
    return graph.op("Add", x, graph.linear_after_gelu(hidden, *block.contract, mean))


def _smooth_quantised(block: Block, ranges: Ranges) -> Block:
    """The same function, with each quantised input centred and its channels of similar range.

    This is SmoothQuant (Xiao et al. 2023) with a shift. It costs nothing when the graph runs,
    because the change is folded into the layers before and after.
    """
    attention_norm, together = _rebalance(
        block.attention_norm, block.query_key_value, ranges[f"{block.name}.attention"]
    )
    query, key, value = split(together, 3)
    # Attention averages the values, so a shift and scale of theirs passes through it.
    value, output = _rebalance(value, block.attention_output, ranges[f"{block.name}.mixed"])
    mlp_norm, expand = _rebalance(block.mlp_norm, block.expand, ranges[f"{block.name}.mlp"])
    return replace(
        block,
        attention_norm=attention_norm,
        query_key_value=stack(query, key, value),
        attention_output=output,
        mlp_norm=mlp_norm,
        expand=expand,
    )


def _rebalance(before: Affine, after: Affine, between: np.ndarray) -> tuple[Affine, Affine]:
    mean, reach = between
    size = np.sqrt((reach + 1e-6) / (np.linalg.norm(after.weight, axis=0) + 1e-6))
    # Not a BLAS product, whose last bits would depend on the machine and its threads.
    bias = after.bias + (after.weight * mean).sum(axis=1)
    return before.then(mean, 1 / size), Affine(after.weight * size, bias)
