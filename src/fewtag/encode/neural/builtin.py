"""What the built-in neural encoders share: a compiled graph on the CPU, PyTorch on a GPU."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL.Image import Image

from fewtag.core.features import LAYERS, PATCHES, VECTOR, Block, BlockKind, Features
from fewtag.core.patches import Patches
from fewtag.core.progress import Progress
from fewtag.encode.base.blocks import LayerKind, PatchKind
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.neural.devices import GPU_BATCH, load_model, running_on, to_array
from fewtag.encode.neural.pooling import pool_tokens
from fewtag.encode.neural.runtime.compiled import RECIPE, CompiledTower
from fewtag.encode.neural.runtime.layers import middle, torch_statistics
from fewtag.encode.neural.runtime.pixels import QUICK_SIDE, Pixels
from fewtag.encode.neural.runtime.quantisation import NumberType
from fewtag.encode.neural.runtime.session import GraphSession
from fewtag.encode.neural.runtime.tower import Tower
from fewtag.encode.weights.hub import Published
from fewtag.encode.weights.tensors import Weights


class BuiltInEncoder(Encoder):
    """A published model. A subclass says which, and how to build its graph."""

    published: ClassVar[Published]
    pixels: Pixels
    transformers_class: ClassVar[str]
    kinds: Mapping[str, BlockKind] = {
        **Encoder.kinds,
        PATCHES: PatchKind(),
        LAYERS: LayerKind(),
    }
    device: str
    runs_on_gpu = True
    quick_speedup = 3.5

    def __init__(
        self, folder: Path | None, device: str, exact: bool, quick: bool, progress: Progress
    ) -> None:
        """Unless `exact`, the numbers are int8 on the CPU and float16 on a GPU."""
        self.folder, self.device, self.exact, self.is_quick = folder, device, exact, quick
        if quick:
            self.pixels = replace(self.pixels, side=QUICK_SIDE)
        self.side = self.pixels.side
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
        vectors, patches, layers = [], [], []
        inputs = [self.pixels.patches(square) for square in prepared]
        for vector, tokens, statistics in self._session.each(inputs):
            vectors.append(vector.ravel())
            layers.append(statistics)
            if PATCHES in blocks:
                patches.append(pool_tokens(tokens))
        return _features(np.stack(vectors), np.stack(layers), patches)

    def features_with_torch(
        self, prepared: Sequence[np.ndarray], blocks: Collection[str]
    ) -> Features:
        """What the graph gives, from the transformers model."""
        import torch

        model, vectors, layers, patches = self._torch_model, [], [], list[Iterable[Patches]]()
        # One core pools fewer images a second than a GPU encodes.
        with running_on(self.device), ThreadPoolExecutor() as threads:
            mean, std = torch.tensor(np.stack([self.pixels.mean, self.pixels.std])).to(self.device)
            # Pixels are sent as bytes, a quarter of the size of floats. Vectors are fetched only at
            # the end, so the next batch is stacked while the GPU works on this one.
            for start in range(0, len(prepared), GPU_BATCH):
                batch = torch.from_numpy(np.stack(prepared[start : start + GPU_BATCH]))
                values = (batch.to(self.device) / 255 - mean) / std
                values = values.permute(0, 3, 1, 2).to(model.dtype)
                output = model(pixel_values=values, output_hidden_states=True)
                vectors.append(self.torch_vectors(output))
                cells = [x[:, -(self.pixels.grid**2) :] for x in middle(output.hidden_states)]
                layers.append(torch_statistics(cells))
                if PATCHES in blocks:
                    patches.append(threads.map(pool_tokens, to_array(self.torch_tokens(output))))
            arrays = to_array(torch.cat(vectors)), to_array(torch.cat(layers))
            return _features(*arrays, [x for part in patches for x in part])

    @property
    @abstractmethod
    def tower(self) -> Tower:
        """The graph of the image half, from `_image_tower`."""

    @abstractmethod
    def torch_tokens(self, output: Any) -> Any:
        """The graph's tokens, from the output of the transformers model."""

    @abstractmethod
    def torch_vectors(self, output: Any) -> Any:
        """The graph's vectors, from the output of the transformers model."""

    def adjust_torch_model(self, model: Any) -> None:
        """Make the transformers model do what the graph does at this size."""

    def _image_tower(self, name: str, build: Callable[..., list[str]], **options: Any) -> Tower:
        name, pixels = f"{name}-quick" if self.is_quick else name, self.pixels
        return Tower(name, partial(build, pixels=pixels), lambda _: pixels.samples(), **options)

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self.published, self.folder, Progress())

    @cached_property
    def _session(self) -> GraphSession:
        return CompiledTower(self.tower, self._weights).load(self.cpu_type)

    @cached_property
    def _torch_model(self) -> Any:
        folder = self._weights.folder
        model, _ = load_model(self.transformers_class, folder, self.device, not self.exact)
        self.adjust_torch_model(model)
        return model


def _features(vectors: np.ndarray, layers: np.ndarray, patches: Sequence[Patches]) -> Features:
    blocks: dict[str, Block] = {VECTOR: vectors, LAYERS: layers}
    if patches:
        blocks[PATCHES] = Patches.stack(patches)
    return Features(blocks)
