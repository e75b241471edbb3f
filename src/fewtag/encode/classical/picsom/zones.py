"""The five zones over which five of the descriptors are taken."""

from functools import lru_cache

import numpy as np

ZONES = 5
TOP, LEFT, CENTRE, RIGHT, BOTTOM = range(ZONES)


@lru_cache(maxsize=8)
def zone_map(height: int, width: int) -> np.ndarray:
    """Each pixel's zone: a central ellipse with a fifth of the area, the rest cut diagonally."""
    y = ((np.arange(height) + 0.5) / height - 0.5)[:, None]
    x = (np.arange(width) + 0.5) / width - 0.5
    outer = np.where(abs(y) > abs(x), np.where(y < 0, TOP, BOTTOM), np.where(x < 0, LEFT, RIGHT))
    return np.where(np.pi * (x * x + y * y) < 1 / ZONES, CENTRE, outer)


@lru_cache(maxsize=8)
def _averaging(height: int, width: int) -> np.ndarray:
    members = zone_map(height, width).ravel() == np.arange(ZONES)[:, None]
    return (members / members.sum(axis=1, keepdims=True)).astype(np.float32)


def zone_means(values: np.ndarray) -> np.ndarray:
    """(height, width, channels) to the (5, channels) means of the zones."""
    height, width, channels = values.shape
    return _averaging(height, width) @ values.reshape(-1, channels)
