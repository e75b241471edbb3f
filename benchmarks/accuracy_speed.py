"""A whole run and a refit on Corel5k with 450 labels, against fitting the probe once."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from time import perf_counter

from threadpoolctl import threadpool_limits

from benchmarks.accuracy_cases import case_of, print_header, print_row, probe
from benchmarks.common import RESULTS
from fewtag import Collection
from fewtag.collection.fitting import train

NEW_ANSWERS = 5


def speed() -> None:
    case = case_of("corel5k")
    data, labels = case.data, case.labels(450)[0]
    assert case.names  # Their vectors are now cached, like the images'.
    with threadpool_limits(1):  # The probe is quickest on one thread.
        times = {"The probe, at C = 10": _seconds(lambda: probe(labels, data.vectors, 10))}
    with TemporaryDirectory() as scratch:
        state = copytree(RESULTS / "states" / "corel5k-siglip2", Path(scratch) / "state")
        command = [
            *(sys.executable, "-m", "fewtag", "tag", data.folder / "images", "--state", state),
            *("--labels", data.folder / "labels" / "450-0.csv"),
            *("--tags", data.folder / "vocabulary.txt", "-o", "tags.csv", "--scores", "scores.csv"),
        ]
        times["`fewtag tag`, from start to exit"] = _seconds(
            lambda: subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        )
        with Collection(data.folder / "images", state) as collection:
            earlier = collection.trained()
            for row in range(NEW_ANSWERS):
                answers = dict(zip(data.tags, data.truth[row].tolist(), strict=True))
                collection.answer(data.paths[row], answers)
            times[f"A refit after {NEW_ANSWERS} more images"] = _seconds(
                lambda: train(collection.workspace, collection.table, earlier)
            )
    print_header("What", "Seconds", "Times the probe")
    for what, seconds in times.items():
        print_row(what, seconds, f"{seconds / next(iter(times.values())):.2f}")


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start
