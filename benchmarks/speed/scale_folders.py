"""Folders of any size, as a first run of fewtag would have left them.

Each has real placeholder files and a real catalogue. Their vectors, perturbed ones of a real
collection, lie in a cache of their own, with their originals' other blocks. The collection is
Corel5k, or the one that SCALE_FROM names. All is kept under results/scale.
"""

import csv
import hashlib
import os
import shutil
from functools import cache

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.common import RESULTS, load
from benchmarks.speed.perturbed import BLOCK, Perturbed
from fewtag import Collection, Tag
from fewtag.core.features import VECTOR
from fewtag.core.files import cache_folder
from fewtag.learn.names import describe_names

SOURCE = os.environ.get("SCALE_FROM", "corel5k")
HOME = RESULTS / "scale" / SOURCE
TAGS, LABELS = 100, 2000
FOLDER_SIZE = 1000


def keep_originals() -> None:
    """Also start the new cache with the compiled encoder and the names, which do not grow."""
    data = load(SOURCE, detail="patches")
    commonest = np.argsort(-data.truth[~data.is_test].sum(axis=0), kind="stable")[:TAGS]
    tags, truth = np.array(data.tags)[commonest], data.truth[:, commonest]
    describe_names([Tag(tag) for tag in tags], data.embed)
    for part in ("encoders", "vectors"):
        shutil.copytree(cache_folder() / part, HOME / "cache" / part, dirs_exist_ok=True)
    keys = [list(key) for _, key in data.features.blocks["patches"].identities]
    real = {"vectors": data.vectors, "keys": np.uint8(keys), "test": data.is_test}
    np.savez(HOME / "real.npz", tags=tags, truth=truth, **real)


@cache
def originals() -> dict[str, np.ndarray]:
    return dict(np.load(HOME / "real.npz"))


def path_of(row: int) -> str:
    return f"{row // FOLDER_SIZE:04}/{row:07}.jpg"


def labelled_rows(origins: np.ndarray) -> np.ndarray:
    """The same at every size: the first vector of each of some training originals."""
    firsts = np.sort(np.unique(origins, return_index=True)[1])
    return firsts[~originals()["test"][origins[firsts]]][:LABELS]


def precisions(origins: np.ndarray, scores: np.ndarray, tags: slice = slice(None)) -> np.ndarray:
    """Each tag's average precision, for the scores of rows made from these originals."""
    pairs = zip(originals()["truth"][origins].T[tags], scores.T, strict=True)
    return np.array([100 * average_precision_score(*pair) for pair in pairs])


def build(size: int) -> None:
    home, real = HOME / str(size), originals()
    for start in range(0, size, FOLDER_SIZE):
        if not (home / "images" / path_of(start + FOLDER_SIZE - 1)).exists():
            (home / "images" / path_of(start)).parent.mkdir(parents=True, exist_ok=True)
            for row in range(start, start + FOLDER_SIZE):
                with (home / f"images/{path_of(row)}").open("wb", buffering=0) as placeholder:
                    placeholder.truncate(1000 + row)
    source, origins = Perturbed(real["vectors"]), []
    with Collection(home / "images", home / "encoded") as collection:
        collection.scan()
        workspace = collection.workspace
        packed = workspace.cache.packed(list(map(bytes, real["keys"])))
        for start in range(0, size, BLOCK):
            vectors, block_origins = source.block(start // BLOCK)
            origins += block_origins.tolist()
            rows = range(start, start + BLOCK)
            digests = [hashlib.sha256(b"%d" % row).digest()[:16] for row in rows]
            made = zip(block_origins, vectors.astype("<f2"), strict=True)
            items = [packed[origin] | {VECTOR: vector.tobytes()} for origin, vector in made]
            workspace.cache.put(dict(zip(digests, items, strict=True)))
            # What `Catalogue.identify` does for new files, for a block at a time.
            with workspace.database.transaction() as sql:
                sql.executemany(
                    """UPDATE files SET digest = :d, pixels = :d, width = 384, height = 256
                       WHERE path = :p""",
                    ({"d": d, "p": path_of(row)} for row, d in zip(rows, digests, strict=True)),
                )
        with workspace.database.transaction() as sql:
            sql.execute("INSERT INTO pixels SELECT pixels, photo FROM files ORDER BY pixels")
        collection.scan()  # It reads the capture times, as a first run would have.
    with (home / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "tags"])
        for row in labelled_rows(np.array(origins)):
            tags = real["tags"][real["truth"][origins[row]]]
            writer.writerow([path_of(row), ";".join(tags) or "(none)"])
    np.save(home / "origins.npy", origins)
