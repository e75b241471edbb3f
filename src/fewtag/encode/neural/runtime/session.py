"""A compiled graph on ONNX Runtime or on OpenVINO, with their telemetry off."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fewtag.core.products import open_session

# Inputs share a product until they have this many tokens. More are no quicker.
_BATCH_TOKENS = 800


class GraphSession(ABC):
    """A loaded graph. A run uses one core, and several threads may ask at once."""

    _batch = 1

    @abstractmethod
    def __init__(self, path: Path) -> None: ...

    @abstractmethod
    def outputs(self, value: np.ndarray) -> list[np.ndarray]: ...

    def vector(self, value: np.ndarray) -> np.ndarray:
        return self.outputs(value)[0].ravel()

    def each(self, values: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, ...]]:
        """The outputs for each of several inputs, without their first dimension."""
        for start in range(0, len(values), self._batch):
            outputs = self.outputs(np.concatenate(values[start : start + self._batch]))
            yield from zip(*outputs, strict=True)


class OnnxSession(GraphSession):
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)

    def outputs(self, value: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {"input": value})


class OpenVinoSession(GraphSession):
    """What is not int8 runs in bfloat16, if the CPU has instructions for that."""

    def __init__(self, path: Path) -> None:
        # OpenVINO's converter reports each import over the network. The package loads without it.
        converter = "openvino.tools.ovc"
        sys.modules.setdefault(converter, None)  # type: ignore[arg-type]
        try:
            import openvino
        finally:
            if sys.modules.get(converter) is None:
                sys.modules.pop(converter, None)
        # Pinned, the threads of all workers would share the first core.
        settings = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        self._model = openvino.Core().compile_model(path, "CPU", settings)
        if (shape := self._model.input().partial_shape).is_dynamic:
            self._batch = max(_BATCH_TOKENS // shape[1].get_length(), 1)

    def outputs(self, value: np.ndarray) -> list[np.ndarray]:
        return list(self._model.create_infer_request().infer(value).to_tuple())
