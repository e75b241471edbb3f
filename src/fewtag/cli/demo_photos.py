"""A small collection cut from freely licensed photographs that ship inside dependencies."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from random import Random

from PIL import Image, ImageEnhance, ImageOps

from fewtag.core.errors import InputError
from fewtag.pipeline.evaluating import Evaluation
from fewtag.pipeline.run.outcome import Outcome

VIEWS = 8
LABELLED_VIEWS = 2
_MARK = ".fewtag-demo"
_SIDE = 384

# Model-labelled, from looking at the photographs.
_PHOTOGRAPHS = {
    ("skimage", "data/astronaut.png"): ["person", "spaceflight"],
    ("skimage", "data/camera.png"): ["person", "outdoors"],
    ("skimage", "data/chelsea.png"): ["cat"],
    ("skimage", "data/coffee.png"): ["coffee"],
    ("skimage", "data/rocket.jpg"): ["spaceflight", "outdoors"],
    ("skimage", "data/hubble_deep_field.jpg"): ["night sky"],
    ("skimage", "data/coins.png"): ["coins"],
    ("skimage", "data/brick.png"): ["texture"],
    ("skimage", "data/gravel.png"): ["texture"],
    ("skimage", "data/grass.png"): ["texture", "plant"],
    ("sklearn", "datasets/images/china.jpg"): ["building", "outdoors"],
    ("sklearn", "datasets/images/flower.jpg"): ["plant"],
}


def make_demo(folder: Path) -> None:
    """Write `photos/`, a few labels in `labels.csv`, and every photo's tags in `truth.csv`."""
    if folder.exists() and not (folder / _MARK).exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files: name a new folder for the demo")
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    random = Random(0)
    views = list(_views(random))
    random.shuffle(views)
    labels, truth = [("path", "tags")], [("path", "tags")]
    for number, (image, tags, labelled) in enumerate(views, 1):
        path = folder / "photos" / f"{number:03}.jpg"
        if not path.exists():
            image.save(path, quality=90)
        truth.append((path.name, ";".join(tags)))
        labels += truth[-1:] if labelled else []
    for name, rows in (("labels.csv", labels), ("truth.csv", truth)):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)


def with_measured_quality(outcome: Outcome, evaluation: Evaluation) -> Outcome:
    """The score against `truth.csv`, since so few photographs give no estimate by validation."""
    basis = (
        f"Measured against truth.csv on the {evaluation.items} pictures without labels. They are "
        f"views of the same {len(_PHOTOGRAPHS)} photographs as the labelled ones, so expect less "
        "of new photographs."
    )
    measured = evaluation.intervals["micro_f1"]
    quality = replace(outcome.quality, micro_f1=measured, basis=basis, random_needed=0)
    return replace(outcome, quality=quality)


def _views(random: Random) -> Iterator[tuple[Image.Image, list[str], bool]]:
    """Crops of each photograph that differ in framing, direction and light."""
    for (package, name), tags in _PHOTOGRAPHS.items():
        with (files(package) / name).open("rb") as file:
            photograph = Image.open(file).convert("RGB")
        for view in range(VIEWS):
            width, height = (round(side * random.uniform(0.55, 0.95)) for side in photograph.size)
            left = random.randint(0, photograph.width - width)
            top = random.randint(0, (photograph.height - height) // 2)
            image = photograph.crop((left, top, left + width, top + height))
            image.thumbnail((_SIDE, _SIDE))
            image = ImageEnhance.Brightness(image).enhance(random.uniform(0.75, 1.2))
            yield ImageOps.mirror(image) if view % 2 else image, tags, view < LABELLED_VIEWS
