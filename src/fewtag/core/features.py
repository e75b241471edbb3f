"""`Features`: what an encoder makes of some items, as named blocks with a row for each item."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

Index = np.ndarray | slice | list[int]

VECTOR = "vector"
"""The block that every encoder gives: an array with one vector for each whole item."""
PATCHES = "patches"


class Block(Protocol):
    """One kind of evidence. An array is a block, and so is a handle on rows in the cache."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Index, /) -> Any:
        """Read some rows into memory. The result is a block too."""


class LazyBlock:
    """A block whose rows can be chosen without being read."""

    def take(self, rows: Index) -> Self:
        raise NotImplementedError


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
