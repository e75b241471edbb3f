"""`fewtag tag` on Corel5k with 450 labels, as a user runs it.

It is compared with fitting the probe once, with a process that only rescans and writes the table,
and with `--release`, a checkout of an earlier version. Times are CPU seconds, from start to exit.
The first run encodes only if the vectors are not cached: set FEWTAG_CACHE to a new folder.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import NamedTuple

import psutil
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.cases import case_of, print_header, print_row, probe
from benchmarks.common import DATA, Dataset
from fewtag import Collection
from fewtag.collection.modelling.fitting import refit_quickly

COREL = DATA / "corel5k"
NEW_ANSWERS = 5
RESCAN_AND_WRITE = """
import csv, sys
from pathlib import Path
import fewtag
from fewtag.formats.write.outputs import write_table
images, state = map(Path, sys.argv[1:])
fewtag.Collection(images, state).scan()
_, *rows = csv.reader((state / "tags.csv").open(encoding="utf-8"))
write_table(state / "copy.csv", ["tags"], ((x[0], None, x[1:]) for x in rows), regions=False)
"""


class Process(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak of it and its children together."""
    encoded: int = 0


def run(arguments: list[object], out: Path, checkout: Path | None = None) -> Process:
    environment = os.environ | ({"PYTHONPATH": str(checkout / "src")} if checkout else {})
    command, peak = [sys.executable, *map(str, arguments)], 0
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with out.open("w") as output:
        process = psutil.Popen(command, stdout=output, stderr=subprocess.PIPE, env=environment)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(process.stderr.read().decode())
    return Process(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak / 1e9)


def tag(state: Path, draw: int, checkout: Path | None) -> Process:
    """Each draw of labels replaces the last one."""
    labels, summary = state / "labels.csv", state / "summary.json"
    wanted = (COREL / "labels" / f"450-{draw}.csv").read_bytes()
    if labels.exists() and labels.read_bytes() != wanted:
        run(["-m", "fewtag", "labels", COREL / "images", "--state", state, "--forget", labels],
            summary, checkout)  # fmt: skip
    labels.write_bytes(wanted)
    inputs = ["--labels", labels, "--tags", COREL / "vocabulary.txt"]
    outputs = ["--state", state, "-o", state / "tags.csv", "--json"]
    done = run(["-m", "fewtag", "tag", COREL / "images", *inputs, *outputs], summary, checkout)
    return done._replace(encoded=json.loads(summary.read_text())["encoded"])


def runs_of(state: Path, checkout: Path | None = None) -> dict[str, Process]:
    return {
        "A new state, which reads every file": tag(state, 1, checkout),
        "Other labels": tag(state, 0, checkout),
        "Nothing changed": tag(state, 0, checkout),
    }


def seconds_to_refit(data: Dataset, state: Path, repeats: int) -> float:
    with Collection(data.folder / "images", state) as collection:
        earlier = collection.trained()
        for row in range(NEW_ANSWERS):
            answers = dict(zip(data.tags, data.truth[row].tolist(), strict=True))
            collection.answer(data.paths[row], answers)
        inputs = collection.workspace, collection.table, earlier.summary, earlier.model
        return seconds_of(lambda: refit_quickly(*inputs), repeats)


def seconds_of(work: Callable[[], object], repeats: int) -> float:
    return median(repeat(work, timer=time.process_time, number=1, repeat=repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="a checkout to compare with")
    parser.add_argument("--repeats", type=int, default=3, help="of the probe and the refit")
    arguments = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with TemporaryDirectory() as first, TemporaryDirectory() as second, threadpool_limits(1):
        state = Path(first)
        runs = runs_of(state)
        rescan = run(["-c", RESCAN_AND_WRITE, COREL / "images", state], state / "nothing.txt")
        earlier = runs_of(Path(second), arguments.release) if arguments.release else {}
        case = case_of("corel5k")
        refit = seconds_to_refit(case.data, state, arguments.repeats)
        labels = case.labels(450)[0]
        peer = seconds_of(lambda: probe(labels, case.test_vectors, 10), arguments.repeats)
    print_header(
        "What", "Encoded", "Seconds", "Times the probe", "The release", "Share of that", "Peak GB"
    )
    for what, (seconds, peak, encoded) in runs.items():
        then = earlier[what].seconds if earlier else float("nan")
        figures = seconds, seconds / peer, then, seconds / then, peak
        print_row(what, f"{encoded:,}", *(f"{figure:.2f}" for figure in figures))
    for what, seconds in {
        f"A refit after {NEW_ANSWERS} more images": refit,
        "Fitting the probe once": peer,
        "A process that rescans and writes the table": rescan.seconds,
    }.items():
        print_row(what, "", f"{seconds:.2f}", f"{seconds / peer:.2f}", "", "", "")
    ratio = runs["Nothing changed"].seconds / rescan.seconds
    print(f"\nWith nothing changed, tag takes {ratio:.2f} times as long as that last process.")


if __name__ == "__main__":
    main()
