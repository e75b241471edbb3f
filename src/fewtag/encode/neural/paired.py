"""Two encoders as one, for pictures on which the second sees what the first misses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL.Image import Image

from fewtag.core.features import SECOND, BlockKind, Features, View
from fewtag.encode.base.encoder import Encoder


class PairedEncoder(Encoder):
    """The first encoder's blocks, and the second's as further ones, except for its patches."""

    def __init__(self, first: Encoder, second: Encoder) -> None:
        self.first, self.second = first, second
        self.side, self.device = max(first.side, second.side), first.device
        self.reads_text, self.is_quick = first.reads_text, first.is_quick
        self.quick_speedup = min(first.quick_speedup, second.quick_speedup)
        self.kinds = dict(first.kinds) | {
            SECOND + name: _SecondKind(kind, second.key, kind.page_size)
            for name, kind in second.kinds.items()
            if not kind.is_local
        }

    @property
    def key(self) -> str:
        """That of the first, whose cached blocks and texts it shares."""
        return self.first.key

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        return self.first.encode(images)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        return self.first.encode_texts(texts)

    def prepare(self, image: Image) -> tuple[Any, Any]:
        return self.first.prepare(image), self.second.prepare(image)

    def features(self, prepared: Sequence[tuple[Any, Any]], blocks: Collection[str]) -> Features:
        made = dict(self.first.features([x for x, _ in prepared], blocks).blocks)
        if wanted := [name.removeprefix(SECOND) for name in blocks if name.startswith(SECOND)]:
            second = self.second.features([x for _, x in prepared], wanted)
            made |= {SECOND + name: second.blocks[name] for name in wanted}
        return Features(made)


@dataclass(frozen=True)
class _SecondKind(BlockKind):
    """A block of the second encoder. It stays in the cache, even if it is the vector."""

    kind: BlockKind
    second_key: str
    page_size: int

    def cache_name(self, encoder_key: str, tiled: bool) -> str:
        return self.kind.cache_name(f"{encoder_key} + {self.second_key}", tiled)

    def pack(self, rows: Any, views: Sequence[View], vectors: np.ndarray) -> bytes:
        return self.kind.pack(rows, views, vectors)

    def unpack(self, items: Sequence[bytes]) -> Any:
        return self.kind.unpack(items)
