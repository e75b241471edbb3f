"""Clusters: Ward's tree of the landmarks gives the centres, and k-means settles every item."""

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy

from fewtag.learn.discovery.points import LANDMARKS, Cloud
from fewtag.learn.graphs.neighbours import nearest_among

_MOST_CLUSTERS = 60
_PRICE = 0.06
_ROUNDS = 20


def find_clusters(cloud: Cloud, count: int | None = None) -> list[np.ndarray]:
    """Each cluster's rows, the most typical first, and the largest cluster first.

    There are fewer than `count` only if too few points differ.
    """
    points = cloud.smoothed()
    landmarks = points[:LANDMARKS]
    if count and count >= len(landmarks):
        centres = points[:count]
    elif len(landmarks) < 3:
        centres = points[:1]
    else:
        tree = hierarchy.ward(landmarks)
        count = count or _sensible_count(tree, cloud.points)
        centres = _means(landmarks, _cut(tree, count))
    labels = _k_means(points, centres)
    typical = np.vecdot(cloud.points, _means(cloud.points, labels)[labels])
    clusters = np.split(np.lexsort((-typical, labels)), np.bincount(labels).cumsum()[:-1])
    return sorted(clusters, key=len, reverse=True)


def split(points: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Some rows as two clusters, or as one if their points are all equal."""
    if len(rows := np.unique(rows)) < 2:
        return [rows]
    return [rows[part] for part in find_clusters(Cloud.of(points[rows]), 2)]


def _sensible_count(tree: np.ndarray, points: np.ndarray) -> int:
    """The count with the best silhouette (Rousseeuw 1987), less a price for being unusual.

    Kinds that lie clearly apart thus give their own number. Otherwise silhouettes hardly differ,
    and the count stays near one that a person can look through.
    """
    usual, points = min(1.5 * len(points) ** (1 / 3), _MOST_CLUSTERS), points[:LANDMARKS]
    most = max(2, min(max(round(2 * usual), 20), len(points) // 4, _MOST_CLUSTERS))
    finest = _cut(tree, most)
    members = _members(finest)
    distances = np.sqrt((2 - 2 * points @ points.T).clip(0))
    np.fill_diagonal(distances, 0)
    # Every coarser cluster is a union of the finest ones, so the distances are summed only once.
    sums, firsts = members @ distances, np.unique(finest, return_index=True)[1]

    def worth(count: int) -> float:
        labels = _cut(tree, count)
        silhouette = _silhouette(_members(labels[firsts]) @ sums, labels)
        return silhouette - _PRICE * abs(np.log(count / usual))

    return max(range(2, most + 1), key=worth)


def _silhouette(sums: np.ndarray, labels: np.ndarray) -> float:
    """From (clusters, points) sums of the distances to each cluster's members."""
    sizes, own = np.bincount(labels), (labels, np.arange(len(labels)))
    if len(sizes) == 1:
        return 0.0
    inside, means = sums[own] / np.maximum(sizes[labels] - 1, 1), sums / sizes[:, None]
    means[own] = np.inf
    outside = means.min(0)
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-6)
    return float(np.mean(widths * (sizes[labels] > 1)))


def _k_means(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Lloyd's rounds. Unlike scikit-learn's, they give the same result on any number of threads."""
    labels = np.empty(0, int)
    for _ in range(_ROUNDS):
        nearest = nearest_among(points, centres, 1)[0][:, 0]
        used, nearest = np.unique(nearest, return_inverse=True)
        if np.array_equal(nearest, labels) or (len(labels) and len(used) < len(centres)):
            break
        labels, centres = nearest, _means(points, nearest)
    return labels


def _cut(tree: np.ndarray, count: int) -> np.ndarray:
    return hierarchy.fcluster(tree, count, "maxclust") - 1


def _members(labels: np.ndarray) -> sparse.csr_array:
    """(clusters, points), with a 1 for each member."""
    return sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))


def _means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return _members(labels) @ points / np.bincount(labels)[:, None].astype(np.float32)
