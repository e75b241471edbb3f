"""Time and memory of a whole run from cached vectors, at growing sizes.

Times are CPU seconds on one thread. The million takes 18 GB of disk and a million inodes.
"""

import argparse
import csv
import os
import resource
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.cases import print_header, print_row
from benchmarks.speed.perturbed import BLOCK
from benchmarks.speed.scale_folders import HOME, TAGS, build, keep_originals, originals, precisions
from benchmarks.speed.scale_peer import PEER_TAGS, spread_labels
from fewtag import Collection
from fewtag.formats.write.outputs import write_table
from fewtag.pipeline import fitting
from fewtag.pipeline.run import tag_folder as tagging
from fewtag.pipeline.run.stages import Pipeline
from fewtag.project.options import Request

SCORED_ROWS = 100_000
VARIANTS = {"default": {}, "no layers": {"layers": False}, "whole": {"detail": "whole"}}
STEPS = {
    "Rescan": (Pipeline, "scan"),
    "Import labels": (tagging, "take_labels"),
    "Load vectors": (Pipeline, "encode"),
    "Summary": (fitting, "load_summary"),
    "Tuned fit": (Pipeline, "fit"),
    "Score and write tags.csv": (tagging, "write_outputs"),
}


class Run(NamedTuple):
    seconds: dict[str, float]
    gigabytes: float
    files_read: int
    precisions: np.ndarray


def walk_with_stat(folder: Path) -> None:
    for entry in os.scandir(folder):
        walk_with_stat(entry.path) if entry.is_dir() else entry.stat()


def held_out_precisions(collection: Collection, origins: np.ndarray) -> np.ndarray:
    """On the vectors that were made from test images. Paths sort as their rows do."""
    real, table = originals(), collection.pipeline.table
    is_test = real["test"][origins] & (np.arange(len(origins)) < SCORED_ROWS)
    scores = collection.pipeline.predictions().probabilities(table.line_rows[is_test])
    return precisions(origins[is_test], scores[:, [*map(collection.tags.index, real["tags"])]])


def run(size: int, variant: str) -> Run:
    home, seconds, opened = HOME / str(size), {}, []
    images = home / "images"

    def watch(event: str, arguments: tuple) -> None:
        if event == "open" and str(arguments[0]).startswith(str(images)):
            opened.append(arguments[0])

    @contextmanager
    def timed(step: str):
        start = time.process_time()
        yield
        seconds[step] = time.process_time() - start

    shutil.rmtree(home / "state", ignore_errors=True)
    shutil.copytree(home / "encoded", home / "state")
    walk_with_stat(images)
    sys.addaudithook(watch)
    tags = home / "tags.txt"
    tags.write_text("\n".join(originals()["tags"]), encoding="utf-8")
    request = Request(
        output=home / "state" / "tags.csv", labels=(str(home / "labels.csv"),), tags=tags
    )
    with (
        Collection(images, home / "state", **VARIANTS[variant]) as collection,
        ExitStack() as steps,
    ):
        for step, (owner, name) in STEPS.items():
            steps.enter_context(patch.object(owner, name, timed(step)(getattr(owner, name))))
        with timed("Whole run"):
            outcome = tagging.tag_folder(collection.pipeline, request)
        steps.close()
        seconds["Tuned fit"] -= seconds["Summary"]
        files_read = len(opened) + outcome.encoded + len(outcome.skipped)
        found = held_out_precisions(collection, np.load(home / "origins.npy"))

        with Collection(images, home / "state") as again, timed("tag again, nothing changed"):
            tagging.tag_folder(again.pipeline, request)
        with request.output.open(encoding="utf-8", newline="") as file:
            rows = ((path, None, cells) for path, *cells in csv.reader(file))
            with timed("Copy tags.csv, row by row"):
                write_table(home / "copy.csv", next(rows)[2], rows, regions=False)
        with timed("Suggest 50"):
            suggested = collection.suggest(50)
        previous = collection.pipeline.trained()
        collection.answer(suggested[0].path, {collection.tags[0]: False})
        with timed("Refit, same weights"):
            fitting.refit_quickly(
                collection.workspace, collection.pipeline.table, previous.summary, previous.model
            )
    with timed("Bare walk with stat"):
        walk_with_stat(images)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Run(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), files_read, found)


def seconds_to_load(size: int) -> float:
    home = HOME / str(size)
    with Collection(home / "images", home / "state", remember=False) as collection:
        collection.scan()
        start = time.process_time()
        collection.encode()
        return time.process_time() - start


def loading_again(size: int) -> float:
    """A first load may find a small cache's file in memory, and a large one's on the disk."""
    return float(np.median([in_new_process(seconds_to_load, size) for _ in range(3)]))


def in_new_process(function, *arguments):
    """So that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def print_runs(runs: dict[tuple[str, int], Run]) -> None:
    print_header("Images", *(f"{size:,} {variant}" for variant, size in runs))
    results = list(runs.values())
    for step in results[0].seconds:
        print_row(step, *(f"{result.seconds[step]:.2f}" for result in results))
    print_row("Peak memory, GB", *(f"{result.gigabytes:.2f}" for result in results))
    print_row("Image files read", *(result.files_read for result in results))
    print_row("mAP", *(result.precisions.mean() for result in results))


def print_peer(size: int, ours: Run) -> None:
    peer, whole = in_new_process(spread_labels, size), ours.seconds["Whole run"]
    fits = TAGS * peer.tag_seconds
    print_header(f"{size:,} images", "Seconds", "Times fewtag", "mAP of every tenth tag")
    print_row("fewtag, whole run", whole, 1.0, ours.precisions[PEER_TAGS].mean())
    for name, searches in ("one fit a tag", TAGS), ("sharing one graph", 1):
        total = searches * peer.search_seconds + fits
        print_row(f"LabelSpreading, {name}", total, total / whole, peer.map)
    print(f"\nRecall of the graph that its mAP is from: {peer.recall:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--peer-size", type=int, default=100_000, help="0 for no LabelSpreading")
    parser.add_argument("--variants", nargs="+", default=list(VARIANTS), choices=VARIANTS)
    arguments = parser.parse_args()
    if any(size % BLOCK for size in arguments.sizes):
        parser.error(f"sizes are multiples of {BLOCK}")
    if not (HOME / "real.npz").exists():
        in_new_process(keep_originals)
    os.environ.update(
        FEWTAG_CACHE=str(HOME / "cache"), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
    )
    for size in arguments.sizes:
        if not (HOME / str(size) / "origins.npy").exists():
            in_new_process(build, size)
    runs: dict[tuple[str, int], Run] = {}
    for size, variant in product(arguments.sizes, arguments.variants):
        runs[variant, size] = in_new_process(run, size, variant)
        runs[variant, size].seconds["Load vectors again"] = loading_again(size)
        print(variant, size, runs[variant, size][:2], file=sys.stderr)
    print_runs(runs)
    if ("whole", arguments.peer_size) in runs:
        print_peer(arguments.peer_size, runs["whole", arguments.peer_size])


if __name__ == "__main__":
    main()
