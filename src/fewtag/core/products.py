"""Products of 2-bit codes and 8-bit weights, which NumPy has no quick way to compute.

ONNX Runtime sums them exactly, in integers, so a row's result depends on no other row and on no
kind of CPU. With VNNI instructions it is four times as quick as a product in float32.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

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


def open_session(model: Path) -> Any:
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
    """One operator, written out in the tests. Building it here would cost a second of imports."""
    return open_session(Path(__file__).with_name("code_product.onnx"))
