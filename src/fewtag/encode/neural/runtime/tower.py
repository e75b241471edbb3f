"""What the runtime needs to know of a model's image or text half."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from fewtag.encode.neural.runtime.graph import Graph
    from fewtag.encode.neural.weights import Weights

# int7 is int8 with weights of half the range, for a CPU on which int8 overflows.
NumberType = Literal["int8", "int7", "float32"]

# For each watched value of a graph: per channel, its mean and its greatest distance from that.
Ranges = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Tower:
    """One input in, one vector out."""

    name: str
    # Adds the operations to the graph, and returns the name of the vector.
    build: Callable[[Graph, Weights, Ranges], str]
    # Inputs to calibrate and check on. The same everywhere, so that the graph is too.
    samples: Callable[[Weights], list[np.ndarray]]
