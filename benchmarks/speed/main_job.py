"""`fewtag tag` on Corel5k with 450 labels, as a user runs it.

It is compared with fitting the probe once, with a process that only rescans and writes the table,
and with `--release`, a checkout of an earlier version. Each is timed from start to exit.
The first run encodes only if the vectors are not cached: set FEWTAG_CACHE to a new folder.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import NamedTuple

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.cases import case_of, print_header, print_row, probe
from benchmarks.common import DATA, Dataset
from fewtag import Collection
from fewtag.pipeline.fitting import refit_quickly

COREL = DATA / "corel5k"
DRAWS, NEW_ANSWERS = 3, 5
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
    """Of CPU time."""
    clock: float
    gigabytes: float
    """The peak of it and its children together."""
    encoded: int = 0


def run(arguments: list[object], out: Path, checkout: Path | None = None) -> Process:
    environment = os.environ | ({"PYTHONPATH": str(checkout / "src")} if checkout else {})
    command, peak = [sys.executable, *map(str, arguments)], 0
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    with out.open("w") as output:
        process = psutil.Popen(command, stdout=output, stderr=subprocess.PIPE, env=environment)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        raise SystemExit(process.stderr.read().decode())
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return Process(seconds, time.perf_counter() - start, peak / 1e9)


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


def runs_of(states: dict[Path, Path | None], repeats: int) -> dict[str, list[Process]]:
    """For each kind of run, the medians in each state, whose checkouts take turns."""

    def medians(draws: Iterable[int]) -> list[Process]:
        turns = [[tag(state, draw, code) for state, code in states.items()] for draw in draws]
        return [Process(*row) for row in np.median(turns, axis=0).tolist()]

    return {
        "A new state, which reads every file": medians([0]),
        "Other labels": medians(turn % DRAWS for turn in range(1, repeats + 1)),
        "Nothing changed": medians([repeats % DRAWS] * repeats),
    }


def seconds_to_refit(data: Dataset, state: Path, repeats: int) -> float:
    with Collection(data.folder / "images", state) as collection:
        earlier = collection.pipeline.trained()
        for row in range(NEW_ANSWERS):
            answers = dict(zip(data.tags, data.truth[row].tolist(), strict=True))
            collection.answer(data.paths[row], answers)
        inputs = collection.workspace, collection.pipeline.table, earlier.summary, earlier.model
        return seconds_of(lambda: refit_quickly(*inputs), repeats)


def seconds_of(work: Callable[[], object], repeats: int) -> float:
    return median(repeat(work, timer=time.process_time, number=1, repeat=repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="a checkout to compare with")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with TemporaryDirectory() as first, TemporaryDirectory() as second, threadpool_limits(1):
        state, release, repeats = Path(first), arguments.release, arguments.repeats
        runs = runs_of({state: None} | ({Path(second): release} if release else {}), repeats)
        bare = ["-c", RESCAN_AND_WRITE, COREL / "images", state], state / "nothing.txt"
        rescan = Process(*np.median([run(*bare) for _ in range(repeats)], axis=0))
        case = case_of("corel5k")
        refit = seconds_to_refit(case.data, state, repeats)
        labels = case.labels(450)[0]
        peer = seconds_of(lambda: probe(labels, case.test_vectors, 10), repeats)
    print_header("What", "Encoded", "CPU seconds", "By the clock", "Peak GB", "Times the probe")

    def show(what: str, done: Process, beside: Process | None = None) -> None:
        times = [f"{seconds:.2f}" for seconds in done[:2]]
        if beside:
            times = [f"{x:.2f} ({x / y:.2f})" for x, y in zip(done[:2], beside[:2], strict=True)]
        others = f"{done.gigabytes:.2f}", f"{done.seconds / peer:.2f}"
        print_row(what, f"{done.encoded:,.0f}", *times, *others)

    for what, (now, *then) in runs.items():
        for earlier in then:
            show(f"{what}: the release", earlier)
        show(what + " (share of that)" * len(then), now, *then)
    show("A process that rescans and writes the table", rescan)
    show("Nothing changed (times that)", runs["Nothing changed"][0], rescan)
    print(f"\nFitting the probe once takes {peer:.2f} CPU seconds.")
    print(f"A refit after {NEW_ANSWERS} more images takes {refit / peer:.2f} times that.")


if __name__ == "__main__":
    main()
