"""The fitted model of the linear methods."""

from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, Self

import numpy as np

from fewtag.learn.default.calibration import IDENTITY, Link
from fewtag.learn.default.competition import with_competition
from fewtag.learn.default.kernel_residual import KernelResidual
from fewtag.learn.space import Space, chunks


@dataclass(frozen=True)
class LinearScorer:
    """For x = space(vector), the probabilities are

    link(with_competition(x @ weights + intercept, competition) + offsets + kernel_residual(x))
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
    shown: slice = field(default_factory=lambda: slice(None))
    """The tags whose probabilities are given. The others still compete."""

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """(n, d) encoder vectors to (n, m) float32 probabilities."""
        result = np.empty((len(vectors), len(self.intercept[self.shown])), np.float32)
        for rows in chunks(len(vectors)):
            # Float64 input keeps its precision, so that a batch's size changes no digit.
            points = self.space(vectors[rows]).astype(np.result_type(vectors, "f"), copy=False)
            result[rows] = self.link(self.scores(points)[:, self.shown])
        return result

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The log odds of rows that are in `space` already, before the link."""
        scores = (
            with_competition(rows @ self.weights + self.intercept, self.competition) + self.offsets
        )
        return scores + self.kernel_residual(rows) if self.kernel_residual else scores

    def column(self, tag: int) -> Self:
        """The model of one tag alone."""
        return replace(self, shown=slice(tag, tag + 1))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "mean": self.space.mean,
            "scale": self.space.scale,
            "spherical": np.array([self.space.spherical]),
            "weights": self.weights,
            "intercept": self.intercept,
            "link": np.array([self.link.scores, self.link.log_odds]),
            "rivalry": np.array([self.competition]),
            "offsets": np.broadcast_to(self.offsets, self.intercept.shape),
        }
        if self.kernel_residual:
            arrays |= {
                f"nearby.{name}": array for name, array in vars(self.kernel_residual).items()
            }
        return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        space = Space(arrays["mean"], arrays["scale"], bool(arrays["spherical"][0]))
        link = Link(*map(tuple, arrays["link"].tolist()))
        competition = float(arrays["rivalry"][0])
        kernel_residual = None
        if "nearby.weights" in arrays:
            kernel_residual = KernelResidual(
                *(arrays[f"nearby.{part.name}"] for part in fields(KernelResidual))
            )
        weights, intercept = arrays["weights"], arrays["intercept"]
        return cls(space, weights, intercept, link, competition, arrays["offsets"], kernel_residual)
