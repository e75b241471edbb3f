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


def pool_frames(vectors: np.ndarray) -> np.ndarray:
    """(frames, d) to (d,): a mean in which frames that are alike share one frame's weight.

    This is generalised max pooling (Murray and Perronnin 2014), so a short visit is not drowned by
    the background. Negative weights are dropped, which keeps counts from going below zero.
    """
    if len(vectors) == 1:
        return vectors[0]
    unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
    weights = np.linalg.solve(unit @ unit.T + _RIDGE * np.eye(len(unit)), np.ones(len(unit)))
    return np.average(vectors, 0, np.maximum(weights, 0)).astype(np.float32)


def _are_whole(views: Sequence[View]) -> list[bool]:
    return [view.area == WHOLE for view in views]
