"""From no tags to all of a collection's: naming clusters in Explore, beside labelling at random.

python -m benchmarks.discovery.clicks [COLLECTION [DRAWS]]

A simulated person knows the truth of training images, and sees no others. Typing a tag's name is
one click. A cluster takes one to open, one for each stray and one to save. A random image takes
one for each of its tags and one to confirm.
"""

import shutil
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.common import DATA, RESULTS, read_rows
from fewtag import Collection
from fewtag.core.records import Draw, Item
from fewtag.labels.answering import save_answers
from fewtag.pipeline.discovering import by_cluster
from fewtag.pipeline.summary import load_summary

ON_A_CARD, ON_A_PAGE = 8, 24
RANDOM_SIZES = (10, 20, 45, 100)


class Task:
    def __init__(self, name: str) -> None:
        rows = read_rows(DATA / name / "truth.csv")
        self.truth = {row["path"]: set(filter(None, row["tags"].split(";"))) for row in rows}
        self.test = {row["path"] for row in rows if row["split"] == "test"}
        self.tags = sorted(set().union(*self.truth.values()))
        self.images, self.state = DATA / name / "images", RESULTS / "states" / f"{name}-discovery"
        with Collection(self.images, self.state) as photos:
            clusters = by_cluster(photos.discover())
            load_summary(photos.workspace, photos.pipeline.table)  # Once, for all the copies.
        self.clusters = [[x.path for x in its if x.path not in self.test] for its in clusters]

    def f1(self, answers: dict[str, dict[str, bool]], draw: Draw) -> float:
        """Micro F1 on the test images, after these answers."""
        with TemporaryDirectory() as scratch:
            state = shutil.copytree(self.state, Path(scratch, "state"))
            with Collection(self.images, state) as photos:
                photos.add_tags(self.tags)
                find = photos.workspace.catalogue.find
                if answers:
                    by_item = {Item(find(path)): its for path, its in answers.items()}
                    summary = load_summary(photos.workspace, photos.pipeline.table)
                    partial = draw == Draw.CHOSEN and summary.vectors.narrowness > 0.5
                    save_answers(photos.workspace, by_item, draw=draw, partial=partial)
                given = {x.path: {tag.name for tag in x.tags} for x in photos.predict()}
        tables = [[[t in x[p] for t in self.tags] for p in self.test] for x in (self.truth, given)]
        return 100 * f1_score(*tables, average="micro")

    def explored(self, per_tag: int) -> tuple[int, float]:
        """Name the first so many cards that show each tag."""
        answers, named, clicks = {}, Counter(), 0
        for paths in self.clusters:
            seen = Counter(tag for path in paths[:ON_A_CARD] for tag in self.truth[path])
            tag = max(self.tags, key=seen.__getitem__)
            if seen[tag] > ON_A_CARD / 2 and named[tag] < per_tag:
                named[tag] += 1
                kept = [path for path in paths[:ON_A_PAGE] if tag in self.truth[path]]
                answers |= {path: {tag: True} for path in kept}
                clicks += 3 + len(paths[:ON_A_PAGE]) - len(kept)
        return clicks + len(self.tags) - len(named), self.f1(answers, Draw.CHOSEN)

    def at_random(self, size: int, seed: int) -> tuple[int, float]:
        paths = np.random.default_rng(seed).permutation(sorted(self.truth.keys() - self.test))
        answers = {p: {tag: tag in self.truth[p] for tag in self.tags} for p in paths[:size]}
        clicks = len(self.tags) + sum(1 + len(self.truth[path]) for path in answers)
        return clicks, self.f1(answers, Draw.RANDOM)


def main(name: str = "scenes", draws: str = "3") -> None:
    task = Task(name)
    curve = [task.at_random(0, 0)]
    curve += [np.mean([task.at_random(n, x) for x in range(int(draws))], 0) for n in RANDOM_SIZES]
    for size, (clicks, f1) in zip((0, *RANDOM_SIZES), curve, strict=True):
        print(f"{size} random images: {clicks:.0f} clicks, F1 {f1:.1f}", flush=True)
    costs, f1s = np.transpose(curve)
    for per_tag in (1, 2, len(task.clusters)):
        clicks, f1 = task.explored(per_tag)
        ratio = clicks / np.interp(f1, np.maximum.accumulate(f1s), costs)
        missed = " MISSED" if ratio > 0.5 else ""
        print(
            f"Up to {per_tag} cards a tag: {clicks} clicks, F1 {f1:.1f}, ratio {ratio:.2f}{missed}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
