"""DINOv2 small (Oquab et al. 2024): a quick encoder of images alone."""

from __future__ import annotations

from math import isqrt
from typing import TYPE_CHECKING

import numpy as np
from PIL.Image import Image, Resampling

from fewtag.encode.builtin import SIDE, BuiltInEncoder
from fewtag.encode.hub import Published
from fewtag.encode.runtime.samples import sample_pictures
from fewtag.encode.runtime.tower import Ranges, Tower
from fewtag.encode.runtime.transformer import Block, add_block, embed_patches, norm, patches, stack
from fewtag.encode.weights import Weights

if TYPE_CHECKING:
    from fewtag.encode.runtime.graph import Graph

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
PATCH = 14
GRID = SIDE // PATCH
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def squeeze(image: Image) -> np.ndarray:
    """The whole image as a square of bytes. Nothing is cropped, so the edges are seen."""
    return np.asarray(image.resize((SIDE, SIDE), Resampling.BICUBIC))


def _tokens(image: Image) -> np.ndarray:
    return patches(squeeze(image), PATCH)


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


def _patch_positions(graph: Graph, learned: np.ndarray) -> str:
    """The positions were learned on a finer grid. The runtime resamples them once, on loading."""
    grid, width = isqrt(len(learned)), learned.shape[1]
    planes = learned.T.reshape(1, width, grid, grid)
    resized = graph.op("Resize", planes, "", "", np.array([1, width, GRID, GRID]), mode="cubic")
    return graph.op("Transpose", graph.reshape(resized, width, -1))


def _build(graph: Graph, weights: Weights, ranges: Ranges) -> str:
    kernel = weights.layer("embeddings.patch_embeddings.projection")
    positions = weights["embeddings.position_embeddings"][0]
    x = embed_patches(graph, SIDE, kernel, MEAN, STD)
    x = graph.op("Add", x, _patch_positions(graph, positions[1:]))
    x = graph.op("Concat", weights["embeddings.cls_token"] + positions[0], x, axis=1)
    for index in range(weights.count_layers("encoder.layer")):
        x = add_block(graph, x, _block(weights, f"encoder.layer.{index}"), ranges)
    x = norm(graph, x, weights.layer("layernorm"))
    mean_patch = graph.op("ReduceMean", graph.tokens(x, 1, 1 + GRID**2), np.array([1]))
    both = graph.op("Concat", graph.tokens(x, 0, 1), mean_patch, axis=1)
    return graph.op("LpNormalization", both)


class Dinov2Encoder(BuiltInEncoder):
    """A vector is the class token, then the mean patch token, each at unit length."""

    name = "dinov2"
    published = PUBLISHED
    tower = Tower("dinov2", _build, lambda _: list(map(_tokens, sample_pictures())))
    tokens = staticmethod(_tokens)
