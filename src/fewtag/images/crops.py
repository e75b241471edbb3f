"""Telling whether one picture was cut from another, whatever was done to its size and tones."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft, ndimage

SIDE = 192
"""Pictures need be no larger than this."""
_LEAST_SCALE = 0.3
_WORTH_A_CLOSER_LOOK, _LEAST_CORRELATION = 0.5, 0.75
_SMALL_SCALE = 0.5
"""A smaller part has so little detail, and so many places to fit, that it must match better."""
_NOISE = 0.05
"""Added to the energy of each pixel, so that blank areas match nothing."""


class _Match(NamedTuple):
    correlation: float
    scale: float
    """At 1, the part only just fits in the whole."""
    template: np.ndarray
    window: np.ndarray


def is_crop_of(part: Image.Image, whole: Image.Image) -> bool:
    """By normalised cross-correlation: over all scales in small, then over a few in detail."""
    part, whole = part.convert("L"), whole.convert("L")
    coarse = _matches(part, whole, 48, np.geomspace(_LEAST_SCALE, 1, 20))[:2]
    scales = [m.scale for m in coarse if m.correlation >= _WORTH_A_CLOSER_LOOK]
    nearby = np.unique(np.minimum(np.outer(scales, np.linspace(0.96, 1.04, 7)), 1))
    return bool(scales) and any(map(_is_close, _matches(part, whole, 128, nearby)))


def _is_close(match: _Match) -> bool:
    # A horizon or a fence fits anywhere along its length, so straight lines do not count.
    a, b = (x - x.mean(0) - x.mean(1, keepdims=True) + x.mean() for x in match[2:])
    least = _LEAST_CORRELATION + max(_SMALL_SCALE - match.scale, 0)
    return bool((a * b).sum() >= least * np.sqrt(_energy(a) * _energy(b)))


def _matches(part: Image.Image, whole: Image.Image, side: int, scales: np.ndarray) -> list[_Match]:
    """The best position at each scale, the best first."""
    size = [max(round(length * side / max(whole.size)), 1) for length in whole.size]
    fit, blur = min(size[0] / part.width, size[1] / part.height), side / 32
    image, matches = _detail(whole, size, blur), []
    spectrum = fft.rfft2(image)
    sums = np.pad(image**2, ((1, 0), (1, 0))).cumsum(0).cumsum(1)
    for scale in scales.tolist():
        template = _detail(part, [max(round(x * fit * scale), 1) for x in part.size], blur)
        # Near its edge, the part's blur lacks the surroundings that the whole has.
        margin = round(blur)
        template = template[margin:-margin, margin:-margin]
        height, width = template.shape
        if min(height, width) < 2 * margin:
            continue
        products = fft.irfft2(spectrum * fft.rfft2(template, image.shape).conj(), image.shape)
        rows = sums[height:] - sums[:-height]
        norms = np.sqrt(
            (rows[:, width:] - rows[:, :-width] + _NOISE * template.size) * _energy(template)
        )
        correlations = products[: len(norms), : norms.shape[1]] / norms
        top, left = np.unravel_index(correlations.argmax(), correlations.shape)
        window = image[top : top + height, left : left + width]
        matches.append(_Match(float(correlations[top, left]), scale, template, window))
    return sorted(matches, key=lambda match: -match.correlation)


def _energy(detail: np.ndarray) -> float:
    return float((detail**2).sum()) + _NOISE * detail.size


def _detail(image: Image.Image, size: list[int], blur: float) -> np.ndarray:
    """Without the broad tones, in which any two landscapes agree."""
    small = np.asarray(image.resize((size[0], size[1]), Image.Resampling.BILINEAR), float)
    return ndimage.gaussian_filter(small, blur / 4) - ndimage.gaussian_filter(small, blur)
