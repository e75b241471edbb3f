"""The five colour descriptors."""

import cv2
import numpy as np

from fewtag.encode.classical.picsom.zones import zone_map, zone_means
from fewtag.encode.classical.planes import Planes, shrunk

_GRID = 20
_ZIGZAG = ((0, 0, 1, 2, 1, 0), (0, 1, 0, 0, 1, 2))  # rows and columns of the lowest frequencies
_HSV_BINS = (16, 4, 4)
_TWO_MEANS_STEPS = 8


def colour_layout(planes: Planes) -> np.ndarray:
    """(12,): the lowest DCT coefficients of a 20 x 20 grid of colours; 6 of Y, 3 of Cr and Cb."""
    grid = cv2.cvtColor(shrunk(planes.rgb, _GRID), cv2.COLOR_RGB2YCrCb)
    luma, red, blue = (cv2.dct(channel)[_ZIGZAG] for channel in cv2.split(grid))
    return np.concatenate([luma, red[:3], blue[:3]])


def dominant_colours(planes: Planes) -> np.ndarray:
    """(2, 3): the L*a*b* centres of two colour clusters, the larger first."""
    colours = shrunk(planes.lab, 32).reshape(-1, 3)
    mean = colours.mean(axis=0)
    centred = colours - mean
    # Starting from a cut across the main axis needs no random numbers.
    in_first = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(_TWO_MEANS_STEPS):
        if in_first.all() or not in_first.any():
            return np.stack([mean, mean])
        first, second = colours[in_first].mean(axis=0), colours[~in_first].mean(axis=0)
        in_first = (colours - (first + second) / 2) @ (first - second) > 0
    return np.stack([first, second] if in_first.mean() >= 0.5 else [second, first])


def _haar_matrix(size: int) -> np.ndarray:
    if size == 1:
        return np.ones((1, 1))
    sums = np.kron(_haar_matrix(size // 2), [1, 1])
    differences = np.kron(np.eye(size // 2), [1, -1])
    return np.vstack([sums, differences]) / np.sqrt(2)


_HAAR = _haar_matrix(int(np.prod(_HSV_BINS))).astype(np.float32)


def scalable_colour(planes: Planes) -> np.ndarray:
    """(256,): the Haar transform of a histogram of 16 hues, 4 saturations and 4 values.

    A fourth root stands for MPEG-7's non-linear quantisation of the bins.
    """
    hsv = cv2.cvtColor(planes.rgb, cv2.COLOR_RGB2HSV)
    ranges = [0, 360.001, 0, 1.001, 0, 1.001]  # upper ends are exclusive
    counts = cv2.calcHist([hsv], [0, 1, 2], None, _HSV_BINS, ranges).ravel()
    return _HAAR @ (counts / counts.sum()) ** 0.25


def average_colour(planes: Planes) -> np.ndarray:
    """(5, 3): each zone's mean L*a*b*."""
    return zone_means(planes.lab)


def colour_moments(planes: Planes) -> np.ndarray:
    """(3, 5, 3): each zone's L*a*b* mean, and the roots of its second and third central moments."""
    means = zone_means(planes.lab)
    deviations = planes.lab - means.take(zone_map(*planes.grey.shape), axis=0)
    squares = deviations * deviations
    return np.stack(
        [means, np.sqrt(zone_means(squares)), np.cbrt(zone_means(squares * deviations))]
    )
