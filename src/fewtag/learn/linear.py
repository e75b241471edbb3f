"""The fitted model of the linear methods."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from fewtag.learn.calibration import IDENTITY, Link
from fewtag.learn.space import Space, chunks


@dataclass(frozen=True)
class LinearScorer:
    """probability = link(space(vector) @ weights + intercept), for (d, m) weights."""

    kind: ClassVar[str] = "linear"

    space: Space
    weights: np.ndarray
    intercept: np.ndarray
    link: Link = IDENTITY

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """(n, d) encoder vectors to (n, m) float32 probabilities."""
        result = np.empty((len(vectors), len(self.intercept)), np.float32)
        for rows in chunks(len(vectors)):
            result[rows] = self.link(self.space(vectors[rows]) @ self.weights + self.intercept)
        return result

    def column(self, tag: int) -> Self:
        """The model of one tag alone."""
        return replace(self, weights=self.weights[:, [tag]], intercept=self.intercept[[tag]])

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "mean": self.space.mean,
            "scale": self.space.scale,
            "spherical": np.array([self.space.spherical]),
            "weights": self.weights,
            "intercept": self.intercept,
            "link": np.array([self.link.scores, self.link.log_odds]),
        }
        return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        space = Space(arrays["mean"], arrays["scale"], bool(arrays["spherical"][0]))
        link = Link(*map(tuple, arrays["link"].tolist()))
        return cls(space, arrays["weights"], arrays["intercept"], link)
