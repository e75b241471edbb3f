"""`fewtag tag` on Corel5k with 450 labels, as a user runs it, against fitting the probe once.

python -m benchmarks.speed.main_job

The first run encodes only if the vectors are not cached: set FEWTAG_CACHE to a new folder.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from timeit import repeat

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.cases import case_of, print_header, print_row, probe
from benchmarks.common import DATA, Dataset
from fewtag import Collection
from fewtag.collection.modelling.fitting import refit_quickly

NEW_ANSWERS = 5
REPEATS = 5


def tag(place: Path) -> tuple[int, float, float]:
    """The images that it encoded, its seconds, and the peak GB of its processes together."""
    corel = DATA / "corel5k"
    inputs = ["--labels", corel / "labels" / "450-0.csv", "--tags", corel / "vocabulary.txt"]
    outputs = ["--state", place, "-o", place / "tags.csv", "--scores", place / "scores.csv"]
    command = [sys.executable, "-m", "fewtag", "tag", corel / "images", *inputs, *outputs, "--json"]
    start, peak = perf_counter(), 0
    with (place / "summary.json").open("w") as summary:
        process = psutil.Popen(command, stdout=summary)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    seconds = perf_counter() - start
    return json.loads((place / "summary.json").read_text())["encoded"], seconds, peak / 1e9


def read_scores(data: Dataset, path: Path) -> np.ndarray:
    # By position, since one of the tags is called "path".
    header, *rows = np.loadtxt(path, str, delimiter=",", quotechar='"', encoding="utf-8").tolist()
    columns = [header.index(name, 1) for name in data.tags]
    by_path = {row[0]: [row[column] for column in columns] for row in rows}
    return np.array([by_path[name] for name in data.paths], float)


def seconds_to_refit(data: Dataset, state: Path) -> float:
    with Collection(data.folder / "images", state) as collection:
        earlier = collection.trained()
        for row in range(NEW_ANSWERS):
            answers = dict(zip(data.tags, data.truth[row].tolist(), strict=True))
            collection.answer(data.paths[row], answers)
        inputs = collection.workspace, collection.table, earlier.summary, earlier.model
        return seconds_of(lambda: refit_quickly(*inputs))


def seconds_of(work: Callable[[], object]) -> float:
    return median(repeat(work, number=1, repeat=REPEATS))


def main() -> None:
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        runs = {"The first run": tag(Path(first))}
        runs["The same again"] = tag(Path(first))
        runs["A new state, with the vectors cached"] = tag(Path(second))
        case = case_of("corel5k")
        scores = read_scores(case.data, Path(first, "scores.csv"))[case.data.is_test]
        refit = seconds_to_refit(case.data, Path(first))
    with threadpool_limits(1):  # The probe is quickest on one thread.
        peer = seconds_of(lambda: probe(case.labels(450)[0], case.test_vectors, 10))
    print_header("What", "Images encoded", "Seconds", "Times the probe", "Peak GB")
    print_row("Fitting the probe once", "", peer, 1, "")
    for what, (encoded, seconds, peak) in runs.items():
        print_row(what, f"{encoded:,}", seconds, seconds / peer, f"{peak:.2f}")
    print_row(f"A refit after {NEW_ANSWERS} more images", "", refit, f"{refit / peer:.2f}", "")
    print(f"\nmAP of its scores on the test images: {case.score(scores, scores > 0.5).map:.1f}")


if __name__ == "__main__":
    main()
