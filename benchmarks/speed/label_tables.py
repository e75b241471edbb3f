"""How the time to read a label table and match its paths grows from 100,000 rows to 1,000,000.

python -m benchmarks.speed.label_tables
"""

import json
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean

from benchmarks.common import RESULTS
from fewtag.core.records import Problem
from fewtag.formats.read.matching import PathMatcher
from fewtag.formats.read.sources.label_files import read_labels

SMALL, LARGE = 100_000, 1_000_000
LARGEST_RATIO = 12
# Short runs vary most, so there are several, on both sides of the long one.
ORDER = (SMALL, SMALL, LARGE, SMALL, SMALL)
TAGS = [f"species {number}" for number in range(300)]
HEADERS = {"list": "path,tags", "long": "path,tag", "wide": ",".join(["path", *TAGS[:8]])}
MISSING_EVERY = 100


def image_path(number: int) -> str:
    """Cameras count alike, so every name is in many folders."""
    return f"site{number // 2000}/IMG_{number % 2000:04}.JPG"


def write_table(path: Path, shape: str, rows: int) -> None:
    """Paths are absolute and from Windows, so that none matches as it stands."""
    draw = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write(HEADERS[shape] + "\n")
        for row in range(rows):
            if shape == "wide":
                cells = ",".join(draw.choices("001", k=8))
            else:
                cells = ";".join(draw.sample(TAGS, 3 if shape == "list" else 1))
            image = image_path(row // 2 if shape == "long" else row).replace("/", "\\")
            file.write(f"D:\\traps\\{image},{cells}\n")


def seconds_to_load(table: Path, images: int) -> tuple[float, float]:
    """CPU seconds to read the table, and to match it with a folder that lacks 1% of its images."""
    paths = [image_path(number) for number in range(images) if number % MISSING_EVERY]
    start = time.process_time()
    labels = read_labels(table)
    read = time.process_time()
    found = PathMatcher(paths, Path("traps")).match_rows(labels.rows)
    matched = time.process_time()
    if len(found) != images or sum(not isinstance(f, Problem) for f in found) != len(paths):
        raise RuntimeError(f"{table.name} was misread")
    return read - start, matched - read


def measure(shape: str, folder: Path) -> list[dict[str, float]]:
    """Mean seconds for the small table and for the large one."""
    runs: dict[int, list[tuple[float, float]]] = {SMALL: [], LARGE: []}
    for rows in runs:
        write_table(folder / f"{rows}.csv", shape, rows)
    # A process for each run, so that none inherits the memory of another.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for rows in ORDER:
            images = rows // 2 if shape == "long" else rows
            runs[rows].append(pool.submit(seconds_to_load, folder / f"{rows}.csv", images).result())
    return [
        {"read": fmean(run[0] for run in times), "read and match": fmean(map(sum, times))}
        for times in runs.values()
    ]


def main() -> None:
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for shape in HEADERS:
            small, large = measure(shape, Path(folder))
            results[shape] = {"small": small, "large": large}
            for step in small:
                ratio = large[step] / small[step]
                verdict = "met" if ratio <= LARGEST_RATIO else "MISSED"
                print(
                    f"{shape:5} {step:15} {small[step]:5.2f} s {large[step]:6.2f} s "
                    f"{ratio:5.1f} times (at most {LARGEST_RATIO}: {verdict})",
                    flush=True,
                )
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / "label_tables.json").write_text(json.dumps(results, indent=2), encoding="utf-8")


if __name__ == "__main__":
    main()
