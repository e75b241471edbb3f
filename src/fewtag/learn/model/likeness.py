"""The space in which a collection's items are compared, when no tag says what matters."""

from dataclasses import dataclass

import numpy as np

from fewtag.core.features import Features, Index
from fewtag.learn.model.layers.space import LayerSpace
from fewtag.learn.space import Space, unit_rows


@dataclass(frozen=True)
class Likeness:
    """Gives rows of length 1, centred on the collection, whose products are similarities.

    Everyday photos are compared by their vectors, which hold what they show. Pictures that are all
    of one kind are compared mostly by the middle layers, which hold how they look.
    """

    vectors: Space
    layers: LayerSpace | None = None
    layer_share: float = 0.0

    def __call__(self, features: Features) -> np.ndarray:
        rows = self.vectors(features.vectors)
        if not (self.layers and self.layer_share):
            return rows
        looks = unit_rows(self.layers(features))
        return np.hstack([rows * (1 - self.layer_share) ** 0.5, looks * self.layer_share**0.5])


@dataclass(frozen=True)
class Points:
    """Items in that space. Like an array, but a row is worked out when it is read."""

    likeness: Likeness
    features: Features

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Index) -> np.ndarray:
        return self.likeness(self.features.take(rows))
