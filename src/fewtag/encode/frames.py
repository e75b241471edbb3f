"""One vector for a clip, from those of its frames."""

import numpy as np

_RIDGE = 0.1


def pool_frames(vectors: np.ndarray) -> np.ndarray:
    """(frames, d) to (d,): a mean in which frames that are alike share one frame's weight.

    This is generalised max pooling (Murray and Perronnin 2014), so a short visit is not drowned by
    the background. Negative weights are dropped, which keeps counts from going below zero.
    """
    if len(vectors) == 1:
        return vectors[0]
    unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
    weights = np.linalg.solve(unit @ unit.T + _RIDGE * np.eye(len(unit)), np.ones(len(unit)))
    return np.average(vectors, 0, np.maximum(weights, 0)).astype(np.float32)
