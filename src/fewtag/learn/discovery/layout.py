"""The map: t-SNE (van der Maaten and Hinton 2008) of the landmarks, and the rest among them."""

import numpy as np
from scipy.spatial import KDTree

from fewtag.learn.discovery.points import LANDMARKS, Cloud

_PERPLEXITY = 20
_FEWEST_FOR_TSNE = 5
_ROOM = 0.45
"""Between landmarks, as a share of the distance that they would have on an even grid."""
_SPREADING_ROUNDS = 40


def lay_out(cloud: Cloud, seed: int) -> np.ndarray:
    """(items, 2) places between 0 and 1, at which alike items lie close."""
    random, landmarks = np.random.default_rng(seed), cloud.points[:LANDMARKS]
    gap = _ROOM / len(landmarks) ** 0.5
    places = _in_square(_embedded(landmarks, random))
    places = _spread(places + random.normal(0, gap / 10, places.shape), gap)
    if len(near := cloud.neighbours[LANDMARKS:]):
        # Only a short way from the nearest, or an item between two islands would lie in the sea.
        nearest = places[near[:, 0]]
        pull = ((np.median(places[near], axis=1) - nearest) / 2).clip(-2 * gap, 2 * gap)
        places = np.vstack([places, nearest + pull + random.normal(0, gap / 2, pull.shape)])
    return _in_square(places).astype(np.float32)


def _in_square(places: np.ndarray) -> np.ndarray:
    middle = (places.min(0) + places.max(0)) / 2
    return 0.5 + (places - middle) / max(np.ptp(places, axis=0).max(), 1e-9)


def _spread(places: np.ndarray, gap: float) -> np.ndarray:
    """Push apart places that lie within `gap`. t-SNE puts all the frames of a burst on one spot."""
    for _ in range(_SPREADING_ROUNDS):
        pairs = KDTree(places).query_pairs(gap, output_type="ndarray")
        apart = places[pairs[:, 0]] - places[pairs[:, 1]]
        pushes = apart * (gap / np.linalg.norm(apart, axis=1, keepdims=True).clip(1e-12) - 1) / 2
        moves = np.zeros_like(places)
        np.add.at(moves, pairs, np.stack([pushes, -pushes], axis=1))
        crowding = np.bincount(pairs.ravel(), minlength=len(places)).clip(1)
        places = places + moves / np.sqrt(crowding)[:, None]
    return places


def _embedded(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    # The last two columns are the leading principal axes. The noise parts equal points.
    start = points[:, :-3:-1] + random.normal(0, 1e-3, (len(points), 2))
    if len(points) < _FEWEST_FOR_TSNE:
        return start
    from sklearn.manifold import TSNE  # Slow to load, and only the map needs it.

    perplexity = min(_PERPLEXITY, (len(points) - 1) / 3)
    start = (1e-4 * start / start.std()).astype(np.float32)
    return TSNE(perplexity=perplexity, init=start, max_iter=450, angle=0.8).fit_transform(points)
