"""From an item's pictures to its packed blocks, at a level of detail."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL.Image import Image

from fewtag.core.features import VECTOR, Block, BlockKind, Features, Packed, PackedBlock, View
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.views import Frames, side_for_tiles, views_of

DETAILS = ("quick", "whole", "patches", "tiles")
LOCAL_DETAILS = ("patches", "tiles")
"""The levels of detail that keep blocks about the parts of a picture."""


@dataclass(frozen=True)
class Extractor:
    """All that decides an item's features: the encoder, the views and the blocks."""

    encoder: Encoder
    detail: str
    kinds: Mapping[str, BlockKind]

    @classmethod
    def of(
        cls, encoder: Encoder, detail: str = "whole", blocks: Collection[str] | None = None
    ) -> Self:
        """As much of this detail, and of these blocks or else all, as the encoder can give."""
        if encoder.is_quick:
            detail = "quick"
        elif detail == "quick" or not any(kind.is_local for kind in encoder.kinds.values()):
            detail = "whole"
        kinds = {
            name: kind
            for name, kind in encoder.kinds.items()
            if (blocks is None or name in (VECTOR, *blocks))
            and (detail in LOCAL_DETAILS or not kind.is_local)
        }
        return cls(encoder, detail, kinds)

    @property
    def cache_names(self) -> dict[str, str]:
        """For each block, a name that changes whenever its content would."""
        key, tiled = self.encoder.key, self.detail == "tiles"
        return {name: kind.cache_name(key, tiled) for name, kind in self.kinds.items()}

    @property
    def key(self) -> str:
        """Changes whenever any of the features would."""
        return ", ".join(self.cache_names.values())

    @property
    def side(self) -> int:
        """The shorter side at which to decode a picture."""
        return side_for_tiles(self.encoder.side) if self.detail == "tiles" else self.encoder.side

    def prepare(self, frames: Frames) -> dict[View, Any]:
        """The encoder's input for each view of one item."""
        views = views_of(frames, tiled=self.detail == "tiles")
        return {view: self.encoder.prepare(image) for view, image in views.items()}

    def encode(self, items: Sequence[Mapping[View, Any]]) -> list[Packed]:
        """Encode the views of these prepared items together, and pack each item."""
        if not items:
            return []
        features = self.encoder.features([x for item in items for x in item.values()], self.kinds)
        packed, start = [], 0
        for item in items:
            own, start = features.take(slice(start, start + len(item))), start + len(item)
            packed.append(
                {
                    name: kind.pack(own.blocks[name], list(item), own.vectors)
                    for name, kind in self.kinds.items()
                }
            )
        return packed

    def unpack(self, items: Sequence[Packed]) -> Features:
        """The features of one or more packed items, in memory."""
        blocks: dict[str, Block] = {}
        for name, kind in self.kinds.items():
            packed = PackedBlock(kind, np.array([x[name] for x in items], object), items[0][name])
            blocks[name] = packed[:] if kind.in_memory else packed
        return Features(blocks)

    def features_of(self, images: Sequence[Image]) -> Features:
        """Encode pictures that are in memory, rounded just as those from the cache are."""
        return self.unpack(self.encode([self.prepare({None: image}) for image in images]))
