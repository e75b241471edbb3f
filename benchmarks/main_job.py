"""`fewtag tag` on Corel5k with 450 labels, as a user runs it: accuracy, memory, and a second run.

python -m benchmarks.main_job

The memory is that of encoding only if the vectors are not cached: set FEWTAG_CACHE to a new folder.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, Dataset, load


def tag(place: Path) -> tuple[dict[str, int], float, float]:
    """Its JSON summary, its seconds, and the peak GB of its processes together."""
    corel = DATA / "corel5k"
    inputs = ["--labels", corel / "labels" / "450-0.csv", "--tags", corel / "vocabulary.txt"]
    outputs = ["--state", place, "-o", place / "tags.csv", "--scores", place / "scores.csv"]
    command = [sys.executable, "-m", "fewtag", "tag", corel / "images", *inputs, *outputs, "--json"]
    start, peak = time.perf_counter(), 0
    with (place / "summary.json").open("w") as summary:
        process = psutil.Popen(command, stdout=summary)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    seconds = time.perf_counter() - start
    return json.loads((place / "summary.json").read_text()), seconds, peak / 1e9


def mean_average_precision(data: Dataset, scores: np.ndarray) -> float:
    truth = data.truth[data.is_test]
    seen = truth.any(0)
    return 100 * average_precision_score(truth[:, seen], scores[data.is_test][:, seen])


def read_scores(data: Dataset, path: Path) -> np.ndarray:
    # By position, since one of the tags is called "path".
    header, *rows = np.loadtxt(path, str, delimiter=",", quotechar='"', encoding="utf-8").tolist()
    columns = [header.index(name, 1) for name in data.tags]
    by_path = {row[0]: [row[column] for column in columns] for row in rows}
    return np.array([by_path[name] for name in data.paths], float)


# The probe is quickest on one thread.
@threadpool_limits.wrap(1)
def seconds_to_fit_probe(data: Dataset) -> float:
    rows = data.draws(450)[0]
    vectors = data.vectors[rows].astype(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    start = time.perf_counter()
    for answers in data.truth[rows].T:
        if answers.any():
            LogisticRegression(C=10, class_weight="balanced", max_iter=1000).fit(vectors, answers)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        first, seconds, peak = tag(Path(folder))
        print(f"First run: encoded {first['encoded']:,} in {seconds:.0f} s, peak {peak:.2f} GB")
        second, seconds, peak = tag(Path(folder))
        data = load("corel5k")
        probe = seconds_to_fit_probe(data)
        print(
            f"Second run: encoded {second['encoded']:,} in {seconds:.1f} s, peak {peak:.2f} GB; "
            f"{seconds / probe:.1f} times the probe's {probe:.1f} s"
        )
        scores = read_scores(data, Path(folder, "scores.csv"))
        print(f"mAP on the test images: {mean_average_precision(data, scores):.1f}")


if __name__ == "__main__":
    main()
