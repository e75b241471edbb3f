"""What the runtime needs to know of a model's image or text half."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewtag.encode.neural.runtime.graph import Graph
from fewtag.encode.neural.runtime.quantisation import Ranges
from fewtag.encode.weights.tensors import Weights


@dataclass(frozen=True)
class Tower:
    """One input in, one vector out, and for an image its tokens and layers too."""

    name: str
    # Adds the operations to the graph, and returns the names of the outputs.
    build: Callable[[Graph, Weights, Ranges], list[str]]
    # Inputs to calibrate and check on. The same everywhere, so that the graph is too.
    samples: Callable[[Weights], list[np.ndarray]]
    # Raise it with any change to the graph that leaves the vectors alone, such as another output.
    revision: int = 6
    # Whether the samples show the range of any input, so that scales can be fixed in advance.
    fixed_scales: bool = True
    # The mean cosine to float32, on the samples, that a quantised graph must reach.
    least_agreement: float = 0.99
