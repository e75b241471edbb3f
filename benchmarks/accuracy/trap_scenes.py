"""Synthetic camera-trap frames: the animals of traps21, at known sizes on its backgrounds."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from benchmarks.common import DATA
from fewtag import Box

SOURCE = DATA / "traps21"
FRAME = (1280, 720)
SIZES = (0.05, 0.1, 0.25)
"""The animal's longer side, as a share of the frame's width."""
EMPTY_FRAMES = 3

# The collection's own boxes are placeholders, which miss the animals. These are model-labelled:
# left, top, right and bottom as shares, for the photos in which an animal is plain to see.
ANIMALS = {
    "2480.jpg": (0.73, 0.41, 0.94, 0.75),
    "2573.jpg": (0.74, 0.48, 0.87, 0.78),
    "596.jpg": (0.35, 0.62, 0.71, 0.81),
    "422.jpg": (0.25, 0.62, 0.39, 0.82),
    "9455.jpg": (0.21, 0.35, 0.32, 0.49),
    "8786.jpg": (0.31, 0.56, 0.41, 0.76),
    "8831.jpg": (0.34, 0.46, 0.58, 0.71),
    "7951.jpg": (0.23, 0.45, 0.40, 0.66),
    "49.jpg": (0.34, 0.66, 0.58, 0.97),
    "2968.jpg": (0.55, 0.66, 0.80, 0.92),
    "2999.jpg": (0.62, 0.44, 0.98, 0.75),
    "3084.jpg": (0.42, 0.75, 0.58, 0.94),
    "4383.jpg": (0.08, 0.41, 0.40, 0.69),
    "4451.jpg": (0.79, 0.61, 1.00, 0.80),
}
SPECIES = {
    "American Black Bear": ("8831.jpg", "9455.jpg"),
    "American Crow": ("7951.jpg", "49.jpg"),
    "Eastern Fox Squirrel": ("596.jpg", "422.jpg"),
    "Striped Skunk": ("2999.jpg", "3084.jpg"),
    "Virginia Opossum": ("2480.jpg", "2573.jpg"),
}
SITES = {
    "2480.jpg": (0, 0.1, 0.7, 0.9),
    "596.jpg": (0, 0.05, 1, 0.6),
    "8831.jpg": (0.6, 0.1, 1, 0.6),
    "2999.jpg": (0, 0.05, 0.6, 0.85),
    "7951.jpg": (0.42, 0.2, 1, 0.85),
    "4451.jpg": (0, 0.2, 0.75, 0.9),
    "422.jpg": (0.42, 0.2, 1, 0.8),
    "8786.jpg": (0.43, 0.2, 1, 0.8),
    "49.jpg": (0, 0.05, 1, 0.62),
    "4383.jpg": (0.43, 0.2, 1, 0.9),
    "2595.jpg": (0.14, 0.1, 1, 0.9),
    "2573.jpg": (0, 0.1, 0.72, 0.9),
    "9455.jpg": (0.52, 0.3, 1, 0.9),
    "3084.jpg": (0, 0.05, 1, 0.72),
    "4330.jpg": (0, 0.08, 1, 0.75),
}
"""Parts of photos that show no animal. The first five are the known sites."""


class Scene(NamedTuple):
    path: str
    part: str
    """Either "train", or the kind of site that it tests: "known" or "new"."""
    site: int
    species: str = ""
    size: float = 0
    box: Box | None = None


def box_in(name):
    """In pixels."""
    with Image.open(SOURCE / "images" / name) as image:
        return Box(*np.rint(np.multiply(ANIMALS[name], image.size * 2)).astype(int).tolist())


def compose(folder, seed=0):
    """One animal of each species trains, at the known sites. Another tests, there and elsewhere."""
    rng, scenes, count = np.random.default_rng(seed), [], len(SPECIES)
    sites = [_cut(name, area) for name, area in SITES.items()]
    folder.mkdir(parents=True, exist_ok=True)

    def add(part, site, species="", photo="", size=0):
        image = _varied(sites[site], rng)
        box = _paste(image, _cut(photo, ANIMALS[photo]), size, rng) if species else None
        scenes.append(Scene(f"{len(scenes):03}.png", part, site, species, size, box))
        image.save(folder / scenes[-1].path, compress_level=1)

    for number, (species, (trained, tested)) in enumerate(SPECIES.items()):
        add("train", number)
        for turn, size in enumerate(SIZES * 2):
            add("train", (number + turn) % count, species, trained, size)
        for size in SIZES:
            add("known", (number + 2) % count, species, tested, size)
            add("new", count + number, species, tested, size)
    for site in [*range(len(sites))] * EMPTY_FRAMES:
        add("known" if site < count else "new", site)
    return scenes


def _cut(name, area):
    image = Image.open(SOURCE / "images" / name).convert("RGB")
    return image.crop(tuple(np.multiply(area, image.size * 2)))


def _varied(background, rng):
    """As if the light and the camera had shifted a little."""
    x, y = rng.uniform(0, 0.03, 2) * background.size
    window = (x, y, x + 0.97 * background.width, y + 0.97 * background.height)
    return ImageEnhance.Brightness(background.resize(FRAME, box=window)).enhance(
        rng.uniform(0.85, 1.15)
    )


def _paste(image, animal, size, rng):
    scale = size * FRAME[0] / max(animal.size)
    animal = animal.resize([round(side * scale) for side in animal.size])
    edge, mask = min(animal.size) / 20, Image.new("L", animal.size)
    inside = (edge, edge, animal.width - edge, animal.height - edge)
    ImageDraw.Draw(mask).rounded_rectangle(inside, 4 * edge, fill=255)
    x, y = (
        int(rng.integers(0, room - side)) for room, side in zip(FRAME, animal.size, strict=True)
    )
    image.paste(animal, (x, y), mask.filter(ImageFilter.GaussianBlur(edge / 2)))
    return Box(x, y, x + animal.width, y + animal.height)
