"""What the built-in neural encoders share: a compiled graph on the CPU, PyTorch on a GPU."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL.Image import Image

from fewtag.core.features import PATCHES, VECTOR, Block, BlockKind, Features
from fewtag.core.patches import Patches
from fewtag.core.progress import Progress
from fewtag.encode.base.blocks import PatchKind
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.neural.devices import GPU_BATCH, load_model, running_on, to_array
from fewtag.encode.neural.pooling import pool_tokens
from fewtag.encode.neural.runtime.compiled import RECIPE, CompiledTower
from fewtag.encode.neural.runtime.pixels import SIDE, Pixels
from fewtag.encode.neural.runtime.quantisation import NumberType
from fewtag.encode.neural.runtime.session import GraphSession
from fewtag.encode.neural.runtime.tower import Tower
from fewtag.encode.weights.hub import Published
from fewtag.encode.weights.tensors import Weights


class BuiltInEncoder(Encoder):
    """A published model. A subclass says which, and how to build its graph."""

    published: ClassVar[Published]
    pixels: ClassVar[Pixels]
    tower: ClassVar[Tower]
    transformers_class: ClassVar[str]
    side = SIDE
    kinds: Mapping[str, BlockKind] = {**Encoder.kinds, PATCHES: PatchKind()}
    device: str
    runs_on_gpu = True

    def __init__(self, folder: Path | None, device: str, exact: bool, progress: Progress) -> None:
        """Unless `exact`, the numbers are int8 on the CPU and float16 on a GPU."""
        self.folder, self.device, self.exact = folder, device, exact
        self._weights = Weights(self.published, folder, progress)
        self.cpu_type: NumberType = "float32"
        if device == "cpu" and not exact:
            self.cpu_type = CompiledTower(self.tower, self._weights).fastest_faithful(progress)
        self.identity = self._weights.identity

    @property
    def key(self) -> str:
        number_type = self.cpu_type if self.device == "cpu" or self.exact else "float16"
        return f"{self.tower.name}-{self.identity}-{RECIPE}-{number_type}"

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        return self.features([self.prepare(image) for image in images], ()).vectors

    def prepare(self, image: Image) -> np.ndarray:
        return self.pixels.square(image)

    def features(self, prepared: Sequence[np.ndarray], blocks: Collection[str]) -> Features:
        if self.device != "cpu":
            return self.features_with_torch(prepared, blocks)
        vectors, patches = [], []
        for vector, tokens in self._session.each([self.pixels.patches(x) for x in prepared]):
            vectors.append(vector.ravel())
            if PATCHES in blocks:
                patches.append(pool_tokens(tokens))
        return _features(np.stack(vectors), patches)

    def features_with_torch(
        self, prepared: Sequence[np.ndarray], blocks: Collection[str]
    ) -> Features:
        """What the graph gives, from the transformers model."""
        import torch

        model, vectors, patches = self._torch_model, [], list[Iterable[Patches]]()
        # One core pools fewer images a second than a GPU encodes.
        with running_on(self.device), ThreadPoolExecutor() as threads:
            mean, std = torch.tensor(np.stack([self.pixels.mean, self.pixels.std])).to(self.device)
            # Pixels are sent as bytes, a quarter of the size of floats. Vectors are fetched only at
            # the end, so the next batch is stacked while the GPU works on this one.
            for start in range(0, len(prepared), GPU_BATCH):
                batch = torch.from_numpy(np.stack(prepared[start : start + GPU_BATCH]))
                values = (batch.to(self.device) / 255 - mean) / std
                values = values.permute(0, 3, 1, 2).to(model.dtype)
                output = model(pixel_values=values, output_hidden_states=PATCHES in blocks)
                vectors.append(self.torch_vectors(output))
                if PATCHES in blocks:
                    patches.append(threads.map(pool_tokens, to_array(self.torch_tokens(output))))
            return _features(to_array(torch.cat(vectors)), [x for part in patches for x in part])

    @abstractmethod
    def torch_tokens(self, output: Any) -> Any:
        """The graph's tokens, from the output of the transformers model."""

    @abstractmethod
    def torch_vectors(self, output: Any) -> Any:
        """The graph's vectors, from the output of the transformers model."""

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


def _features(vectors: np.ndarray, patches: Sequence[Patches]) -> Features:
    blocks: dict[str, Block] = {VECTOR: vectors}
    if patches:
        blocks[PATCHES] = Patches.stack(patches)
    return Features(blocks)
