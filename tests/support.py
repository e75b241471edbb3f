"""Small made-up collections, and ways to run fewtag on them."""

import csv
import io
import subprocess
import sys
from functools import cache

import numpy as np
from PIL import Image

COLOURS = {"red": (200, 40, 40), "green": (40, 180, 60), "blue": (40, 60, 200)}


def true_tags(number):
    return [list(COLOURS)[number % 3], *(["striped"] if number % 2 else [])]


def picture(number, size=(96, 64)):
    """A picture of its own for each number, which shows `true_tags(number)`."""
    rng = np.random.default_rng(number)
    blotches = rng.normal(COLOURS[true_tags(number)[0]], 35, (6, 8, 3)).clip(0, 255)
    image = Image.fromarray(blotches.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)
    pixels = np.array(image)
    if number % 2:
        pixels[np.arange(size[1]) % 8 < 3] //= 3
    return Image.fromarray(pixels)


def name_of(number):
    return f"{number:03}.png"


@cache
def _png(number):
    picture(number).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def make_photos(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        (folder / name_of(number)).write_bytes(_png(number))
    return folder


def write_csv(path, rows, header=("path", "tags")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_labels(path, numbers):
    return write_csv(path, [(name_of(n), ";".join(true_tags(n))) for n in numbers])


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_given(path):
    return {row["path"]: set(filter(None, row["tags"].split(";"))) for row in read_csv(path)}


def command(*arguments):
    return [sys.executable, "-m", "fewtag", *map(str, arguments)]


def run_process(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)
