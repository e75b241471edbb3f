"""Figures 3 and 4 and Table 1 of Zhuang et al. (2013), and the case of 3 + 3 labels.

python -m benchmarks.zhuang.experiment [--caltech-256 FOLDER] [--repeats 8] [--jobs N] [--resume]

A task tells one class from the others. It has 100 + 100 training images and as many test images.
Each repeat draws the negatives, the labelled images and the first topics anew. Features and each
repeat's results are saved as they come, and `--resume` takes them up again.
"""

import argparse
import json
import sys
from pathlib import Path

from joblib import Memory
from sklearn.utils.parallel import Parallel, delayed

from benchmarks.common import RESULTS
from benchmarks.zhuang.data import Images, caltech
from benchmarks.zhuang.report import report
from benchmarks.zhuang.task import accuracies, draw_task


def run(images: Images, repeats: int, jobs: int, saved: Memory):
    """By features and class, a list with each repeat's accuracy by method."""
    results, repeat = {}, delayed(saved.cache(accuracies))
    for features, keypoints in ("dense", False), ("key points", True):
        counts = saved.cache(Images.counts)(images, keypoints=keypoints)
        results[features] = {}
        for name in dict.fromkeys(images.classes.tolist()):
            results[features][name] = Parallel(jobs)(
                repeat(*draw_task(counts, images, name, seed), seed) for seed in range(repeats)
            )
            print(f"{features}, {name}: done", file=sys.stderr)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--caltech-256", type=Path, help="the folder 256_ObjectCategories")
    parser.add_argument("--repeats", type=int, default=8)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--resume", action="store_true", help="only if the code is unchanged")
    arguments = parser.parse_args()
    if arguments.repeats < 2:
        parser.error("a standard error needs at least 2 repeats")
    images = caltech(arguments.caltech_256)
    saved = Memory(RESULTS / "zhuang", verbose=0)
    if not arguments.resume:
        saved.clear(warn=False)
    results = run(images, arguments.repeats, arguments.jobs, saved)
    (RESULTS / "zhuang.json").write_text(json.dumps(results), encoding="utf-8")
    report(results, RESULTS)


if __name__ == "__main__":
    main()
