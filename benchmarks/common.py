"""The labelled collections that the benchmarks share, encoded through fewtag itself."""

import csv
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewtag import Collection
from fewtag.core.features import Features

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("FEWTAG_DATA", ROOT.parent / "shared" / "data"))
RESULTS = ROOT / "benchmarks" / "results"
SPECIALIST = dict.fromkeys(("plankton", "tiles", "leaves", "trap900"), (45, 200))
"""The collections of pictures that are all of one kind, and their numbers of labels."""
SINGLE_LABEL = {"plankton"}


@dataclass(frozen=True)
class Dataset:
    """A collection's rows, in the order of its truth file."""

    folder: Path
    paths: list[str]
    features: Features
    tags: list[str]
    truth: np.ndarray
    is_test: np.ndarray
    embed: Callable[[Sequence[str]], np.ndarray]
    sizes: np.ndarray

    @property
    def vectors(self) -> np.ndarray:
        return self.features.vectors

    def draws(self, n_labels: int | str) -> list[np.ndarray]:
        """The rows of each published draw of that many labels, or of "all"."""
        row_of = {path: row for row, path in enumerate(self.paths)}
        files = sorted((self.folder / "labels").glob(f"{n_labels}-*.csv"))
        return [np.array([row_of[row["path"]] for row in read_rows(file)]) for file in files]


def load(
    name: str,
    encoder: str = "siglip2",
    truth: str = "truth.csv",
    detail: str = "whole",
    dtype: str = "auto",
    only_draws_of: int | None = None,
) -> Dataset:
    """The first call for a collection encodes it; later ones read fewtag's cache.

    With `only_draws_of` so many labels, the other training images are left out.
    """
    folder = DATA / name
    if not folder.is_dir():
        raise SystemExit(f"{folder} is not there: set FEWTAG_DATA to the labelled collections")
    RESULTS.mkdir(exist_ok=True)
    state, rows = RESULTS / "states" / f"{name}-{encoder}", read_rows(folder / truth)
    options = {"encoder": encoder, "detail": detail, "dtype": dtype}
    if only_draws_of:
        draws = (folder / "labels").glob(f"{only_draws_of}-*.csv")
        drawn = {row["path"] for file in draws for row in read_rows(file)}
        rows = [row for row in rows if row["split"] == "test" or row["path"] in drawn]
        paths = [str(folder / "images" / row["path"]) for row in rows]
        collection = Collection.from_files(paths, f"{state}-{only_draws_of}", **options)
    else:
        paths = [row["path"] for row in rows]
        collection = Collection(folder / "images", state, **options)
    table = collection.pipeline.table
    row_of = dict(zip(table.line_paths, table.line_rows, strict=True))
    places = [row_of[path] for path in paths]
    collection.close()
    sets = [set(filter(None, row["tags"].split(";"))) for row in rows]
    tags = sorted(set().union(*sets))
    return Dataset(
        folder=folder,
        paths=[row["path"] for row in rows],
        features=table.features.take(places),
        tags=tags,
        truth=np.array([[tag in its_tags for tag in tags] for its_tags in sets]),
        is_test=np.array([row["split"] == "test" for row in rows]),
        embed=collection.workspace.embed,
        sizes=np.array([(table.files[at].width, table.files[at].height) for at in places]),
    )


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
