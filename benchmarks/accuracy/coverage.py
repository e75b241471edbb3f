"""Do the printed 95% intervals hold the truth, however a person picked the labels?

Each run takes a few tags of a collection, and picks labels in one of the ways below. The figures
are compared with the truth on all the unlabelled images.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from benchmarks.accuracy.cases import Case, case_of, print_header, print_row
from benchmarks.accuracy.trust import evidence_of
from fewtag.learn.evaluation.fair_sample import Draws, Population, fair_sample
from fewtag.learn.evaluation.held_out import HeldOut
from fewtag.learn.evaluation.metrics import Measures, measure
from fewtag.learn.evaluation.quality import measure_quality
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.evaluation.thresholds import choose_thresholds, held_out_thresholds
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence, Fit, Quality, TagQuality
from fewtag.learn.space import unit_rows

COLLECTIONS = ("scenes", "posters", "trap900", "plankton")
SIZES = (40, 80, 160)
COMMONEST, TAGS = 8, 3
ADDED_AT_RANDOM = 40
TARGET = 0.9


@dataclass(frozen=True)
class Run:
    case: Case
    names: Names
    rng: np.random.Generator


class Labels(NamedTuple):
    rows: np.ndarray
    random: np.ndarray
    skipped: int = 0
    arrivals: np.ndarray | None = None
    """Numbers for all the images, in the order in which they arrived."""


def fair(run: Run) -> np.ndarray:
    return np.ones(len(run.case.data.truth))


def only_tagged(run: Run) -> np.ndarray:
    """Images with none of the tags are not labelled."""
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


def pick(run: Run, chances: np.ndarray, size: int = 0) -> np.ndarray:
    size = min(size or run.rng.choice(SIZES), np.count_nonzero(chances) * 3 // 4)
    return run.rng.choice(len(chances), size, replace=False, p=chances / chances.sum())


def at_random(run: Run) -> Labels:
    rows = pick(run, fair(run))
    return Labels(rows, np.ones(len(rows), bool))


def biased(run: Run) -> Labels:
    bias = (only_tagged, favourite_tag, clear_cases, one_album)[run.rng.integers(4)]
    rows = pick(run, bias(run))
    return Labels(rows, np.zeros(len(rows), bool))


def biased_then_random(run: Run) -> Labels:
    first, chances = biased(run).rows, fair(run)
    chances[first] = 0
    rows = np.append(first, pick(run, chances, ADDED_AT_RANDOM))
    return Labels(rows, np.arange(len(rows)) >= len(first))


def hard_ones_skipped(run: Run) -> Labels:
    """Up to 30% of a random list are left blank, and those are the least clear."""
    drawn = at_random(run).rows
    skipped = int(run.rng.uniform(0, 0.3) * len(drawn))
    rows = drawn[np.argsort(clear_cases(run)[drawn])[skipped:]]
    return Labels(rows, np.ones(len(rows), bool), skipped)


def untagged_ones_skipped(run: Run) -> Labels:
    drawn = at_random(run).rows
    rows = drawn[only_tagged(run)[drawn] > 0]
    return Labels(rows, np.ones(len(rows), bool), len(drawn) - len(rows))


def before_growth(run: Run) -> Labels:
    """They were drawn at random from one album, and the other images came later."""
    album = one_album(run)
    rows, arrivals = pick(run, album), rankdata(run.rng.random(len(album)) - album)
    return Labels(rows, np.ones(len(rows), bool), 0, arrivals)


WAYS: dict[str, Callable[[Run], Labels]] = {
    "At random": at_random,
    "At random, with one's own thresholds": at_random,
    "With a bias": biased,
    f"With a bias, and then {ADDED_AT_RANDOM} at random": biased_then_random,
    "At random, skipping the hard ones": hard_ones_skipped,
    "At random, skipping those with no tag": untagged_ones_skipped,
    "At random, before other albums arrived": before_growth,
}


def estimate_and_truth(
    case: Case,
    fit: Fit,
    evidence: Evidence,
    rows: np.ndarray,
    skipped: int = 0,
    arrivals: np.ndarray | None = None,
    own: np.ndarray | None = None,
) -> tuple[Quality, Measures]:
    """What fewtag says, and what is so on the unlabelled rows, at a person's `own` thresholds."""
    probabilities = fit.scorer.probabilities(case.data.features)
    is_labelled = np.isin(np.arange(len(probabilities)), rows)
    arrivals = np.arange(len(probabilities)) if arrivals is None else arrivals
    population = Population(
        np.ones(len(rows), bool), arrivals[rows], arrivals[~is_labelled], probabilities, is_labelled
    )
    labels = Reference.of(evidence, fit.held_out)
    sample = fair_sample(labels, population, [Draws(evidence.random, skipped)])
    thresholds = choose_thresholds(fit.expected(case.summary.sample))
    cuts = held_out_thresholds(fit, evidence, thresholds)
    held_out = HeldOut.keeping(labels, cuts, sample, int((~is_labelled).sum()))
    if own is not None:
        held_out, thresholds = held_out.with_thresholds(own), own
    given = held_out.probabilities >= held_out.thresholds[held_out.folds]
    rest = probabilities[~is_labelled]
    return (
        measure_quality(held_out, given, [TagQuality()] * len(thresholds)),
        measure(case.data.truth[~is_labelled], rest, rest >= thresholds),
    )


def simulate(way: str, seed: int) -> tuple[Quality, Measures]:
    rng = np.random.default_rng([seed, list(WAYS).index(way)])
    whole = case_of(COLLECTIONS[seed % len(COLLECTIONS)])
    columns = rng.permutation(np.argsort(-whole.data.truth.sum(axis=0))[:COMMONEST])[:TAGS]
    case = whole.only([whole.data.tags[column] for column in columns])
    run = Run(case, whole.names._replace(vectors=whole.names.vectors[columns]), rng)
    rows, random, skipped, arrivals = WAYS[way](run)
    evidence = replace(evidence_of(case, rows), random=random)
    fit = case.fit(evidence, run.names if rng.random() < 0.5 else None)
    own = rng.uniform(0.05, 0.97, TAGS) if "thresholds" in way else None
    return estimate_and_truth(case, fit, evidence, rows, skipped, arrivals, own)


def print_results(title: str, results: list[tuple[Quality, Measures]]) -> float:
    """Print a row, and give the lower share of intervals that hold: overall ones, or the tags'."""
    overall = [(said.micro_f1, true.micro_f1) for said, true in results if said.micro_f1]
    by_tag = [
        (interval, rate)
        for quality, measures in results
        for said, true in zip(quality.tags, measures.tags, strict=True)
        for interval, rate in [(said.precision, true.precision), (said.recall, true.recall)]
        if interval and rate is not None
    ]
    holds = [[x.low <= true <= x.high for x, true in pairs] for pairs in (overall, by_tag)]
    figures = [(100 * (x.value - true), 100 * (x.high - x.low)) for x, true in overall]
    means = np.mean(figures, axis=0) if overall else ("–", "–")
    print_row(title, len(results), *(f"{sum(x)} of {len(x)}" for x in holds), *means)
    return min(sum(x) / max(len(x), 1) for x in holds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40, help="for each way of picking")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    print_header("Labels are picked", "Runs", "F1 holds", "Tags' rates hold", "Error", "Width")
    everything = []
    for way in WAYS:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
        results = [simulate(way, seed) for seed in seeds]
        print_results(way, results)
        everything += results
    share = print_results("All", everything)
    print(f"\nAt least {share:.1%} of the intervals hold; the target is {TARGET:.0%}.")
    raise SystemExit(int(share < TARGET))


if __name__ == "__main__":
    main()
