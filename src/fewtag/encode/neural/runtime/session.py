"""The one place that imports ONNX Runtime, with its telemetry off."""

import os
from pathlib import Path

import numpy as np

ERRORS_ONLY = 3


class OnnxSession:
    """A loaded graph. A run uses one core, and several threads may run at once."""

    def __init__(self, path: Path) -> None:
        # Read when the library loads, so it has to be set first.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = ERRORS_ONLY
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def outputs(self, value: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {"input": value})

    def vector(self, value: np.ndarray) -> np.ndarray:
        return self.outputs(value)[0].ravel()
