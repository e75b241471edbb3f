"""The same graph for OpenVINO's kernels, which fuse quantising into the step before a product.

That needs scales that are fixed in advance. They come from calibration.
"""

import numpy as np

from fewtag.encode.neural.runtime.graph import GELU_ZERO_POINT, HEAD_WIDTH, Graph
from fewtag.encode.weights.tensors import Affine


class OpenVinoGraph(Graph):
    """Only standard operations: OpenVINO finds the quantised products and attention among them."""

    # No scale depends on a whole input, so several images can share each product.
    batch = "batch"

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """With no known range, x stays in floating point."""
        return self.exact_linear(x, weight, bias)

    def linears(self, x: str, layer: Affine, parts: int, reach: float) -> list[str]:
        """A product for each part is quicker than splitting one's output."""
        x = self._rounded(x, reach / 127, np.int8(0))
        return [self._linear(x, part) for part in layer.split(parts)]

    def linear_within(self, x: str, layer: Affine, reach: float) -> str:
        return self.linears(x, layer, 1, reach)[0]

    def gelu(self, x: str, *, exact: bool) -> str:
        """The exact form is the quicker here, and the two differ by far less than int8 rounds."""
        return self.op("Gelu", x)

    def attention(self, query: str, key: str, value: str, heads: int, bias: str | None) -> str:
        def by_head(x: str) -> str:
            return self.op("Transpose", self.reshape(x, 0, 0, heads, HEAD_WIDTH), perm=[0, 2, 1, 3])

        query = by_head(self.op("Mul", query, np.float32(HEAD_WIDTH**-0.5)))
        scores = self.op("MatMul", query, self.op("Transpose", by_head(key), perm=[0, 1, 3, 2]))
        if bias:
            scores = self.op("Add", scores, bias)
        mixed = self.op("MatMul", self.op("Softmax", scores), by_head(value))
        mixed = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.reshape(mixed, 0, 0, heads * HEAD_WIDTH)

    def _product_after_gelu(self, x: str, integers: np.ndarray, scales: np.ndarray) -> str:
        steps = self._steps_by_token(x)
        levels = self.op("Mul", x, self.op("Reciprocal", steps))
        levels = self._rounded(levels, 1, np.uint8(GELU_ZERO_POINT))
        return self.op("Mul", self._product(levels, integers, scales), steps)

    def _linear(self, x: str, layer: Affine) -> str:
        return self.op("Add", self._product(x, *self._quantise(layer.weight)), layer.bias)

    def _product(self, x: str, integers: np.ndarray, scales: np.ndarray) -> str:
        weights = self.op("DequantizeLinear", integers.T, scales.astype(np.float32), axis=0)
        return self.op("MatMul", x, self.op("Transpose", weights))

    def _rounded(self, x: str, step: float, zero: np.generic) -> str:
        levels = self.op("QuantizeLinear", x, np.float32(step), zero)
        return self.op("DequantizeLinear", levels, np.float32(step), zero)
