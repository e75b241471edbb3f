"""Histograms of oriented gradients, densely over a pyramid of scales."""

import cv2
import numpy as np

from fewtag.encode.classical.planes import magnitude, sobel

_CELL = 8
_STEP = 4
_ORIENTATIONS = 9
_SCALE_FACTOR = 2**-0.5  # two scales an octave
_CONTRAST_FLOOR = 500.0  # in summed Sobel units: sensor noise must not be normalised into a shape
_CLIP = 0.4
DIMENSIONS = 4 * _ORIENTATIONS


def pyramid_descriptors(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 36) descriptors of every scale, and how far down each one's centre is, from 0 to 1.

    A descriptor is 2 x 2 histograms, each of 8 x 8 pixels; one is taken every 4 pixels.
    """
    descriptors, depths = [], []
    height, width = map(float, grey.shape)
    while min(height, width) >= 2 * _CELL:
        size = (_STEP * round(width / _STEP), _STEP * round(height / _STEP))
        level = _level_descriptors(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))
        rows, columns, _ = level.shape
        descriptors.append(level.reshape(-1, DIMENSIONS))
        depths.append(np.repeat((np.arange(rows) * _STEP + _CELL) / size[1], columns))
        height, width = height * _SCALE_FACTOR, width * _SCALE_FACTOR
    return _normalised(np.concatenate(descriptors)), np.concatenate(depths)


def _level_descriptors(grey: np.ndarray) -> np.ndarray:
    tiles = _tile_histograms(grey)
    cells = tiles[:-1, :-1] + tiles[:-1, 1:] + tiles[1:, :-1] + tiles[1:, 1:]
    return np.dstack([cells[:-2, :-2], cells[:-2, 2:], cells[2:, :-2], cells[2:, 2:]])


def _tile_histograms(grey: np.ndarray) -> np.ndarray:
    """Per 4 x 4 tile, gradient strength by orientation; a pixel shares its vote between two."""
    across, down = sobel(grey)
    strength = magnitude(across, down)
    position = np.arctan2(down, across) * (_ORIENTATIONS / np.pi)
    below = np.floor(position)
    upper_vote = strength * (position - below)
    height, width = grey.shape
    rows, columns = height // _STEP, width // _STEP
    tile = (np.arange(height) // _STEP * columns)[:, None] + np.arange(width) // _STEP
    lower_bin = below.astype(np.intp)
    bins = tile * _ORIENTATIONS + np.stack([lower_bin, lower_bin + 1]) % _ORIENTATIONS
    votes = np.stack([strength - upper_vote, upper_vote])
    sums = np.bincount(bins.ravel(), votes.ravel(), rows * columns * _ORIENTATIONS)
    return sums.astype(np.float32).reshape(rows, columns, _ORIENTATIONS)


def _normalised(descriptors: np.ndarray) -> np.ndarray:
    """Scaled to about unit length, then clipped, so that no one edge dominates."""
    energy = np.einsum("nd,nd->n", descriptors, descriptors)[:, None]
    return np.minimum(descriptors / np.sqrt(energy + _CONTRAST_FLOOR**2), _CLIP)
