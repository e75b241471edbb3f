"""Copies and bursts: images that are not independent of each other.

Encoders differ in scale, so distances are judged against the rows themselves. A copy is near on
the scale of the whole set, and also far nearer than the row's other neighbours. The second test
keeps apart the images of a fixed camera or a uniform class, which are all about equally near.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fewtag.learn.graphs.neighbours import nearest_neighbours

SAME_PICTURE = 0.02
COPY = 0.4
BURST = 0.8
"""All three are distances, as shares of the typical distance between two rows."""
COPY_CONTRAST = 0.5
"""A copy's distance, as a share of the distance to the edge of the row's neighbourhood."""
NEIGHBOURHOOD = 32
"""In rows, and at most a quarter of them all. A set of inexact copies is smaller than that."""
BURST_COSINE = 0.9
"""Frames this alike need no typical distance, which a set of one burst does not have."""

BURST_GAP_SECONDS = 5
BURST_SPAN_SECONDS = 60
MOST_FRAMES_A_SECOND = 30
"""A time that more images share than this comes from a scanner or an unset clock."""
LARGEST_BURST = 60


def group_near_copies(vectors: np.ndarray, taken_at: np.ndarray) -> np.ndarray:
    """Numbers from 0, in order of first appearance, that are equal within a burst or set of copies.

    `taken_at` holds seconds, or NaN where the time is unknown.
    """
    if len(vectors) < 2:
        return np.arange(len(vectors))
    points = comparable(vectors)
    spread = typical_distance(points)
    times = credible_times(taken_at)
    groups = _Groups(times)

    indices, distances = nearest_neighbours(points, min(max(len(points) // 4, 4), NEIGHBOURHOOD))
    radii = np.clip(COPY_CONTRAST * distances[:, -1], SAME_PICTURE * spread, COPY * spread)
    rows, places = np.nonzero(distances <= np.minimum(radii[:, None], radii[indices]))
    order = np.argsort(distances[rows, places], kind="stable")
    for row, place in zip(rows[order], places[order], strict=True):
        a, b = groups.leader(row), groups.leader(indices[row, place])
        same = distances[row, place] <= SAME_PICTURE * spread
        # Comparing the leaders, not the pair, keeps a slow drift from chaining.
        if same or (groups.could_be_one_shot(a, b) and _distance(points, a, b) <= radii[row]):
            groups.join(a, b)

    reach = max(BURST * spread, np.sqrt(2 - 2 * BURST_COSINE))
    for earlier, later in _successive_frames(points, times, reach):
        a, b = groups.leader(earlier), groups.leader(later)
        if groups.could_be_one_shot(a, b):
            groups.join(a, b)
    return np.unique([groups.leader(row) for row in range(len(points))], return_inverse=True)[1]


def join_groups(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Groups, numbered from 0, in which rows that have the same key are together too."""
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    shape = (groups.max() + 1,) * 2
    links = sparse.coo_array((np.ones(len(groups)), (groups, groups[first][which])), shape)
    return connected_components(links, directed=False)[1][groups]


def comparable(vectors: np.ndarray) -> np.ndarray:
    """Float32 rows of unit length, in which no column outweighs the others by its units."""
    points = vectors.astype(np.float32)
    deviations = points.std(axis=0)
    if deviations.any():
        points /= np.maximum(deviations / (2 * np.median(deviations[deviations > 0])), 1)
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    return points


def typical_distance(points: np.ndarray) -> float:
    """The root mean square distance between two rows; never so small that rounding matters."""
    return max(float(np.sqrt(2 * points.var(axis=0).sum())), 0.1)


def _distance(points: np.ndarray, a: int, b: int) -> float:
    return float(np.linalg.norm(points[a] - points[b]))


def credible_times(taken_at: np.ndarray) -> np.ndarray:
    """The times, with NaN for those that too many images share."""
    _, which, counts = np.unique(taken_at, return_inverse=True, return_counts=True)
    return np.where(counts[which] > MOST_FRAMES_A_SECOND, np.nan, taken_at)


def _successive_frames(
    points: np.ndarray, times: np.ndarray, reach: float
) -> Iterator[tuple[int, int]]:
    """Each row with the most alike of those taken just before it: cameras can fire together."""
    timed = np.flatnonzero(~np.isnan(times))
    timed = timed[np.argsort(times[timed], kind="stable")]
    starts = np.searchsorted(times[timed], times[timed] - BURST_GAP_SECONDS)
    for place in np.flatnonzero(starts < np.arange(len(timed))):
        before = timed[starts[place] : place]
        distances = np.linalg.norm(points[before] - points[timed[place]], axis=1)
        if distances.min() <= reach:
            yield before[distances.argmin()], timed[place]


class _Groups:
    """Union-find over rows. A set's leader is its first row, and holds its size and time span."""

    def __init__(self, times: np.ndarray) -> None:
        self._parents = list(range(len(times)))
        self._sizes = [1] * len(times)
        self._first = np.where(np.isnan(times), np.inf, times)
        self._last = np.where(np.isnan(times), -np.inf, times)

    def leader(self, row: int) -> int:
        while self._parents[row] != row:
            self._parents[row] = self._parents[self._parents[row]]
            row = self._parents[row]
        return row

    def could_be_one_shot(self, a: int, b: int) -> bool:
        span = max(self._last[a], self._last[b]) - min(self._first[a], self._first[b])
        return span <= BURST_SPAN_SECONDS and self._sizes[a] + self._sizes[b] <= LARGEST_BURST

    def join(self, a: int, b: int) -> None:
        if a == b:
            return
        a, b = min(a, b), max(a, b)
        self._parents[b] = a
        self._sizes[a] += self._sizes[b]
        self._first[a] = min(self._first[a], self._first[b])
        self._last[a] = max(self._last[a], self._last[b])
