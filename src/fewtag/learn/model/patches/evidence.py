"""Where in an item a tag's patch score comes from."""

import math

import numpy as np

from fewtag.learn.scorer import Peak

_SMOOTHING = 0.7
"""In cells. A lone cell that scores well is often a stray, far from the thing itself."""
_LEVEL = 0.7


def peak_of(views: np.ndarray, scores: np.ndarray) -> Peak:
    """The area of the evidence in an item's views, from their (views, patches) scores for a tag.

    The area bounds the connected cells around the peak of the smoothed scores that reach most of
    its height.
    """
    from scipy import ndimage  # Slow to load, and most runs locate nothing.

    heat = scores[np.arange(len(views))[:, None, None], views["cells"]]
    heat = ndimage.gaussian_filter(heat, _SMOOTHING, mode="nearest", axes=(1, 2))
    view, *cell = np.unravel_index(heat.argmax(), heat.shape)
    floor = max(heat[view].min(), 0) if heat.max() > 0 else heat[view].min()
    regions, _ = ndimage.label(heat[view] >= heat.max() - (1 - _LEVEL) * (heat.max() - floor))
    rows, columns = ndimage.find_objects(regions)[regions[tuple(cell)] - 1]
    start, end = views["area"][view].reshape(2, 2)
    corners = np.array([[columns.start, rows.start], [columns.stop, rows.stop]]) / heat.shape[1]
    left, top, right, bottom = (start + corners * (end - start)).ravel().tolist()
    time = round(float(views["time"][view]), 3)
    return (left, top, right, bottom), None if math.isnan(time) else time
