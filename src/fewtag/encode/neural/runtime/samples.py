"""Synthetic pictures for calibration, so that the graph does not depend on a user's images."""

import numpy as np
from PIL import Image, ImageDraw

SIDE = 448
PICTURES = 6


def sample_pictures() -> list[Image.Image]:
    """From a few large shapes to thousands of small ones."""
    return [_dead_leaves(seed, 30 * 3 ** (seed % 5), 5 - seed % 5) for seed in range(PICTURES)]


def _dead_leaves(seed: int, shapes: int, zoom: int) -> Image.Image:
    """Overlapping shapes with sizes from a power law have a photograph's local statistics."""
    # RandomState, unlike Generator, promises the same stream in every NumPy version.
    random = np.random.RandomState(seed)
    picture = Image.new("RGB", (SIDE, SIDE), tuple(random.randint(0, 256, 3)))
    draw = ImageDraw.Draw(picture)
    for radius in 3 * zoom / np.sqrt(np.sort(random.uniform(2e-4, 1, shapes))):
        x, y = random.uniform(0, SIDE, 2)
        colour = np.clip(random.uniform(0, 255) + random.normal(0, 35, 3), 0, 255).astype(int)
        shape = draw.ellipse if random.rand() < 0.6 else draw.rectangle
        shape((x - radius, y - radius * random.rand(), x + radius, y + radius), fill=tuple(colour))
    return picture
