"""Intensity windows: which sample values are shown as black and as white."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fewtag.images.choices import Window

_CLIPPED = 0.2
"""The percentage of a picture that may lie beyond each end of its range."""
_MEASURED_PIXELS = 256**2
_LEAST_CORRELATION = 0.2
_SPOT_SAMPLES = 3
_USUAL_PICTURES = 0.85
_REACH = 2
"""A picture widens the window if it lies within this many widths of the usual pictures' range."""
_LEAST_CONTRAST = 1 / 3
"""The share of the window that is kept for the usual scene."""
_FULL_16_BITS = 65536
_FULL_SCALES = {1: 1 / 4, 256: 1 / 2, 1024: 1 / 2, 4096: 1 / 2, 16384: 1 / 2, _FULL_16_BITS: 1 / 4}
"""The whites that photographs and sensors have, and how much of each the values must span."""
_FAINT, _FAINT_PHOTOGRAPH = 1 / 25, 1 / 15
"""Shares of a window. The second takes in a 12-bit picture among 16-bit ones."""


EIGHT_BITS = Window(0, 256)


class BandRange(NamedTuple):
    """The values of one band of one picture, less its outliers."""

    low: float
    median: float
    high: float
    has_structure: bool
    """Whether neighbouring pixels are alike, as they are not in noise."""


def neighbours(band: np.ndarray, no_data: float | None, bands: int = 1) -> np.ndarray:
    """(3, n): a grid of pixels, each with the next two on its diagonal, less those with no data."""
    height, width = band.shape
    wanted = _MEASURED_PIXELS * 4 // max(bands, 4)  # Many bands share one budget.
    step, reach = max(math.isqrt(band.size // wanted), 1), 2 * (min(band.shape) > 8)
    shifted = [
        band[shift : height - reach + shift : step, shift : width - reach + shift : step].ravel()
        for shift in (0, reach // 2, reach)
    ]
    values = np.stack(shifted)
    return values[:, ~is_missing(values, no_data).any(0)]


def is_missing(values: np.ndarray, no_data: float | None) -> np.ndarray:
    missing = ~np.isfinite(values)
    return missing if no_data is None else missing | (values == no_data)


def band_range(triples: np.ndarray) -> BandRange | None:
    """From `neighbours`. The median of each three ignores hot pixels, rows and columns."""
    if not triples.size:
        return None
    first, second, third = triples.astype(float)
    values = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    is_data = ~_is_filler(values)
    low, median, high = np.percentile(
        values[is_data], [_CLIPPED, 50, 100 - _CLIPPED], method="nearest"
    ).tolist()
    triples = triples[:, is_data].astype(float)
    if not _has_structure(triples, low, high) and triples.shape[1] > _SPOT_SAMPLES:
        # Spots on a plain ground may cover less than is clipped. Unlike hot pixels, they are wide.
        darkest = np.partition(triples.max(0), _SPOT_SAMPLES)[_SPOT_SAMPLES]
        brightest = -np.partition(-triples.min(0), _SPOT_SAMPLES)[_SPOT_SAMPLES]
        if max(brightest - high, low - darkest) > high - low:
            return BandRange(min(low, float(darkest)), median, max(high, float(brightest)), True)
    if low == high:  # Nearly all is background, so what stands out is the picture.
        low, high = float(triples[0].min()), float(triples[0].max())
    return BandRange(low, median, high, _has_structure(triples, low, high))


def _has_structure(triples: np.ndarray, low: float, high: float) -> bool:
    here, there = triples[::2].clip(low, high)
    return bool(np.var(here - there) < 2 * (1 - _LEAST_CORRELATION) * np.var(here))


def _is_filler(values: np.ndarray) -> np.ndarray:
    """A lowest or highest value that lies far from all others, such as an undeclared -9999."""
    filler = np.zeros(len(values), bool)
    for extreme in (values.min(), values.max()):
        rest = values[(values != extreme) & ~filler]
        if len(rest) and 0 < 3 * np.ptp(rest) < np.abs(rest - extreme).min():
            filler |= values == extreme
    return filler


def common_windows(
    pictures: Sequence[Sequence[BandRange | None]], *, is_colour: bool
) -> tuple[Window, ...]:
    """A window for each band, from the ranges of one or more pictures.

    Values that fill much of a customary scale get the whole of it, so that a photograph is not
    stretched. The bands of a colour picture share a window unless their ranges are far apart.
    """
    bands = [_covering([x for x in band if x]) for band in zip(*pictures, strict=True)]
    colours, others = bands[:3], bands[3:]
    joint = Window(min(x.low for x in colours), max(x.high for x in colours))
    if is_colour or len(bands) == 1:
        full = _full_scale(joint, is_colour)
        is_photograph = full and full.high in (1, _FULL_16_BITS)
        if is_photograph or all(2 * x.width >= joint.width for x in colours):
            return (full or _rounded(joint),) * len(colours) + tuple(map(_rounded, others))
    return tuple(map(_rounded, bands))


def _covering(ranges: Sequence[BandRange]) -> Window:
    if not ranges:
        return Window(0, 0)
    lows, highs = np.array([(x.low, x.high) for x in ranges]).T
    # Where most pictures are empty, the few that show something are no outliers.
    shows = np.array([x.has_structure for x in ranges])
    groups: list[Any] = [slice(None), shows] if shows.sum() > 1 else [slice(None)]
    low = min(np.quantile(lows[x], 1 - _USUAL_PICTURES, method="higher") for x in groups)
    high = max(np.quantile(highs[x], _USUAL_PICTURES, method="lower") for x in groups)
    reach = _REACH * (high - low) if high > low and len(ranges) > 2 else np.inf
    is_near = (lows >= low - reach) & (highs <= high + reach)
    low, high = lows[is_near].min(initial=low), highs[is_near].max(initial=high)
    return Window(float(low), float(min(high, _highest_white(ranges, low))))


def _highest_white(ranges: Sequence[BandRange], black: float) -> float:
    """Where most pictures are scenes that fill their frame, clouds in some must not darken all."""
    scenes = [x for x in ranges if x.has_structure and 10 * (x.median - x.low) > x.high - x.low]
    if 2 * len(scenes) <= len(ranges):
        return math.inf
    usual = np.quantile([x.high for x in scenes], 0.5, method="higher")
    # A picture that is bright all over keeps room above its median.
    bright = np.quantile([2 * x.median - x.low for x in ranges], _USUAL_PICTURES, method="higher")
    return float(max(black + (usual - black) / _LEAST_CONTRAST, bright))


def _full_scale(used: Window, is_colour: bool) -> Window | None:
    white = next((white for white in _FULL_SCALES if used.high <= white), None)
    if white is None or used.low < 0:
        return None
    # A colour photograph of fog has little contrast, and a microscope's grey camera even less.
    least = _FULL_SCALES[white] / (2 if is_colour and white == _FULL_16_BITS else 1)
    is_flat = not used.width and white == _FULL_16_BITS
    return Window(0, white) if is_flat or used.width >= least * white else None


def _rounded(window: Window) -> Window:
    """Outwards, to round numbers: they are easy to read, and similar samples give the same."""
    width = window.width or abs(window.high) or 1
    digits = -math.floor(math.log10(width / 10))
    low, high = math.floor(window.low * 10.0**digits), math.ceil(window.high * 10.0**digits)
    high += 0 if window.width else 100
    return Window(round(low * 10.0**-digits, digits), round(high * 10.0**-digits, digits))


def misses(
    windows: Sequence[Window], ranges: Sequence[BandRange | None], *, is_set: bool, is_stated: bool
) -> bool:
    """Whether these windows would hide a picture, in all its bands.

    A band is hidden if most of it lies far outside, or if its structure shrinks to a few grey
    levels. Faint noise is left faint, since an empty well should look empty. A window that a person
    has set, or that the file states, may leave most outside. The first may also leave it faint.
    """
    verdicts = []
    for window, band in zip(windows, ranges, strict=True):
        if band is None or band.low == band.high:
            continue
        shown = min(band.high, window.high) - max(band.low, window.low)
        faint = _FAINT_PHOTOGRAPH if window == (0, _FULL_16_BITS) else _FAINT
        is_faint = shown <= 0 if is_set else shown < faint * window.width
        is_far = not window.low - window.width <= band.median <= window.high + window.width
        is_excerpt = (is_set or is_stated) and shown > 0
        if (is_far and not is_excerpt) or (is_faint and band.has_structure):
            verdicts.append(True)
        elif not is_faint:
            verdicts.append(False)
    return bool(verdicts) and all(verdicts)
