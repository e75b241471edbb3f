"""`Scorer`: the one interface of every fitted model, and of each expert within one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from fewtag.core.features import VECTOR, Features
from fewtag.core.records import Area
from fewtag.learn.calibration import IDENTITY, Link
from fewtag.learn.odds import log_odds

Arrays = dict[str, np.ndarray]
Peak = tuple[Area, float | None]
"""Where a tag's evidence lies in an item and, in a clip, the second."""


class Scorer(ABC):
    """A fitted model. It holds all that it needs: an item's scores depend on no other item."""

    kind: ClassVar[str]
    """Its name in a model file."""
    link: Link = IDENTITY
    """The calibration, which a quick refit takes over from the last validated model."""

    @property
    def blocks(self) -> frozenset[str]:
        """The blocks of the features that it reads."""
        return frozenset([VECTOR])

    @abstractmethod
    def probabilities(self, features: Features) -> np.ndarray:
        """(items, tags) float32."""

    def log_odds(self, features: Features) -> np.ndarray:
        return log_odds(self.probabilities(features))

    def evidence(
        self, features: Features, items: np.ndarray, tags: np.ndarray
    ) -> list[Peak | None]:
        """For each pair of item and tag, where the evidence lies. None if it cannot say."""
        return [None] * len(items)

    def topic_shares(self, features: Features) -> np.ndarray:
        """(items, topics). Only a topic model has any."""
        return np.empty((len(features), 0), np.float32)

    def expert(self, block: str) -> "Scorer | None":
        """The part of it that was fitted to this block alone."""
        return self if self.blocks == {block} else None

    @abstractmethod
    def to_arrays(self) -> Arrays:
        """Numeric arrays from which `from_arrays` builds an equal model."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The reverse of `prefixed`. Arrays with another prefix are left out."""
    start = f"{prefix}."
    return {name.removeprefix(start): x for name, x in arrays.items() if name.startswith(start)}
