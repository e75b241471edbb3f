"""The transformer block that every tower is made of."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from fewtag.encode.neural.runtime.graph import HEAD_WIDTH, Graph
from fewtag.encode.neural.runtime.merging import Merger
from fewtag.encode.neural.runtime.quantisation import Ranges
from fewtag.encode.weights.tensors import Affine

NORM_EPSILON = 1e-6
# How far real pictures go beyond the drawn samples, at the inputs of a block's first three layers.
# Late blocks answer to things and to writing, of which the samples have none.
_EARLY_HEADROOM, _LATE_HEADROOM = (1.0, 1.5, 1.0), (1.3, 2.25, 1.3)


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
    is_late: bool = False
    reaches: tuple[float, ...] = (inf, inf, inf)
    """How far from zero the inputs of the first three linear layers go, once that is known."""


def stack(*layers: Affine) -> Affine:
    """One layer that gives the outputs of several, side by side."""
    return Affine(*map(np.concatenate, zip(*layers, strict=True)))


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
    """Apply `block` to tokens of shape (batch, tokens, width); with `only`, give just that token.

    A `merger` leaves fewer tokens after the attention.
    """
    if ranges:
        block = _smooth_quantised(block, ranges)
    heads = len(block.attention_norm.bias) // HEAD_WIDTH
    normed = graph.watch(f"{block.name}.attention", norm(graph, x, block.attention_norm))
    query, key, value = graph.linears(normed, block.query_key_value, 3, block.reaches[0])
    if only is not None:
        x, query = graph.tokens(x, only, only + 1), graph.tokens(query, only, only + 1)
    mixed = graph.attention(query, key, value, heads, merger.log_sizes(4) if merger else None)
    graph.watch(f"{block.name}.mixed", mixed)
    x = graph.op("Add", x, graph.linear_within(mixed, block.attention_output, block.reaches[1]))
    if merger:
        x = merger.merge(x, key, heads)

    normed = graph.watch(f"{block.name}.mlp", norm(graph, x, block.mlp_norm))
    hidden = graph.linear_within(normed, block.expand, block.reaches[2])
    hidden = graph.watch(f"{block.name}.hidden", graph.gelu(hidden, exact=block.exact_gelu))
    mean = ranges[f"{block.name}.hidden"][0] if ranges else None
    return graph.op("Add", x, graph.linear_after_gelu(hidden, block.contract, mean))


def _smooth_quantised(block: Block, ranges: Ranges) -> Block:
    """The same function, with each quantised input centred and its channels of similar range.

    This is SmoothQuant (Xiao et al. 2023) with a shift. It costs nothing when the graph runs,
    because the change is folded into the layers before and after.
    """
    attention_norm, together, first = _rebalance(
        block.attention_norm, block.query_key_value, ranges[f"{block.name}.attention"]
    )
    query, key, value = together.split(3)
    # Attention averages the values, so a shift and scale of theirs passes through it.
    value, output, mixed = _rebalance(value, block.attention_output, ranges[f"{block.name}.mixed"])
    mlp_norm, expand, second = _rebalance(block.mlp_norm, block.expand, ranges[f"{block.name}.mlp"])
    headroom = _LATE_HEADROOM if block.is_late else _EARLY_HEADROOM
    return replace(
        block,
        attention_norm=attention_norm,
        query_key_value=stack(query, key, value),
        attention_output=output,
        mlp_norm=mlp_norm,
        expand=expand,
        reaches=tuple(np.multiply(headroom, (first, mixed, second)).tolist()),
    )


def _rebalance(before: Affine, after: Affine, between: np.ndarray) -> tuple[Affine, Affine, float]:
    """The two layers anew, and how far the values between them now go."""
    mean, reach = between
    size = np.sqrt((reach + 1e-6) / (np.linalg.norm(after.weight, axis=0) + 1e-6))
    # Not a BLAS product, whose last bits would depend on the machine and its threads.
    bias = after.bias + (after.weight * mean).sum(axis=1)
    return before.then(mean, 1 / size), Affine(after.weight * size, bias), float(max(reach / size))
