"""Products of 2-bit codes and 8-bit weights, which NumPy has no quick way to compute.

ONNX Runtime sums them exactly, in integers, so a row's result depends on no other row and on no
kind of CPU. With VNNI instructions it is four times as quick as a product in float32.
"""

import os
from functools import cache
from typing import Any

import numpy as np

_FLOAT, _UINT8, _INT8 = 1, 2, 3
_INPUTS = {"a": _UINT8, "b": _INT8, "a_scale": _FLOAT, "b_scale": _FLOAT, "a_zero": _UINT8}
_ERRORS_ONLY = 3


class CodeProduct:
    """Multiplies rows of 2-bit codes, which stand for -1.5 to 1.5, by (d, m) weights."""

    def __init__(self, weights: np.ndarray) -> None:
        """Each column is rounded to 255 levels, which is far finer than the codes."""
        steps = np.maximum(np.abs(weights).max(0), 1e-30).astype(np.float32) / 127
        self._fixed = {
            "b": np.ascontiguousarray(np.rint(weights / steps), np.int8),
            "b_scale": steps,
            "a_scale": np.array([0.5], np.float32),
            "a_zero": np.array([3], np.uint8),
        }

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """(..., d / 4) bytes, each with its first code in its lowest bits, to (..., m) float32."""
        # Two multiplications spread a byte's four codes over a word, as twice their values.
        words = codes.astype("<u4", order="C")
        words *= 0x1001
        words &= 0x000F000F
        words *= 0x82
        words &= 0x06060606
        rows = words.view(np.uint8).reshape(-1, 4 * codes.shape[-1])
        (product,) = _session().run(None, {"a": rows, **self._fixed})
        return product.reshape(*codes.shape[:-1], -1)


def open_session(model: bytes | os.PathLike[str]) -> Any:
    """An ONNX Runtime session without telemetry. A run uses one core, and threads may share it."""
    # Read when the library loads, so it has to be set first.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


@cache
def _session() -> Any:
    """A graph of one operator, by the field numbers of onnx.proto: importing onnx takes longer
    than scoring a few thousand images."""

    def tensor(name: str, kind: int) -> bytes:
        return _field(1, name) + _field(2, _field(1, _field(1, kind)))

    node = b"".join(_field(1, name) for name in _INPUTS) + _field(2, "y")
    node += _field(4, "MatMulIntegerToFloat") + _field(7, "com.microsoft")
    inputs = b"".join(_field(11, tensor(*each)) for each in _INPUTS.items())
    graph = _field(1, node) + _field(2, "product") + inputs + _field(12, tensor("y", _FLOAT))
    operators = _field(8, _field(2, 17)) + _field(8, _field(1, "com.microsoft") + _field(2, 1))
    return open_session(_field(1, 8) + _field(7, graph) + operators)


def _field(number: int, value: int | str | bytes) -> bytes:
    """In the wire format of Protocol Buffers."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
