"""Does the estimate's 95% interval hold the true F1, however a person picked the labels?

Each run takes a few tags of a collection, picks labels in one of the ways below, and compares
the estimate, if one is printed, with the truth on all the unlabelled images. The method is never
told how the labels were picked.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.cluster import KMeans

from benchmarks.accuracy.cases import Case, case_of, print_header, print_row
from benchmarks.accuracy.trust import estimate_and_truth, evidence_of
from fewtag.learn.names import Names
from fewtag.learn.records import Interval
from fewtag.learn.space import unit_rows

COLLECTIONS = ("scenes", "posters")
SIZES = (40, 80, 160)
COMMONEST, TAGS = 8, 3
SITES, LABELLED_SITES = 24, 8
TARGET = 0.9


@dataclass(frozen=True)
class Run:
    name: str
    case: Case
    names: Names
    rng: np.random.Generator


class Result(NamedTuple):
    estimate: Interval | None
    truth: float


def fair(run: Run) -> np.ndarray:
    return np.ones(len(run.case.data.truth))


def only_tagged(run: Run) -> np.ndarray:
    """The cells of images with none of the tags are left blank."""
    return run.case.data.truth.any(axis=1).astype(float)


def favourite_tag(run: Run) -> np.ndarray:
    """Images with the first tag are 2 to 5 times as likely to be labelled."""
    return np.where(run.case.data.truth[:, 0], run.rng.uniform(2, 5), 1)


def clear_cases(run: Run) -> np.ndarray:
    """The better the names' own ranking fits an image, the likelier it is to be labelled."""
    data = run.case.data
    ranks = rankdata(unit_rows(data.vectors) @ run.names.vectors.T, axis=0)
    return rankdata(np.where(data.truth, ranks, -ranks).sum(axis=1)) ** run.rng.uniform(1, 3)


def one_album(run: Run) -> np.ndarray:
    """Labels come from the 30% to 80% of the images that are most like one of them."""
    points = run.case.summary.vectors.space(run.case.data.vectors)
    likeness = points @ run.rng.choice(points)
    return (likeness >= np.quantile(likeness, run.rng.uniform(0.2, 0.7))).astype(float)


def some_sites(run: Run) -> np.ndarray:
    """Folders hold images that look alike, and a third of the folders have labels."""
    return np.isin(sites_of(run.name), run.rng.permutation(SITES)[:LABELLED_SITES]).astype(float)


WAYS: dict[str, tuple[Callable[[Run], np.ndarray], int]] = {
    "At random": (fair, 3),
    "At random, with one's own thresholds": (fair, 2),
    "Only images with a tag": (only_tagged, 1),
    "One tag favoured": (favourite_tag, 1),
    "Clear cases favoured": (clear_cases, 1),
    "From one album": (one_album, 1),
    "From some of the folders": (some_sites, 1),
}
"""Each image's chance of a label, and the way's share of the runs, in tenths."""


@cache
def sites_of(name: str) -> np.ndarray:
    case = case_of(name)
    return KMeans(SITES, random_state=0).fit_predict(case.summary.vectors.space(case.data.vectors))


def simulate(way: str, seed: int) -> Result:
    rng = np.random.default_rng([seed, list(WAYS).index(way)])
    name = COLLECTIONS[seed % len(COLLECTIONS)]
    whole, chances_of = case_of(name), WAYS[way][0]
    columns = rng.permutation(np.argsort(-whole.data.truth.sum(axis=0))[:COMMONEST])[:TAGS]
    case = whole.only([whole.data.tags[column] for column in columns])
    run = Run(name, case, whole.names._replace(vectors=whole.names.vectors[columns]), rng)
    chances = chances_of(run)
    rows = rng.choice(len(chances), rng.choice(SIZES), replace=False, p=chances / chances.sum())
    names = run.names if rng.random() < 0.5 else None
    own = rng.uniform(0.05, 0.97, TAGS) if "thresholds" in way else None
    folders = sites_of(name).astype(str) if chances_of is some_sites else None
    evidence = evidence_of(case, rows)
    quality, true, _ = estimate_and_truth(
        case, case.fit(evidence, names), evidence, rows, names=names, folders=folders, own=own
    )
    return Result(quality.micro_f1, true.micro_f1)


def print_results(title: str, results: list[Result]) -> float:
    """Print a row, and give the share of the printed intervals that hold the truth."""
    printed = [(estimate, truth) for estimate, truth in results if estimate]
    holds = sum(estimate.low <= truth <= estimate.high for estimate, truth in printed)
    figures = [(100 * (x.value - truth), 100 * (x.high - x.low)) for x, truth in printed]
    means = np.mean(figures, axis=0) if printed else ("–", "–")
    print_row(title, len(results), len(printed), holds, *means)
    return holds / max(len(printed), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="a multiple of 10")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    print_header("Labels are picked", "Runs", "With an estimate", "It holds", "Error", "Width")
    everything = []
    for way, (_, tenths) in WAYS.items():
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs * tenths // 10)
        results = [simulate(way, seed) for seed in seeds]
        print_results(way, results)
        everything += results
    share = print_results("All", everything)
    print(f"\nThe interval holds in {share:.1%} of the runs with one; the target is {TARGET:.0%}.")
    raise SystemExit(int(share < TARGET))


if __name__ == "__main__":
    main()
