"""Telling whether one picture was cut from another, however it was turned, resized or toned."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from fewtag.images.turns import turns_of

SIDE = 192
"""Pictures need be no larger than this."""
_LEAST_SCALE = 0.3
_WORTH_A_CLOSER_LOOK, _LEAST_CORRELATION = 0.5, 0.75
_SMALL_SCALE = 0.5
"""A smaller part has so little detail, and so many places to fit, that it must match better."""
_IF_TURNED = 0.1
"""Added to the least correlation of a turned part, which has seven more ways to fit."""
_NOISE = 0.05
"""Added to the energy of each pixel, so that blank areas match nothing."""


class _Match(NamedTuple):
    correlation: float
    scale: float
    """At 1, the part only just fits in the whole."""
    turn: int
    """Which of the `turns_of` the whole it is in."""
    template: np.ndarray
    window: np.ndarray


def is_crop_of(part: Image.Image, whole: Image.Image) -> bool:
    """By normalised cross-correlation: over all scales in small, then over a few in detail."""
    part, whole = part.convert("L"), whole.convert("L")
    scales = np.geomspace(_LEAST_SCALE, 1, 20)
    coarse = _matches(part, whole, 48, {range(4): scales, range(4, 8): scales})[:3]
    coarse = [match for match in coarse if match.correlation >= _WORTH_A_CLOSER_LOOK]
    closer = {}
    for turn in {match.turn for match in coarse}:
        nearby = np.outer([m.scale for m in coarse if m.turn == turn], np.linspace(0.96, 1.04, 7))
        closer[range(turn, turn + 1)] = np.unique(np.minimum(nearby, 1))
    return bool(closer) and any(map(_is_close, _matches(part, whole, 128, closer)))


def _is_close(match: _Match) -> bool:
    # A horizon or a fence fits anywhere along its length, so straight lines do not count.
    a, b = (x - x.mean(0) - x.mean(1, keepdims=True) + x.mean() for x in match[-2:])
    least = _LEAST_CORRELATION + max(_SMALL_SCALE - match.scale, 0, _IF_TURNED * (match.turn > 0))
    return bool((a * b).sum() >= least * np.sqrt(_energy(a) * _energy(b)))


def _matches(
    part: Image.Image, whole: Image.Image, side: int, scales: Mapping[range, np.ndarray]
) -> list[_Match]:
    """The best match at each scale, the best first. Each range of turns has one shape."""
    size = [max(round(length * side / max(whole.size)), 1) for length in whole.size]
    blur, matches = side / 32, []
    turned = turns_of(_detail(whole, size, blur))
    for turns, its_scales in scales.items():
        images = np.array([turned[turn] for turn in turns], np.float32)
        shape, spectra = images.shape[1:], fft.rfft2(images)
        fit = min(shape[1] / part.width, shape[0] / part.height)
        sums = np.pad(images.astype(float) ** 2, ((0, 0), (1, 0), (1, 0))).cumsum(1).cumsum(2)
        for scale in its_scales.tolist():
            template = _detail(part, [max(round(x * fit * scale), 1) for x in part.size], blur)
            # Near its edge, the part's blur lacks the surroundings that the whole has.
            margin = round(blur)
            template = template[margin:-margin, margin:-margin]
            height, width = template.shape
            if min(height, width) < 2 * margin:
                continue
            products = fft.irfft2(spectra * fft.rfft2(np.float32(template), shape).conj(), shape)
            rows = sums[:, height:] - sums[:, :-height]
            energies = rows[..., width:] - rows[..., :-width] + _NOISE * template.size
            norms = np.sqrt(energies * _energy(template))
            correlations = products[:, : norms.shape[1], : norms.shape[2]] / norms
            at, top, left = np.unravel_index(correlations.argmax(), correlations.shape)
            window = images[at, top : top + height, left : left + width]
            matches.append(_Match(float(correlations.max()), scale, turns[at], template, window))
    return sorted(matches, key=lambda match: -match.correlation)


def _energy(detail: np.ndarray) -> float:
    return float((detail**2).sum()) + _NOISE * detail.size


def _detail(image: Image.Image, size: list[int], blur: float) -> np.ndarray:
    """Without the broad tones, in which any two landscapes agree."""
    small = np.asarray(image.resize((size[0], size[1]), Image.Resampling.BILINEAR), float)
    return ndimage.gaussian_filter(small, blur / 4) - ndimage.gaussian_filter(small, blur)
