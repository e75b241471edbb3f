"""SigLIP 2 (Tschannen et al. 2025): images and texts in one space of 768 dimensions."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Resampling

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.encode.neural.builtin import BuiltInEncoder
from fewtag.encode.neural.runtime.compiled import CompiledTower
from fewtag.encode.neural.runtime.graph import HEAD_WIDTH, Graph
from fewtag.encode.neural.runtime.layers import add_statistics, middle
from fewtag.encode.neural.runtime.merging import Merger, pick
from fewtag.encode.neural.runtime.pixels import Pixels
from fewtag.encode.neural.runtime.quantisation import Ranges
from fewtag.encode.neural.runtime.session import GraphSession
from fewtag.encode.neural.runtime.tower import Tower
from fewtag.encode.neural.runtime.transformer import Block, add_block, norm, stack
from fewtag.encode.weights.hub import Published
from fewtag.encode.weights.tensors import Affine, Weights

PUBLISHED = Published(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    {
        "config.json": (253, "fe8b5fe6d5734360678fd71c11c21e1ea3364bd8598d34295d9206335973ffd7"),
        "tokenizer.json": (
            34_363_039,
            "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
        ),
        "model.safetensors": (
            1_500_800_904,
            "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        ),
    },
)
PIXELS = Pixels(16, Resampling.BILINEAR, np.full(3, 0.5, np.float32), np.full(3, 0.5, np.float32))
# In each of twelve blocks, which leaves 52 of the 196 tokens.
MERGED_PAIRS = 12
# Patches come from the mean of the last blocks, as the very last keeps less of what is local.
TOKEN_LAYERS = 2
TEXT_LENGTH = 64
TEXT_THREADS = 8
SAMPLE_TEXTS = (
    "lighthouse",
    "a photo of a heron.",
    "a close-up of rusty machinery at night",
    "ein foto von einem wochenmarkt.",
    "an old poster that shows two people dancing, with a title in large red letters.",
    "a picture of winter.",
)


def _block(weights: Weights, name: str, *, is_late: bool = False) -> Block:
    return Block(
        name,
        attention_norm=weights.layer(f"{name}.layer_norm1"),
        query_key_value=stack(*(weights.layer(f"{name}.self_attn.{part}_proj") for part in "qkv")),
        attention_output=weights.layer(f"{name}.self_attn.out_proj"),
        mlp_norm=weights.layer(f"{name}.layer_norm2"),
        expand=weights.layer(f"{name}.mlp.fc1"),
        contract=weights.layer(f"{name}.mlp.fc2"),
        exact_gelu=False,
        is_late=is_late,
    )


def _build_image(
    graph: Graph, weights: Weights, ranges: Ranges, pixels: Pixels, merged: int = 0
) -> list[str]:
    merger = Merger(graph, pixels.grid**2, merged) if merged else None
    x = pixels.embed(graph, weights.layer("vision_model.embeddings.patch_embedding"))
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    states = [graph.op("Add", x, positions[_central_cells(pixels.grid)])]
    sizes: list[str | None] = [None]
    depth = weights.count_layers("vision_model.encoder.layers")
    for index in range(depth):
        block = _block(weights, f"vision_model.encoder.layers.{index}", is_late=2 * index >= depth)
        states.append(add_block(graph, states[-1], block, ranges, merger=merger))
        sizes.append(merger.sizes() if merger else None)
    final_norm = weights.layer("vision_model.post_layernorm")
    earlier, last = (norm(graph, x, final_norm) for x in states[-TOKEN_LAYERS:])
    x = _pool(graph, last, weights, merger)
    hidden = norm(graph, x, weights.layer("vision_model.head.layernorm"))
    hidden = graph.linear(hidden, *weights.layer("vision_model.head.mlp.fc1"))
    hidden = graph.gelu(hidden, exact=False)
    vector = graph.op("Add", x, graph.linear(hidden, *weights.layer("vision_model.head.mlp.fc2")))
    if merger:
        last = pick(graph, last, merger.moves[-1])
    tokens = graph.exact_linear(graph.op("Mean", earlier, last), *_token_projection(weights))
    chosen = middle(list(zip(states, sizes, strict=True)))
    layers = add_statistics(graph, chosen, pixels.grid**2, positions.shape[1])
    return [vector, pick(graph, tokens, merger.owners(-1)) if merger else tokens, layers]


def _central_cells(grid: int) -> np.ndarray:
    """The learned positions that a smaller grid takes.

    They keep the spacing that the model was trained on. Resampled ones lose 6 to 8 mAP on plankton.
    """
    cells, start = np.arange(PIXELS.grid**2).reshape(PIXELS.grid, -1), (PIXELS.grid - grid) // 2
    return cells[start : start + grid, start : start + grid].ravel()


def _token_projection(weights: Weights) -> Affine:
    """What the pooling head's attention gives if it sees one token: a vector among the texts."""
    name = "vision_model.head.attention"
    value = Affine(weights[f"{name}.in_proj_weight"], weights[f"{name}.in_proj_bias"]).split(3)[2]
    output = weights.layer(f"{name}.out_proj")
    return Affine(output.weight @ value.weight, output.weight @ value.bias + output.bias)


def _pool(graph: Graph, x: str, weights: Weights, merger: Merger | None) -> str:
    """Attention with one learned query.

    The query is constant, so it is folded into the keys' weights; and the tokens are averaged
    before they are turned into values. Neither keys nor values are computed for each token.
    """
    name = "vision_model.head.attention"
    together = Affine(weights[f"{name}.in_proj_weight"], weights[f"{name}.in_proj_bias"])
    query, key, value = together.split(3)
    width = len(query.bias)
    by_head = (width // HEAD_WIDTH, HEAD_WIDTH, width)
    probe = (query.weight * weights["vision_model.head.probe"].ravel()).sum(axis=1) + query.bias
    scorers = (key.weight * probe[:, None]).reshape(by_head).sum(axis=1) / HEAD_WIDTH**0.5
    scores = graph.op("Transpose", graph.op("MatMul", x, scorers.T), perm=[0, 2, 1])
    if merger and (log_sizes := merger.log_sizes(3)):
        scores = graph.op("Add", scores, log_sizes)
    averages = graph.reshape(graph.op("MatMul", graph.op("Softmax", scores), x), 0, 0, 1, width)
    values = graph.op("MatMul", averages, value.weight.reshape(by_head).swapaxes(1, 2))
    values = graph.op("Add", graph.reshape(values, 0, width), value.bias)
    return graph.exact_linear(values, *weights.layer(f"{name}.out_proj"))


def _build_text(graph: Graph, weights: Weights, ranges: Ranges) -> list[str]:
    positions = weights["text_model.embeddings.position_embedding.weight"]
    x = graph.op("Add", graph.input(np.float32, [*positions.shape]), positions)
    layers = weights.count_layers("text_model.encoder.layers")
    for index in range(layers):
        block = _block(weights, f"text_model.encoder.layers.{index}")
        x = add_block(graph, x, block, ranges, TEXT_LENGTH - 1 if index == layers - 1 else None)
    x = norm(graph, x, weights.layer("text_model.final_layer_norm"))
    return [graph.exact_linear(x, *weights.layer("text_model.head"))]


@lru_cache(maxsize=1)
def _tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    path = folder / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{path} is damaged: {error}") from error
    tokenizer.enable_truncation(TEXT_LENGTH)
    tokenizer.enable_padding(length=TEXT_LENGTH)
    return tokenizer


def _text_tokens(weights: Weights, text: str) -> np.ndarray:
    """As in training: lower case, padded to a fixed length, and no attention mask."""
    ids = _tokenizer(weights.folder).encode(text.lower()).ids
    distinct, order = np.unique(ids, return_inverse=True)
    return weights.rows("text_model.embeddings.token_embedding.weight", distinct)[None, order]


TEXT_TOWER = Tower(
    "siglip2-text",
    _build_text,
    lambda weights: [_text_tokens(weights, text) for text in SAMPLE_TEXTS],
    revision=5,
    fixed_scales=False,
)


class Siglip2Encoder(BuiltInEncoder):
    """The default encoder, and the only built-in one that can read tag names."""

    published = PUBLISHED
    pixels = PIXELS
    transformers_class = "SiglipVisionModel"
    reads_text = True

    @property
    def tower(self) -> Tower:
        return self._image_tower("siglip2", _build_image)

    def adjust_torch_model(self, model: Any) -> None:
        embeddings = getattr(model, "vision_model", model).embeddings
        embeddings.position_ids = embeddings.position_ids[:, _central_cells(self.pixels.grid)]

    def torch_vectors(self, output: Any) -> Any:
        return output.pooler_output

    def torch_tokens(self, output: Any) -> Any:
        import torch

        model = getattr(self._torch_model, "vision_model", self._torch_model)
        normed = [model.post_layernorm(x) for x in output.hidden_states[-TOKEN_LAYERS:]]
        weight, bias = (torch.from_numpy(x).to(self.device) for x in self._projection)
        return torch.stack(normed).float().mean(dim=0) @ weight.T + bias

    @cached_property
    def _projection(self) -> Affine:
        return _token_projection(self._weights)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Always on the CPU: texts are few, and a cluster's client may have no GPU."""
        session, weights = self._text_session, self._weights
        _tokenizer(weights.folder)  # Loaded once, before the threads ask for it.
        with ThreadPoolExecutor(TEXT_THREADS) as pool:
            return np.stack(
                list(pool.map(lambda t: session.vector(_text_tokens(weights, t)), texts))
            )

    @cached_property
    def _text_session(self) -> GraphSession:
        compiled = CompiledTower(TEXT_TOWER, self._weights)
        return compiled.load("float32" if self.exact else compiled.fastest_faithful(Progress()))


class FastSiglip2Encoder(Siglip2Encoder):
    """Trades accuracy for speed on the CPU, by merging similar tokens."""

    runs_on_gpu = False
    quick_speedup = 2.3

    @property
    def tower(self) -> Tower:
        if self.is_quick:
            return super().tower  # There are too few tokens to merge.
        # Any rounding changes which tokens merge, and so moves a vector without making it worse.
        build = partial(_build_image, merged=MERGED_PAIRS)
        return self._image_tower("siglip2-fast", build, least_agreement=0.95)
