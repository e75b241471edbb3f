"""What the classical descriptors start from: one image at a working size, in several spaces."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from PIL import Image

_MAX_ELONGATION = 4  # a panorama or a sliver of a box is squeezed, so that its cost is bounded


@dataclass(frozen=True)
class Planes:
    """Float32 pixels of one image."""

    rgb: np.ndarray
    """(height, width, 3), from 0 to 1."""
    lab: np.ndarray
    """(height, width, 3) CIE L*a*b*, with L* from 0 to 100."""
    grey: np.ndarray
    """(height, width) luma, from 0 to 255."""

    @classmethod
    def of(cls, image: Image.Image, side: int) -> Self:
        """Enlarge or reduce an RGB image until its shorter side is `side`."""
        cv2.setNumThreads(1)  # the cores are already shared out, one to a process
        width, height = (
            min(round(length * side / min(image.size)), _MAX_ELONGATION * side)
            for length in image.size
        )
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
        rgb = pixels.astype(np.float32) / 255
        # Whole grey levels, so that equally bright neighbours compare as equal.
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
        return cls(rgb, cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), grey)


def shrunk(plane: np.ndarray, side: int) -> np.ndarray:
    """The means of a plane over a grid of `side` by `side` cells."""
    return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA)


def sobel(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rightward and downward gradients."""
    return cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)


def magnitude(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """The gradient's length. OpenCV's own rounds differently from one call to the next."""
    return np.sqrt(across * across + down * down)


def orientation_bins(across: np.ndarray, down: np.ndarray, bins: int) -> np.ndarray:
    """The nearest of `bins` unsigned gradient directions; 0 is that of a vertical edge."""
    return np.rint(np.arctan2(down, across) * (bins / np.pi)).astype(np.intp) % bins


def histograms(cells: np.ndarray, n_cells: int, values: np.ndarray, n_values: int) -> np.ndarray:
    """(n_cells, n_values): how often each value occurs in each cell. The arrays broadcast."""
    counts = np.bincount((cells * n_values + values).ravel(), minlength=n_cells * n_values)
    return counts.reshape(n_cells, n_values)
