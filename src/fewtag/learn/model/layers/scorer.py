"""A linear model on the middle layers."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from fewtag.core.features import Features
from fewtag.learn.calibration import Link
from fewtag.learn.model.layers.space import LayerSpace
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.scorer import Arrays, Scorer, prefixed, under


@dataclass(frozen=True)
class LayerScorer(Scorer):
    kind: ClassVar[str] = "layers"

    space: LayerSpace
    linear: LinearScorer
    link: Link

    @property
    def blocks(self) -> frozenset[str]:
        return frozenset(self.space.blocks)

    def probabilities(self, features: Features) -> np.ndarray:
        return self.linear.of_vectors(self.space(features))

    def to_arrays(self) -> Arrays:
        return self.linear.to_arrays() | prefixed("layers", self.space.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        linear = LinearScorer.from_arrays(arrays)
        return cls(LayerSpace.from_arrays(under("layers", arrays)), linear, linear.link)
