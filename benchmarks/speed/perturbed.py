"""Collections of any size, made from real vectors."""

import numpy as np

from fewtag.learn.graphs.neighbours import exact_neighbours
from fewtag.learn.space import unit_rows

BLOCK = 10_000
STEPS = 4


class Perturbed:
    """Each made vector is a real one, moved about as far as a real image's nearest neighbour lies.

    The move is a sum of steps between other real neighbours, so it has the shape of real variation.
    """

    def __init__(self, real: np.ndarray) -> None:
        self._real = unit_rows(real)
        nearest = exact_neighbours(self._real, 1)[0][:, 0]
        self._steps = (self._real[nearest] - self._real) / np.float32(np.sqrt(STEPS))

    def block(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """`BLOCK` vectors and the rows that they came from; the same for the same number."""
        origins, *steps = np.random.default_rng(number).integers(
            len(self._real), size=(1 + STEPS, BLOCK)
        )
        return unit_rows(self._real[origins] + sum(self._steps[rows] for rows in steps)), origins

    def first(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        vectors, origins = zip(*map(self.block, range(-(-n // BLOCK))), strict=True)
        return np.concatenate(vectors)[:n], np.concatenate(origins)[:n]
