"""The five edge and texture descriptors. Shares are given as their square roots."""

import numpy as np
import scipy.fft

from fewtag.encode.classical.picsom.zones import ZONES, zone_map, zone_means
from fewtag.encode.classical.planes import (
    Planes,
    histograms,
    magnitude,
    orientation_bins,
    shrunk,
    sobel,
)

_DIRECTIONS = 4
_FAINT_EDGE, _STRONG_EDGE = 20, 150  # Sobel gives 4 for a step of one grey level
_BANDS = np.array([0, 1, 2, 4, 8, 16, 28, 44, 64])  # cycles an image; layout is in the low ones
_MPEG7_THRESHOLD = 11
_ROOT_2 = np.sqrt(2)
# MPEG-7's filters on a 2 x 2 block: vertical, horizontal, 45 degrees, 135 degrees, undirected.
_MPEG7_FILTERS = np.array(
    [
        [1, -1, 1, -1],
        [1, 1, -1, -1],
        [_ROOT_2, 0, 0, -_ROOT_2],
        [0, _ROOT_2, -_ROOT_2, 0],
        [2, -2, -2, 2],
    ],
    np.float32,
)
_NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


def edge_fourier(planes: Planes) -> np.ndarray:
    """(8, 16): half of the symmetric 16 x 16 log amplitude spectrum of the Sobel edge image.

    Rows run from low to high vertical frequency; horizontal frequency is zero in column 8.
    """
    nyquist = _BANDS[-1]
    strength = shrunk(magnitude(*sobel(planes.grey)), 2 * nyquist)
    amplitude = np.abs(scipy.fft.rfft2(strength, axes=(1, 0), norm="ortho"))[:nyquist]
    amplitude = scipy.fft.fftshift(amplitude, axes=1)
    columns = nyquist + np.concatenate([-_BANDS[:0:-1], _BANDS])
    sums = np.add.reduceat(np.add.reduceat(amplitude, _BANDS[:-1], axis=0), columns[:-1], axis=1)
    return np.log1p(sums / np.outer(np.diff(_BANDS), np.diff(columns)))


def edge_types(planes: Planes) -> np.ndarray:
    """(16, 5): MPEG-7's edge histogram, the share of five kinds of edge in 4 x 4 sub-images."""
    blocks, kinds = 64, len(_MPEG7_FILTERS)
    quarters = shrunk(planes.grey, 2 * blocks).reshape(blocks, 2, blocks, 2).transpose(1, 3, 0, 2)
    strengths = np.abs(_MPEG7_FILTERS @ quarters.reshape(4, -1))
    kind = np.where(strengths.max(axis=0) >= _MPEG7_THRESHOLD, strengths.argmax(axis=0), kinds)
    band = np.arange(blocks) * 4 // blocks
    counts = histograms((4 * band[:, None] + band).ravel(), 16, kind, kinds + 1)
    return np.sqrt(counts[:, :kinds] / counts.sum(axis=1, keepdims=True))


def _directions(grey: np.ndarray, threshold: float) -> np.ndarray:
    """Each pixel's Sobel direction from 0 to 3, or 4 where there is no edge."""
    across, down = sobel(grey)
    is_edge = magnitude(across, down) > threshold
    return np.where(is_edge, orientation_bins(across, down, _DIRECTIONS), _DIRECTIONS)


def edge_directions(planes: Planes) -> np.ndarray:
    """(5, 4): the share of each zone's pixels that lie on a strong edge of each Sobel direction."""
    directions = _directions(planes.grey, _STRONG_EDGE)
    counts = histograms(zone_map(*directions.shape), ZONES, directions, _DIRECTIONS + 1)
    return np.sqrt(counts[:, :_DIRECTIONS] / counts.sum(axis=1, keepdims=True))


def edge_cooccurrence(planes: Planes) -> np.ndarray:
    """(5, 4, 4): per zone, the shares of each two directions among pairs of edge pixels.

    A pair lies two pixels apart, across or down: adjacent Sobel windows mostly overlap.
    """
    states = _DIRECTIONS + 1
    directions = _directions(planes.grey, _FAINT_EDGE)
    pairs = directions[:-2, :-2] * states + np.stack([directions[:-2, 2:], directions[2:, :-2]])
    counts = histograms(zone_map(*directions.shape)[:-2, :-2], ZONES, pairs, states**2)
    counts = counts.reshape(ZONES, states, states)[:, :_DIRECTIONS, :_DIRECTIONS] + 1
    return np.sqrt(counts / counts.sum(axis=(1, 2), keepdims=True))


def brighter_neighbours(planes: Planes) -> np.ndarray:
    """(5, 8): per zone, how often each of a pixel's eight neighbours is brighter than it."""
    height, width = planes.grey.shape
    padded = np.pad(planes.grey, 1, mode="edge")
    brighter = np.empty((len(_NEIGHBOURS), height, width), np.float32)
    for plane, (down, across) in zip(brighter, _NEIGHBOURS, strict=True):
        neighbour = padded[1 + down : 1 + down + height, 1 + across : 1 + across + width]
        np.greater(neighbour, planes.grey, out=plane)
    return np.sqrt(zone_means(brighter.transpose(1, 2, 0)))
