"""The kinds of block that encoders make."""

from collections.abc import Sequence

import numpy as np

from fewtag.core.features import WHOLE, BlockKind, View
from fewtag.core.patches import PATCH_FORMAT, Patches

_RIDGE = 0.1


class VectorKind(BlockKind):
    """One vector for each item, in float16."""

    in_memory = True

    def cache_name(self, encoder_key: str, tiled: bool) -> str:
        # Tiles are cut from a larger decoding, which moves the whole image's vector a little.
        return f"{encoder_key} tiled" if tiled else encoder_key

    def pack(self, rows: np.ndarray, views: Sequence[View], vectors: np.ndarray) -> bytes:
        return pool_frames(rows[_are_whole(views)]).astype("<f2").tobytes()

    def unpack(self, items: Sequence[bytes]) -> np.ndarray:
        return np.frombuffer(bytearray().join(items), "<f2").reshape(len(items), -1)


class PatchKind(BlockKind):
    """The patches of all of an item's views."""

    is_local = True

    def cache_name(self, encoder_key: str, tiled: bool) -> str:
        return f"{encoder_key} {'tiles' if tiled else 'patches'} {PATCH_FORMAT}"

    def pack(self, rows: Patches, views: Sequence[View], vectors: np.ndarray) -> bytes:
        item = Patches.join([rows], [view.area for view in views])
        item.views["time"] = np.array([view.time for view in views], float)
        return (item if all(_are_whole(views)) else item.in_context(vectors)).to_bytes()

    def unpack(self, items: Sequence[bytes]) -> Patches:
        return Patches.from_bytes(items)


class LayerKind(BlockKind):
    """Channels' means and then their deviations, in 8 bits each.

    Most lie below 1 and a few reach 20, so the levels are even in asinh(2 x).
    """

    # A row fills one page and a seventh of another. With larger pages, one row takes a whole one.
    page_size = 4096
    _REACH = np.arcsinh(2 * 20)
    _MEANS = (np.sinh(np.linspace(-_REACH, _REACH, 256)) / 2).astype(np.float32)
    _DEVIATIONS = (np.sinh(np.linspace(0, _REACH, 256)) / 2).astype(np.float32)

    def cache_name(self, encoder_key: str, tiled: bool) -> str:
        return f"{encoder_key}{' tiled' * tiled} layers 1"

    def pack(self, rows: np.ndarray, views: Sequence[View], vectors: np.ndarray) -> bytes:
        whole = _are_whole(views)
        merged = pool_frames(rows[whole], vectors[whole])
        means, deviations = np.split(np.arcsinh(2 * merged) / self._REACH, 2)
        levels = np.rint(255 * np.hstack([(means + 1) / 2, deviations]))
        return levels.clip(0, 255).astype(np.uint8).tobytes()

    def unpack(self, items: Sequence[bytes]) -> np.ndarray:
        rows = np.empty((len(items), 2, len(items[0]) // 2), np.float32)
        # Row by row, since `take` first widens its indices to 64 bits.
        for (means, deviations), item in zip(rows, items, strict=True):
            levels = np.frombuffer(item, np.uint8)
            self._MEANS.take(levels[: len(means)], out=means, mode="wrap")
            self._DEVIATIONS.take(levels[len(means) :], out=deviations, mode="wrap")
        return rows.reshape(len(items), -1)


def pool_frames(rows: np.ndarray, vectors: np.ndarray | None = None) -> np.ndarray:
    """(frames, d) to (d,): a mean in which frames that are alike share one frame's weight.

    Likeness is judged by `vectors`, or else by the rows themselves. This is generalised max pooling
    (Murray and Perronnin 2014), so a short visit is not drowned by the background. Negative weights
    are dropped, which keeps counts from going below zero.
    """
    if len(rows) == 1:
        return rows[0]
    vectors = rows if vectors is None else vectors
    unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
    weights = np.linalg.solve(unit @ unit.T + _RIDGE * np.eye(len(unit)), np.ones(len(unit)))
    return np.average(rows, 0, np.maximum(weights, 0)).astype(np.float32)


def _are_whole(views: Sequence[View]) -> list[bool]:
    return [view.area == WHOLE for view in views]
