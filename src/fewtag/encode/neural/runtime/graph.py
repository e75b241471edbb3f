"""Writes an ONNX graph operation by operation, for ONNX Runtime's kernels in float32 or int8."""

from pathlib import Path
from typing import Any

import numpy as np

from fewtag.encode.neural.runtime.quantisation import NumberType
from fewtag.encode.weights.tensors import Affine

# Pinned, because the newest that onnx can write may be too new for ONNX Runtime.
OPSET = 20
IR_VERSION = 9
FUSED = "com.microsoft"

HEAD_WIDTH = 64
GELU_MINIMUM = -0.17
GELU_ZERO_POINT = 16
# Smaller arrays stay inside the graph, where shape inference can read them.
INLINE_BYTES = 1024
ALIGNMENT = 64

Value = str | np.ndarray | np.generic


class Graph:
    """A graph under construction. Values are passed around by name.

    Weights go straight to a file beside `path`, so that only one layer is in memory at a time.
    The onnx package is imported on first use, since a compiled graph runs without it.
    """

    batch: int | str = 1
    """The input's first dimension: a name, if the graph takes any number of inputs at once."""

    def __init__(self, path: Path, number_type: NumberType) -> None:
        self.path = path
        self.number_type = number_type
        self.watched: dict[str, str] = {}
        self._weights = path.with_suffix(".weights")
        # Unlinked, not truncated: another process may have the old file mapped.
        self._weights.unlink(missing_ok=True)
        self._weights.touch()
        self._nodes: list[tuple[str, list[str], list[str], dict[str, Any]]] = []
        self._constants: list[Any] = []

    def input(self, dtype: type, shape: list[int]) -> str:
        """`shape` is that of one input."""
        self._input_type, self._input_shape = np.dtype(dtype), shape
        return "input"

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        """Add an operation on named values and arrays, and return the name of its result."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, results: int, *inputs: Value, **attributes: Any) -> list[str]:
        """The same for an operation with several results."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{kind}_{len(self._nodes)}_{index}" for index in range(results)]
        self._nodes.append((kind, names, outputs, attributes))
        return outputs

    def fused(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        """Add one of ONNX Runtime's own operations."""
        return self.op(kind, *inputs, domain=FUSED, **attributes)

    def watch(self, name: str, x: str) -> str:
        """Mark `x` as a value whose range calibration should measure."""
        self.watched[name] = x
        return x

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape))

    def tokens(self, x: str, start: int, stop: int) -> str:
        """x[:, start:stop]"""
        return self.op("Slice", x, np.array([start]), np.array([stop]), np.array([1]))

    def exact_linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """x W' + b in float32, whatever the graph's number type."""
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """x W' + b. In int8, x has one scale, which is why a graph takes one image at a time."""
        if self.number_type == "float32":
            return self.exact_linear(x, weight, bias)
        return self.fused("DynamicQuantizeMatMul", x, *self._quantise(weight), "", bias)

    def linears(self, x: str, layer: Affine, parts: int, reach: float) -> list[str]:
        """The outputs of a layer that is several side by side, for an x within about ±`reach`."""
        together = self.linear(x, *layer)
        return self.ops("Split", parts, together, axis=2, num_outputs=parts)

    def linear_within(self, x: str, layer: Affine, reach: float) -> str:
        """The output of a layer, for an x within about ±`reach`."""
        return self.linear(x, *layer)

    def gelu(self, x: str, *, exact: bool) -> str:
        return self.fused("Gelu" if exact else "FastGelu", x)

    def attention(self, query: str, key: str, value: str, heads: int, bias: str | None) -> str:
        """Of (1, tokens, width) values. `bias` is added to the scores of each key."""
        masks: tuple[str, ...] = ()
        if bias:
            # The fused operation does not broadcast over the queries.
            tokens = self.op("Shape", bias, start=3)
            shape = self.op("Concat", np.array([1, 1]), tokens, tokens, axis=0)
            masks = "", "", self.op("Expand", bias, shape)
        return self.fused("MultiHeadAttention", query, key, value, *masks, num_heads=heads)

    def linear_after_gelu(self, x: str, layer: Affine, mean: np.ndarray | None) -> str:
        """A layer with a scale per token: a few tokens have very large activations here.

        `mean` is the mean x. The bias is corrected for the weights' rounding error at that input.
        """
        if self.number_type == "float32":
            return self.exact_linear(x, *layer)
        (integers, scales), (weight, bias) = self._quantise(layer.weight), layer
        if mean is not None:
            bias = bias + ((weight - (integers * scales).T) * mean).sum(axis=1)
        return self.op("Add", self._product_after_gelu(x, integers, scales), bias)

    def _product_after_gelu(self, x: str, integers: np.ndarray, scales: np.ndarray) -> str:
        zero, step = np.uint8(GELU_ZERO_POINT), self._steps_by_token(x)
        steps = self.reshape(step, -1)
        zeros = self.op("Expand", zero, self.op("Shape", steps))
        x = self.op("QuantizeLinear", x, steps, zeros, axis=1)
        x = self.fused("MatMulIntegerToFloat", x, integers, np.float32(1), scales, zero)
        return self.op("Mul", x, step)

    def _steps_by_token(self, x: str) -> str:
        """The size of one of 256 levels that hold each token's values after GELU."""
        largest = self.op("ReduceMax", x, np.array([-1]))
        step = self.op("Mul", largest, np.float32(1 / (255 - GELU_ZERO_POINT)))
        return self.op("Max", step, np.float32(-GELU_MINIMUM / GELU_ZERO_POINT))

    def save(self, *outputs: str) -> None:
        from onnx import TensorProto, helper

        element = helper.np_dtype_to_tensor_dtype(self._input_type)
        inputs = [helper.make_tensor_value_info("input", element, [self.batch, *self._input_shape])]
        nodes = [helper.make_node(kind, x, y, y[0], **rest) for kind, x, y, rest in self._nodes]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(nodes, "fewtag", inputs, results, self._constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        self.path.write_bytes(model.SerializeToString())

    def _quantise(self, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Integers of shape (inputs, outputs), and a scale per output.

        An x86 CPU without VNNI adds the products of two neighbouring weights in 16 bits. So that
        it cannot overflow, the sum of each such pair is kept within range too.
        """
        pairs = weight[:, ::2] + weight[:, 1::2]
        largest = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1))
        scales = np.maximum(largest, 1e-12) / (127 if self.number_type == "int8" else 63)
        return np.rint(weight / scales[:, None]).astype(np.int8).T, scales

    def _constant(self, value: np.ndarray | np.generic) -> str:
        from onnx import TensorProto, helper, numpy_helper

        array = np.asarray(value, order="C")
        name = f"constant_{len(self._constants)}"
        if array.nbytes < INLINE_BYTES:
            tensor = numpy_helper.from_array(array, name)
        else:
            tensor = TensorProto(name=name, dims=array.shape, data_location=TensorProto.EXTERNAL)
            tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
            with self._weights.open("ab") as file:
                file.write(bytes(-file.tell() % ALIGNMENT))
                place = {"location": self._weights.name, "offset": file.tell()}
                place["length"] = file.write(array.data)
            for key, setting in place.items():
                tensor.external_data.add(key=key, value=str(setting))
        self._constants.append(tensor)
        return name
