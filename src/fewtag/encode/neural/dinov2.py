"""DINOv2 small (Oquab et al. 2024): a quick encoder of images alone."""

from typing import Any

import numpy as np
from PIL.Image import Resampling

from fewtag.encode.neural.builtin import BuiltInEncoder
from fewtag.encode.neural.runtime.graph import Graph
from fewtag.encode.neural.runtime.layers import add_statistics, middle
from fewtag.encode.neural.runtime.pixels import Pixels
from fewtag.encode.neural.runtime.quantisation import Ranges
from fewtag.encode.neural.runtime.tower import Tower
from fewtag.encode.neural.runtime.transformer import Block, add_block, norm, stack
from fewtag.encode.weights.hub import Published
from fewtag.encode.weights.tensors import Weights

PUBLISHED = Published(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    {
        "config.json": (547, "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d"),
        "model.safetensors": (
            88_249_960,
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        ),
    },
)
PIXELS = Pixels(
    14,
    Resampling.BICUBIC,
    mean=np.array([0.485, 0.456, 0.406], np.float32),
    std=np.array([0.229, 0.224, 0.225], np.float32),
)


def _block(weights: Weights, name: str) -> Block:
    parts = [weights.layer(f"{name}.attention.attention.{x}") for x in ("query", "key", "value")]
    output = weights.layer(f"{name}.attention.output.dense")
    contract = weights.layer(f"{name}.mlp.fc2")
    return Block(
        name,
        attention_norm=weights.layer(f"{name}.norm1"),
        query_key_value=stack(*parts),
        attention_output=output.then(0, weights[f"{name}.layer_scale1.lambda1"]),
        mlp_norm=weights.layer(f"{name}.norm2"),
        expand=weights.layer(f"{name}.mlp.fc1"),
        contract=contract.then(0, weights[f"{name}.layer_scale2.lambda1"]),
        exact_gelu=True,
    )


def _build(graph: Graph, weights: Weights, ranges: Ranges, pixels: Pixels) -> list[str]:
    positions = weights["embeddings.position_embeddings"][0]
    x = pixels.embed(graph, weights.layer("embeddings.patch_embeddings.projection"))
    x = graph.op("Add", x, pixels.positions(graph, positions[1:]))
    states = [graph.op("Concat", weights["embeddings.cls_token"] + positions[0], x, axis=1)]
    for index in range(weights.count_layers("encoder.layer")):
        block = _block(weights, f"encoder.layer.{index}")
        states.append(add_block(graph, states[-1], block, ranges))
    x, end = norm(graph, states[-1], weights.layer("layernorm")), 1 + pixels.grid**2
    tokens = graph.tokens(x, 1, end)
    mean_patch = graph.op("ReduceMean", tokens, np.array([1]))
    both = graph.op("Concat", graph.tokens(x, 0, 1), mean_patch, axis=1)
    cells = [(graph.tokens(state, 1, end), None) for state in middle(states)]
    layers = add_statistics(graph, cells, end - 1, positions.shape[1])
    return [graph.op("LpNormalization", both), tokens, layers]


class Dinov2Encoder(BuiltInEncoder):
    """A vector is the class token, then the mean patch token, each at unit length."""

    published = PUBLISHED
    pixels = PIXELS
    transformers_class = "Dinov2Model"

    @property
    def tower(self) -> Tower:
        # With fixed scales, its mean cosine to float32 on photographs falls to 0.992.
        return self._image_tower("dinov2", _build, fixed_scales=False)

    def torch_vectors(self, output: Any) -> Any:
        import torch

        tokens = output.last_hidden_state.float()
        both = torch.stack([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
        return torch.nn.functional.normalize(both, dim=2).flatten(1)

    def torch_tokens(self, output: Any) -> Any:
        return output.last_hidden_state[:, 1:]
