"""The MR8 filter bank of Varma and Zisserman: eight rotation-invariant responses a pixel."""

from functools import cache, lru_cache

import numpy as np
import scipy.fft

DIMENSIONS = 8
_RADIUS = 12
_SCALES = (0.7, 1.4, 2.8)  # across an edge or bar; the filters are twice as long as they are wide
_ORIENTATIONS = 6
_ROUND_SCALE = 4.0
_CONTRAST_FLOOR = 2.0  # grey levels; keeps a flat image from being stretched into noise
_WEBER = 0.03


def filter_responses(grey: np.ndarray) -> np.ndarray:
    """(pixels, 8): the strongest edge, then bar, at three scales; a Gaussian; its Laplacian."""
    height, width = grey.shape
    standard = (grey - grey.mean()) / (grey.std() + _CONTRAST_FLOOR)
    padded = np.pad(standard, _RADIUS, mode="reflect")
    shape = tuple(scipy.fft.next_fast_len(length, real=True) for length in padded.shape)
    filtered = scipy.fft.ifft2(
        _paired_spectra(shape) * scipy.fft.fft2(padded, shape), overwrite_x=True
    )
    filtered = filtered[:, 2 * _RADIUS :, 2 * _RADIUS :][:, :height, :width]
    oriented = filtered[:-1].reshape(len(_SCALES), _ORIENTATIONS, height, width)
    edges, bars = np.abs(oriented.real).max(axis=1), np.abs(oriented.imag).max(axis=1)
    responses = np.concatenate([edges, bars, filtered[-1:].real, filtered[-1:].imag])
    responses = responses.reshape(DIMENSIONS, -1)
    length = np.linalg.norm(responses, axis=0) + 1e-9
    return (responses * (np.log1p(length / _WEBER) / length)).T


@lru_cache(maxsize=4)
def _paired_spectra(shape: tuple[int, ...]) -> np.ndarray:
    return scipy.fft.fft2(_paired_filters(), shape)


@cache
def _paired_filters() -> np.ndarray:
    """The 38 filters as the real and imaginary parts of 19, so that one transform serves two."""
    y, x = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1]
    pairs = []
    for scale in _SCALES:
        for angle in np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS:
            across = (x * np.cos(angle) + y * np.sin(angle)) / scale
            along = (y * np.cos(angle) - x * np.sin(angle)) / (2 * scale)
            bell = np.exp(-(across**2 + along**2) / 2)
            pairs.append(_balanced(across * bell) + 1j * _balanced((across**2 - 1) * bell))
    squared = (x**2 + y**2) / _ROUND_SCALE**2
    bell = np.exp(-squared / 2)
    pairs.append(bell / bell.sum() + 1j * _balanced((squared - 2) * bell))
    return np.array(pairs, np.complex64)


def _balanced(kernel: np.ndarray) -> np.ndarray:
    """Zero mean and unit L1 norm."""
    kernel = kernel - kernel.mean()
    return kernel / np.abs(kernel).sum()
