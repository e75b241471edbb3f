"""Classes that lie on manifolds, in the manner of the benchmarks of Chapelle et al. (2006).

Each set has 1,500 rows of raw pixels, to be compared by Euclidean distance, and their classes.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage
from sklearn.datasets import load_digits

ROWS, SIDE = 1500, 16
Rows = tuple[np.ndarray, np.ndarray]


def digits(rng: np.random.Generator) -> Rows:
    """scikit-learn's handwritten digits, in ten classes."""
    X, y = load_digits(return_X_y=True)
    kept = rng.permutation(len(y))[:ROWS]
    return X[kept], y[kept]


def some_digits(rng: np.random.Generator) -> Rows:
    """Two of the digits against the other eight, enlarged and disguised."""
    X, y = digits(rng)
    large = ndimage.zoom(X.reshape(-1, 8, 8) / 8, (1, 2, 2), order=1)
    return _disguised(large, 0.3, rng), np.isin(y, rng.permutation(10)[:2]).astype(int)


def strokes(rng: np.random.Generator) -> Rows:
    """A stroke with five degrees of freedom. Its class is the side to which it leans."""
    across, down, tilt, width, length = rng.uniform(-1, 1, (5, ROWS, 1, 1))
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    x, y, angle = x - 0.25 * across, y - 0.25 * down, np.pi / 2 * tilt * 0.8
    along, off = y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)
    images = np.exp(-((off / (0.2 + 0.05 * width)) ** 2) - (along / (0.6 + 0.1 * length)) ** 6)
    return _disguised(images, 0.05, rng), (tilt.ravel() > 0).astype(int)


def views(rng: np.random.Generator, likeness: float) -> Rows:
    """24 objects on a turntable, from 72 angles, in six classes of four unrelated objects.

    An object is a patterned body. `likeness`, from 0 to 1, is how much the objects share.
    """
    common = rng.normal(size=(3, SIDE, 360))
    images = [_turned(common, likeness, rng) for _ in range(24)]
    kept = rng.permutation(24 * 72)[:ROWS]
    return _disguised(255 * np.vstack(images)[kept], 2, rng), kept // 72 % 6


def _turned(common: np.ndarray, likeness: float, rng: np.random.Generator) -> np.ndarray:
    """(72, SIDE, SIDE) views of a body with elliptical sections and a pattern wrapped round it."""
    noise = likeness**0.5 * common + (1 - likeness) ** 0.5 * rng.normal(size=common.shape)
    pattern, outline, _ = ndimage.gaussian_filter(noise, (0, 1.5, 14), mode="wrap")
    pattern = rng.uniform(0.45, 0.65) + rng.uniform(0.05, 0.2) * pattern / pattern.std()
    radius = (0.75 + 0.12 * outline[:, :1] / outline.std()).clip(0.2, 1)
    radius[: rng.integers(1, 4)] = radius[-rng.integers(1, 4) :] = 1e-3
    depth, x = rng.choice([1, 0.7, 0.4, 0.25]), np.linspace(-1, 1, 4 * SIDE)
    images = []
    for angle in np.radians(np.arange(0, 360, 5)):
        across = x / (radius * np.hypot(np.cos(angle), depth * np.sin(angle)))
        facing = np.arctan2(depth * np.sin(angle), np.cos(angle)) + np.arcsin(across.clip(-1, 1))
        seen = np.take_along_axis(pattern, np.degrees(facing).astype(int) % 360, 1)
        images.append((seen * (abs(across) < 1)).reshape(SIDE, SIDE, -1).mean(2))
    return np.array(images)


def _disguised(images: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Each pixel gets its own offset, scale and sign, and some noise."""
    X = images.reshape(len(images), -1)
    scales = rng.uniform(0.5, 1, X.shape[1]) * rng.choice([-1, 1], X.shape[1])
    return (X + rng.normal(size=X.shape[1])) * scales + rng.normal(0, noise, X.shape)


SETS: dict[str, Callable[[np.random.Generator], Rows]] = {
    "Digits": digits,
    "Two digits against eight": some_digits,
    "Strokes": strokes,
    "Views of unlike objects": partial(views, likeness=0.3),
    "Views of like objects": partial(views, likeness=0.9),
}
