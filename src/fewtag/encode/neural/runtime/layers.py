"""Statistics of the tokens in the middle of a vision transformer, which keep texture and outline.

Each token is brought to mean 0 and variance 1 over its channels. Each channel's mean and standard
deviation over the tokens are then kept, for three blocks.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, TypeVar

import numpy as np

from fewtag.encode.neural.runtime.graph import Graph

_T = TypeVar("_T")
_TWELFTHS_OF_DEPTH = (6, 8, 10)
# Unlike the blocks' own, so that no runtime shares a norm with them and changes their rounding.
_EPSILON = 1e-5


def middle(states: Sequence[_T]) -> list[_T]:
    """Choose from a list of the first block's input followed by each block's output."""
    return [states[ceil((len(states) - 1) * part / 12)] for part in _TWELFTHS_OF_DEPTH]


def add_statistics(
    graph: Graph, states: Sequence[tuple[str, str | None]], cells: int, width: int
) -> str:
    """(batch, 6 * width), the means and then the deviations, from (batch, tokens, width) values.

    Beside each value is None or, if tokens were merged, the (batch, 1, tokens) cells in each.
    """

    def average(x: str, sizes: str | None) -> str:
        # Not ReduceMean: OpenVINO runs all between an output and the last product in float32,
        # which would reach back into the blocks, and slow them and change the vectors.
        total = graph.op("MatMul", sizes or np.ones((1, 1, cells), np.float32), x)
        return graph.op("Mul", total, np.float32(1 / cells))

    means, deviations = [], []
    for x, sizes in states:
        x = graph.op("LayerNormalization", x, np.ones(width, np.float32), epsilon=_EPSILON)
        means.append(average(x, sizes))
        centred = graph.op("Sub", x, means[-1])
        deviations.append(graph.op("Sqrt", average(graph.op("Mul", centred, centred), sizes)))
    return graph.reshape(graph.op("Concat", *means, *deviations, axis=2), 0, 6 * width)


def torch_statistics(states: Sequence[Any]) -> Any:
    """The same from PyTorch's tensors, on their device."""
    import torch

    normed = (torch.nn.functional.layer_norm(x.float(), x.shape[-1:], eps=_EPSILON) for x in states)
    deviations, means = zip(*(torch.std_mean(x, dim=1, correction=0) for x in normed), strict=True)
    return torch.cat([*means, *deviations], dim=1)
