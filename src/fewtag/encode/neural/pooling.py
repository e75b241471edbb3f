"""From a vision transformer's tokens to a few patch vectors."""

from math import isqrt

import numpy as np

from fewtag.core.patches import Patches

PATCHES = 48


def pool_tokens(tokens: np.ndarray) -> Patches:
    """Merge (cells, d) tokens that look alike, by Ward's clustering.

    A wall or a sky becomes a few patches and a small thing keeps its own, where fixed windows
    would average it with its background.
    """
    # Slow to load, and a run that encodes nothing does not need them.
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial.distance import squareform

    units = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
    distances = np.sqrt(np.maximum(2 - 2 * squareform(units @ units.T, checks=False), 0))
    cells = fcluster(ward(distances), PATCHES, "maxclust") - 1
    # A blank picture has fewer distinct tokens than patches, so some patches are repeated.
    sums = (np.arange(PATCHES)[:, None] % (cells.max() + 1) == cells).astype(np.float32) @ units
    vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return Patches.pack(vectors, cells.reshape(isqrt(len(cells)), -1))
