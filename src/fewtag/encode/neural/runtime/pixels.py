"""From an image to a vision transformer's first tokens."""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from PIL.Image import Image, Resampling

from fewtag.encode.neural.runtime.graph import Graph, Value
from fewtag.encode.neural.runtime.samples import sample_pictures
from fewtag.encode.weights.tensors import Affine

SIDE = 224
QUICK_SIDE = 112


@dataclass(frozen=True)
class Pixels:
    """A model's image preprocessing. `mean` and `std` are per channel, out of 1."""

    patch: int
    resampling: Resampling
    mean: np.ndarray
    std: np.ndarray
    side: int = SIDE

    @property
    def grid(self) -> int:
        return self.side // self.patch

    def square(self, image: Image) -> np.ndarray:
        """The whole image as (side, side, 3) bytes. Nothing is cropped, so the edges are seen."""
        return np.asarray(image.resize((self.side, self.side), self.resampling))

    def patches(self, square: np.ndarray) -> np.ndarray:
        """The graph's input: a row of bytes for each patch."""
        blocks = square.reshape(self.grid, self.patch, self.grid, -1).swapaxes(1, 2)
        return blocks.reshape(1, self.grid**2, -1)

    def samples(self) -> list[np.ndarray]:
        return [self.patches(self.square(picture)) for picture in sample_pictures()]

    def positions(self, graph: Graph, learned: np.ndarray) -> Value:
        """(cells, width) position embeddings for this grid. The runtime resamples on loading."""
        grid, width = isqrt(len(learned)), learned.shape[1]
        if grid == self.grid:
            return learned
        planes, shape = learned.T.reshape(1, width, grid, grid), [1, width, self.grid, self.grid]
        resized = graph.op("Resize", planes, "", "", np.array(shape), mode="cubic")
        return graph.op("Transpose", graph.reshape(resized, width, -1))

    def embed(self, graph: Graph, kernel: Affine) -> str:
        """The graph's input as tokens. Normalising is folded into the kernel."""
        weight = kernel.weight.transpose(0, 2, 3, 1) / self.std
        bias = kernel.bias - (weight * self.mean).sum(axis=(1, 2, 3))
        patches = graph.input(np.uint8, [self.grid**2, weight[0].size])
        floats = graph.op("CastLike", patches, np.float32(0))
        return graph.exact_linear(floats, weight.reshape(len(weight), -1) / 255, bias)
