"""What the built-in neural encoders share: a compiled graph on the CPU, PyTorch on a GPU."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL.Image import Image

from fewtag.core.patches import Patches
from fewtag.core.progress import Progress
from fewtag.encode.neural.devices import GPU_BATCH, load_model, running_on, to_vectors
from fewtag.encode.neural.hub import Published
from fewtag.encode.neural.pooling import pool_tokens
from fewtag.encode.neural.runtime.compiled import RECIPE, CompiledTower
from fewtag.encode.neural.runtime.pixels import SIDE, Pixels
from fewtag.encode.neural.runtime.quantisation import NumberType
from fewtag.encode.neural.runtime.session import GraphSession
from fewtag.encode.neural.runtime.tower import Tower
from fewtag.encode.neural.weights import Weights


class BuiltInEncoder(ABC):
    """A published model. A subclass says which, and how to build its graph."""

    published: ClassVar[Published]
    pixels: ClassVar[Pixels]
    tower: ClassVar[Tower]
    transformers_class: ClassVar[str]
    side = SIDE
    gives_counts = False
    runs_on_gpu = gives_patches = True

    def __init__(self, folder: Path | None, device: str, exact: bool, progress: Progress) -> None:
        """Unless `exact`, the numbers are int8 on the CPU and float16 on a GPU."""
        self.folder, self.device, self.exact = folder, device, exact
        self._weights = Weights(self.published, folder, progress)
        self.cpu_type: NumberType = "float32"
        if device == "cpu" and not exact:
            self.cpu_type = CompiledTower(self.tower, self._weights).fastest_faithful(progress)
        number_type = self.cpu_type if device == "cpu" or exact else "float16"
        self.key = f"{self.tower.name}-{self._weights.identity}-{RECIPE}-{number_type}"

    def __getstate__(self) -> dict[str, Any]:
        """A worker finds and loads the weights for itself, but keeps the number type."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        return self.encode_prepared([self.prepare(image) for image in images])

    def prepare(self, image: Image) -> np.ndarray:
        return self.pixels.square(image)

    def encode_prepared(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        if self.device == "cpu":
            return np.stack([vector.ravel() for vector, _ in self._on_cpu(prepared)])
        return self.encode_with_torch(prepared)[0]

    def encode_with_patches(
        self, prepared: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, list[Patches]]:
        if self.device == "cpu":
            pairs = [(x.ravel(), pool_tokens(tokens)) for x, tokens in self._on_cpu(prepared)]
            return np.stack([vector for vector, _ in pairs]), [patches for _, patches in pairs]
        vectors, tokens = self.encode_with_torch(prepared, tokens=True)
        # One core pools fewer images a second than a GPU encodes.
        with ThreadPoolExecutor() as threads:
            return vectors, list(threads.map(pool_tokens, tokens))

    def encode_with_torch(
        self, prepared: Sequence[np.ndarray], *, tokens: bool = False
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The vectors and, if asked for, each image's (cells, d) tokens."""
        import torch

        model, vectors, grids = self._torch_model, [], list[np.ndarray]()
        with running_on(self.device):
            mean, std = torch.tensor(np.stack([self.pixels.mean, self.pixels.std])).to(self.device)
            # Pixels are sent as bytes, a quarter of the size of floats. Vectors are fetched only at
            # the end, so the next batch is stacked while the GPU works on this one.
            for start in range(0, len(prepared), GPU_BATCH):
                batch = torch.from_numpy(np.stack(prepared[start : start + GPU_BATCH]))
                values = (batch.to(self.device) / 255 - mean) / std
                values = values.permute(0, 3, 1, 2).to(model.dtype)
                output = model(pixel_values=values, output_hidden_states=tokens)
                vectors.append(self.torch_vectors(output))
                if tokens:
                    grids.extend(to_vectors(self.torch_tokens(output)))
            return to_vectors(torch.cat(vectors)), grids

    @abstractmethod
    def torch_tokens(self, output: Any) -> Any:
        """The graph's tokens, from the output of the transformers model."""

    @abstractmethod
    def torch_vectors(self, output: Any) -> Any:
        """The graph's vectors, from the output of the transformers model."""

    def _on_cpu(self, prepared: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, ...]]:
        return self._session.each([self.pixels.patches(square) for square in prepared])

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self.published, self.folder, Progress())

    @cached_property
    def _session(self) -> GraphSession:
        return CompiledTower(self.tower, self._weights).load(self.cpu_type)

    @cached_property
    def _torch_model(self) -> Any:
        return load_model(
            self.transformers_class, self._weights.folder, self.device, not self.exact
        )[0]
