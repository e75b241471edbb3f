"""`Features`: what an encoder makes of some items, as named blocks with a row for each item."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from fewtag.core.records import Area

Index = np.ndarray | slice | list[int]

VECTOR = "vector"
"""The block that every encoder gives: an array with one vector for each whole item."""
PATCHES = "patches"
LAYERS = "layers"
"""Channel statistics of three middle layers: float32 (items, 6 * width), means then deviations."""
SECOND = "second "
"""Begins the names of a second encoder's blocks, as in "second vector"."""

WHOLE: Area = (0.0, 0.0, 1.0, 1.0)
Packed = dict[str, bytes]
"""One item's blocks, as they travel from a worker and lie in the cache."""


class View(NamedTuple):
    """One picture that is encoded for an item: all of it or a tile, of a photo or of a frame."""

    area: Area = WHOLE
    time: float | None = None


class Block(Protocol):
    """One kind of evidence. An array is a block, and so is a handle on rows in the cache."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Index, /) -> Any:
        """Read some rows into memory. The result is a block too."""


class LazyBlock:
    """A block whose rows can be chosen without being read."""

    def take(self, rows: Index) -> Self:
        raise NotImplementedError


class BlockKind(ABC):
    """How a block is merged over an item's views, packed and cached."""

    in_memory = False
    """Whether a collection's rows are loaded at once, as an array, or stay in the cache."""
    is_local = False
    """Whether it describes the parts of a picture. Only some levels of detail keep such blocks."""
    page_size = 8192
    """Of its file in the cache. A size that suits the packed rows wastes less space."""

    @abstractmethod
    def cache_name(self, encoder_key: str, tiled: bool) -> str:
        """It must change whenever the packed bytes would."""

    @abstractmethod
    def pack(self, rows: Any, views: Sequence[View], vectors: np.ndarray) -> bytes:
        """Merge and pack one item. `rows` and `vectors` have a row for each of its views."""

    @abstractmethod
    def unpack(self, items: Sequence[bytes]) -> Any:
        """The block of one or more packed items."""


@dataclass(frozen=True, eq=False)
class PackedBlock(LazyBlock):
    """A block that lies packed in memory, and is unpacked by rows."""

    kind: BlockKind
    items: np.ndarray
    """The bytes of each row."""
    example: bytes
    """Any row. It gives an empty result its shape."""

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, rows: Index) -> Any:
        items = self.items[rows].tolist()
        return self.kind.unpack(items) if items else self.kind.unpack([self.example])[:0]

    def take(self, rows: Index) -> Self:
        return replace(self, items=self.items[rows])


@dataclass(frozen=True, eq=False)
class Features:
    """Code that only passes features on does not need to know which blocks they have."""

    blocks: Mapping[str, Block]

    @classmethod
    def of_vectors(cls, vectors: np.ndarray) -> Self:
        return cls({VECTOR: vectors})

    def __len__(self) -> int:
        return len(self.blocks[VECTOR])

    def __contains__(self, name: str) -> bool:
        return name in self.blocks

    @property
    def vectors(self) -> np.ndarray:
        return self.read(VECTOR)

    def read(self, name: str, rows: Index = slice(None)) -> Any:
        """Some rows of one block, in memory."""
        return self.blocks[name][rows]

    def take(self, rows: Index) -> Self:
        """Some of the items. Blocks that lie in the cache stay unread."""
        return type(self)({name: _take(block, rows) for name, block in self.blocks.items()})


def _take(block: Block, rows: Index) -> Block:
    return block.take(rows) if isinstance(block, LazyBlock) else block[rows]
