"""Folders of JPEGs to time encoding on."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import skimage.data
from PIL import Image

from benchmarks.common import DATA, RESULTS

SIZES = {"small": (384, 256), "24mp": (6000, 4000)}
TILE = 250


def photographs(kind, count):
    """A folder of `count` different JPEGs."""
    folder = RESULTS / f"encoding-{kind}-{count}"
    if folder.is_dir() and len(list(folder.iterdir())) == count:
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "corel":
        files = sorted((DATA / "corel5k" / "images").rglob("*.jpeg"))
        for number, row in enumerate(np.random.default_rng(0).permutation(len(files))[:count]):
            shutil.copy(files[row], folder / f"{number:06}.jpg")
        return folder
    width, height = SIZES[kind]
    wall = mosaic(width + 2 * TILE, height + 2 * TILE)

    def save(number):
        left, top = divmod(number * 7919 % (2 * TILE) ** 2, 2 * TILE)
        part = wall.crop((left, top, left + width, top + height))
        part.save(folder / f"{number:06}.jpg", quality=92)

    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        list(pool.map(save, range(count)))
    return folder


def mosaic(width, height):
    """Pieces of real photographs at their own resolution, so that files are of a camera's size."""
    random = np.random.default_rng(0)
    sources = [getattr(skimage.data, name)() for name in ("astronaut", "cat", "coffee", "rocket")]
    wall = Image.new("RGB", (width, height))
    for x in range(0, width, TILE):
        for y in range(0, height, TILE):
            source = sources[random.integers(len(sources))]
            top, left = random.integers(np.array(source.shape[:2]) - TILE)
            wall.paste(Image.fromarray(source[top : top + TILE, left : left + TILE]), (x, y))
    return wall
