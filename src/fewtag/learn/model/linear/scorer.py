"""The fitted model of the linear methods."""

from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from fewtag.core.features import Features
from fewtag.learn.calibration import IDENTITY, Link
from fewtag.learn.model.linear.competition import with_competition
from fewtag.learn.model.linear.graph_term import GraphTerm
from fewtag.learn.model.linear.kernel_residual import KernelResidual
from fewtag.learn.scorer import Scorer
from fewtag.learn.space import Space, chunks


@dataclass(frozen=True)
class LinearScorer(Scorer):
    """For x = space(vector), the probabilities are

    link(with_competition(x @ weights + intercept, competition) + offsets + kernel_residual(x))

    where a `graph` term blends its own log odds into those before the link.
    """

    kind: ClassVar[str] = "linear"

    space: Space
    weights: np.ndarray
    """(d, m)."""
    intercept: np.ndarray
    link: Link = IDENTITY
    competition: float = 0.0
    offsets: np.ndarray | float = 0.0
    kernel_residual: KernelResidual | None = None
    graph: GraphTerm | None = None

    def probabilities(self, features: Features) -> np.ndarray:
        return self.of_vectors(features.vectors)

    def of_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """(n, d) encoder vectors to (n, m) float32 probabilities."""
        result = np.empty((len(vectors), len(self.intercept)), np.float32)
        for rows in chunks(len(vectors)):
            # Float64 input keeps its precision, so that a batch's size changes no digit.
            points = self.space(vectors[rows]).astype(np.result_type(vectors, "f"), copy=False)
            result[rows] = self.link(self.scores(points))
        return result

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The log odds of rows that are in `space` already, before the link."""
        scores = (
            with_competition(rows @ self.weights + self.intercept, self.competition) + self.offsets
        )
        if self.kernel_residual:
            scores = scores + self.kernel_residual(rows)
        return self.graph(scores, rows) if self.graph else scores

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The file format calls competition "rivalry", and the kernel residual "nearby"."""
        arrays = {
            "mean": self.space.mean,
            "scale": self.space.scale,
            "spherical": np.array([self.space.spherical]),
            "weights": self.weights,
            "intercept": self.intercept,
            "link": self.link.to_array(),
            "rivalry": np.array([self.competition]),
            "offsets": np.broadcast_to(self.offsets, self.intercept.shape),
        }
        if residual := self.kernel_residual:
            arrays |= {f"nearby.{name}": part for name, part in vars(residual).items()}
        if self.graph:
            arrays |= {f"graph.{name}": part for name, part in vars(self.graph).items()}
        return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        space = Space(arrays["mean"], arrays["scale"], bool(arrays["spherical"][0]))
        link = Link.from_array(arrays["link"])
        parts = (arrays[f"nearby.{part.name}"] for part in fields(KernelResidual))
        residual = KernelResidual(*parts) if "nearby.weights" in arrays else None
        parts = (arrays[f"graph.{part.name}"] for part in fields(GraphTerm))
        graph = GraphTerm(*parts) if "graph.weights" in arrays else None
        linear, competition = (arrays["weights"], arrays["intercept"]), float(arrays["rivalry"][0])
        return cls(space, *linear, link, competition, arrays["offsets"], residual, graph)
