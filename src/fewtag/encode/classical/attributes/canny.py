"""The orientations of Canny edges."""

import cv2
import numpy as np

from fewtag.encode.classical.planes import orientation_bins, sobel

_ORIENTATIONS = 8
EDGE_BINS = _ORIENTATIONS + 1
_WEAK, _STRONG = 25, 60  # hysteresis thresholds on the Sobel gradient of the smoothed image


def edge_bins(grey: np.ndarray) -> np.ndarray:
    """For each pixel, its edge's unsigned orientation from 0 to 7, or 8 if it lies on no edge."""
    across, down = sobel(cv2.GaussianBlur(grey, (0, 0), 1.0))
    edges = cv2.Canny(
        across.astype(np.int16), down.astype(np.int16), _WEAK, _STRONG, L2gradient=True
    )
    return np.where(edges > 0, orientation_bins(across, down, _ORIENTATIONS), _ORIENTATIONS)
