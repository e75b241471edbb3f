"""HDR frames as sRGB. The transfer functions are those of ITU-R BT.2100."""

import numpy as np

PQ, HLG = 16, 18
"""The numbers by which a clip names them."""

_WHITE_NITS = 203
"""Diffuse white, as in ITU-R BT.2408."""
_KNEE = 0.75
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_map(values: np.ndarray, transfer: int) -> np.ndarray:
    """(height, width, 3) 16-bit BT.2020 values to 8-bit sRGB, with the highlights rolled off."""
    signal = values.astype(np.float32) / 65535
    nits = _pq_nits(signal) if transfer == PQ else _hlg_nits(signal)
    light = np.maximum(nits / _WHITE_NITS @ _TO_BT709.T, 0)
    above = np.maximum(light - _KNEE, 0)
    light += (1 - _KNEE) * np.tanh(above / (1 - _KNEE)) - above
    srgb = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * srgb).astype(np.uint8)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    power = signal ** (1 / 78.84375)
    ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
    return 10_000 * ratio ** (1 / 0.1593017578125)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    """On a display of 1,000 nits."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    return 1000 * (scene @ _LUMINANCE)[..., None] ** 0.2 * scene
