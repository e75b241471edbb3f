"""How soon `tag --watch` tags one new photo among 100,000, against a whole run from the cache.

python -m benchmarks.speed.watching [SIZE]
"""

import csv
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import psutil
from PIL import Image

from benchmarks.speed.scale_folders import path_of
from fewtag import Collection
from fewtag.project.options import Request
from fewtag.store.catalogue import Identity
from fewtag.watch.follower import Update, follow_folder

TAGS, LABELS, ARRIVALS = 10, 500, 3


def picture(number: int) -> Image.Image:
    """Blotches round a colour that depends on the picture's tag."""
    colour = np.random.default_rng(number % TAGS).integers(40, 216, 3)
    blotches = np.random.default_rng(number).normal(colour, 30, (6, 8, 3)).clip(0, 255)
    return Image.fromarray(blotches.astype(np.uint8)).resize((384, 256))


def build(collection: Collection, size: int, labels: Path) -> None:
    """Placeholder files, whose vectors are mixtures of those of two pictures with one tag."""
    workspace, rng = collection.workspace, np.random.default_rng(0)
    real = workspace.encoder.encode([picture(number) for number in range(20 * TAGS)])
    for row in range(size):
        file = collection.folder / path_of(row)
        if row % 1000 == 0:
            file.parent.mkdir()
        with file.open("wb", buffering=0) as placeholder:
            placeholder.truncate(1000 + row)
    collection.scan()
    for start in range(0, size, 1000):
        rows = np.arange(start, min(start + 1000, size))
        first, second = (real[rng.integers(0, 20, len(rows)) * TAGS + rows % TAGS] for _ in "ab")
        vectors = first + rng.random((len(rows), 1)) * (second - first)
        digests = [hashlib.sha256(b"%d" % row).digest()[:16] for row in rows]
        blocks = ({"vector": vector.astype("<f2").tobytes()} for vector in vectors)
        workspace.cache.put(dict(zip(digests, blocks, strict=True)))
        with workspace.database.transaction():
            for row, digest in zip(rows.tolist(), digests, strict=True):
                workspace.catalogue.identify(path_of(row), Identity(digest, digest, 384, 256))
    with labels.open("w", newline="") as file:
        rows_labelled = ((path_of(row), f"tag {row % TAGS}") for row in range(LABELS))
        csv.writer(file).writerows([("path", "tags"), *rows_labelled])


def cpu_seconds() -> float:
    """Of this process and its workers, ended or not."""
    workers = psutil.Process().children()
    return sum(os.times()[:4]) + sum(sum(worker.cpu_times()[:2]) for worker in workers)


def timed(name: str, updates: Iterator[Update]) -> tuple[float, Update]:
    cpu, clock = cpu_seconds(), perf_counter()
    update = next(updates)
    cpu, clock = cpu_seconds() - cpu, perf_counter() - clock
    print(f"{name}: {cpu:.2f} CPU seconds, {clock:.2f} on the clock", flush=True)
    return cpu, update


def main(size: int) -> None:
    with TemporaryDirectory() as name:
        place = Path(name)
        os.environ["FEWTAG_CACHE"] = str(place / "cache")
        (place / "images").mkdir()
        with Collection(place / "images", encoder="picsom") as collection:
            build(collection, size, place / "labels.csv")
            request = Request(output=place / "tags.csv", labels=[str(place / "labels.csv")])
            updates = follow_folder(collection.pipeline, request)
            timed("First run, which also relates the images", updates)
            (collection.folder / path_of(size - 1)).unlink()
            whole, update = timed("Whole run", updates)
            assert update.outcome
            for number in range(1000, 1000 + ARRIVALS):
                picture(number).save(collection.folder / f"0000/new {number}.jpg")
                cpu, update = timed("New photo", updates)
                assert [item.path for item in update.tagged] == [f"0000/new {number}.jpg"]
                print(f"  {cpu / whole:.3f} of the whole run")
            updates.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
