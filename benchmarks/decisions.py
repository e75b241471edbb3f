"""Counts, and the promises of --min-precision and --min-recall, over draws of 200 labels.

Labels are drawn from the training rows, at random or with a bias, and fewtag is not told how.
Everything is scored on all the other rows.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from benchmarks.common import DATA, RESULTS, read_rows
from fewtag import Collection, Tag
from fewtag.core.exclusion import NO_GROUPS, TagGroups
from fewtag.learn.counting.counts import estimate_counts, with_total
from fewtag.learn.counting.sampling import best_sample
from fewtag.learn.counting.shares import Folders
from fewtag.learn.evaluation.promise import promised_thresholds
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.names import describe_names
from fewtag.learn.records import UNKNOWN, Evidence
from fewtag.pipeline.estimating import groups_at
from fewtag.pipeline.summary import load_summary

COLLECTIONS = "plankton", "tiles", "leaves", "trap900", "scenes", "posters"
LABELS, LEVEL = 200, 0.9
FOLDERS, CONCENTRATION, LAYOUTS = 6, 0.2, 3

BIASED_LABELS, BIASED_DRAWS = 120, 5
"""Fewer labels, so that even 300 training rows leave room for a bias."""


class Draw(NamedTuple):
    """One fit, and the whole collection as it scores it."""

    tags: list[str]
    groups: TagGroups
    truth: np.ndarray
    answers: np.ndarray
    probabilities: np.ndarray
    reference: Reference
    usual: np.ndarray


def kinds_of(draw: Draw) -> np.ndarray:
    return np.column_stack([draw.truth, ~draw.truth.any(1)])


def hardness(draw: Draw) -> np.ndarray:
    """Each image's rank, up to 1, by how wrong this fit is about it."""
    return rankdata(np.abs(draw.probabilities - draw.truth).sum(1)) / (len(draw.truth) + 1)


BIASES: dict[str, Callable[[Draw], np.ndarray]] = {
    "Rare tags": lambda draw: (kinds_of(draw) / np.maximum(kinds_of(draw).sum(0), 1)).max(1),
    "Only tagged": lambda draw: draw.truth.any(1) + 1e-9,
    "Rather easy": lambda draw: 1 - hardness(draw),
    "Very easy": lambda draw: (1 - hardness(draw)) ** 3,
    "Mistakes": lambda draw: hardness(draw) ** 2,
}
"""Each image's weight in a draw of labels."""


def draws_of(name: str, count: int, weights: np.ndarray | None = None) -> Iterator[Draw]:
    listed = read_rows(DATA / name / "truth.csv")
    sets = [set(filter(None, row["tags"].split(";"))) for row in listed]
    tags = sorted(set().union(*sets))
    truth = np.array([[tag in its_tags for tag in tags] for its_tags in sets])
    groups = TagGroups.one(len(tags)) if (truth.sum(1) == 1).all() else NO_GROUPS
    training = np.flatnonzero([row["split"] != "test" for row in listed])
    RESULTS.mkdir(exist_ok=True)
    with Collection(DATA / name / "images", RESULTS / "states" / f"{name}-decisions") as photos:
        table, workspace = photos.pipeline.table, photos.workspace
        row_of = dict(zip(table.line_paths, table.line_rows, strict=True))
        rows = np.array([row_of[row["path"]] for row in listed])
        summary = load_summary(workspace, table)
        names = describe_names(list(map(Tag, tags)), workspace.embed)
        for seed in range(count):
            rng = np.random.default_rng(seed)
            if weights is None:
                labelled = np.sort(rng.permutation(training)[:LABELS])
            else:
                chances = weights[training] / weights[training].sum()
                labelled = np.sort(rng.choice(training, BIASED_LABELS, replace=False, p=chances))
            answers = np.full(truth.shape, UNKNOWN, np.int8)
            answers[labelled] = truth[labelled]
            features, bursts = table.features.take(rows[labelled]), groups_at(table, rows[labelled])
            evidence = Evidence.plain(features, answers[labelled], bursts)
            fit = fit_default(evidence, summary, names, seed=0)
            probabilities = groups.normalise(fit.scorer.probabilities(table.features.take(rows)))
            reference = Reference.of(evidence, groups.normalise(fit.held_out))
            usual = choose_thresholds(probabilities, groups)
            yield Draw(tags, groups, truth, answers, probabilities, reference, usual)


def count_figures(draw: Draw, seed: int) -> list[float]:
    """Each image goes to a folder by one of its tags, each tag with very uneven chances."""
    rng, kinds = np.random.default_rng(seed), kinds_of(draw)
    kind = (kinds * rng.random(kinds.shape)).argmax(1)
    chances = rng.dirichlet(np.full(FOLDERS, CONCENTRATION), kinds.shape[1]).cumsum(1)[kind]
    places = np.unique((rng.random((len(kind), 1)) > chances).sum(1), return_inverse=True)[1]
    order, folders = np.argsort(places, kind="stable"), Folders(np.bincount(places))
    probabilities, answers = draw.probabilities[order], draw.answers[order]
    sample = best_sample(draw.reference, probabilities, answers)
    found, low, high = estimate_counts(probabilities, answers, folders, *sample, draw.groups)
    given = draw.groups.decide(probabilities, draw.usual, answers)
    summed = np.where(answers == UNKNOWN, probabilities, answers)
    true, *others = (with_total(folders.sums(x)) for x in (draw.truth[order], given, summed))
    holds = (low <= true) & (true <= high)
    errors = [np.abs(each - true)[1:].mean() for each in (*others, found)]
    large = holds[1:][true[1:] >= 10].mean()
    return [*errors, holds[1:].mean(), large, holds[0].mean(), (high - low)[1:].mean()]


def over_layouts(draws: list[Draw]) -> np.ndarray:
    seeds = range(LAYOUTS * len(draws))
    return np.mean([count_figures(draws[seed % len(draws)], seed) for seed in seeds], 0)


def promise_figures(draw: Draw) -> tuple[list[float], list[float]]:
    """For precision and for recall, each alone. The best possible knows the truth."""
    rest = (draw.answers == UNKNOWN).all(1)
    truth, chances, groups = draw.truth[rest], draw.probabilities[rest], draw.groups
    inputs = draw.usual, draw.probabilities, draw.reference, draw.tags, groups

    strict, _, promise = promised_thresholds(*inputs, min_precision=LEVEL)
    given, possible = (groups.decide(chances, cuts) for cuts in (strict, 0 * strict))
    hits = truth[possible][np.argsort(-chances[possible])].cumsum()
    best = hits[hits >= LEVEL * np.arange(1, len(hits) + 1)].max(initial=0) / truth.sum()
    is_met = (given & truth).sum() >= LEVEL * given.sum()
    found = (given & truth).sum() / truth.sum()
    of_precision = [is_met, promise.is_proven, given.any(), found, best]

    thresholds, lenient, promise = promised_thresholds(*inputs, min_recall=LEVEL)
    flagged = groups.decide(chances, thresholds) | (chances >= lenient)
    ideal = chances >= np.quantile(chances[truth], 1 - LEVEL, method="lower")
    recall = (flagged & truth).sum() / truth.sum()
    by_tag = ((flagged & truth).sum(0) >= LEVEL * truth.sum(0)).mean()
    alarms = [(each & ~truth).sum() / len(truth) for each in (flagged, ideal)]
    return of_precision, [recall >= LEVEL, recall, by_tag, promise.false_alarms, *alarms]


def print_table(titles: list[str], rows: list[list[str]]) -> None:
    print()
    for row in ["Collection", *titles], ["---"] * (1 + len(titles)), *rows:
        print("|", " | ".join(row), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=COLLECTIONS)
    parser.add_argument("--draws", type=int, default=20)
    options = parser.parse_args()
    counts, biased, precisions, recalls, n = [], [], [], [], options.draws
    for name in options.collections:
        draws = list(draws_of(name, n))
        given, summed, ours, *held, width = over_layouts(draws)
        errors = f"{given:.2f}", f"{summed / given:.2f}", f"**{ours / given:.2f}**"
        counts.append([name, *errors, *(f"{x:.0%}" for x in held), f"{width / ours:.1f}"])
        slanted = (list(draws_of(name, BIASED_DRAWS, bias(draws[0]))) for bias in BIASES.values())
        biased.append([name, *(f"{x[3]:.0%} / {x[5]:.0%}" for x in map(over_layouts, slanted))])
        of_precision, of_recall = (
            np.mean(x, 0) for x in zip(*map(promise_figures, draws), strict=True)
        )
        times = (f"{n * x:.0f} of {n}" for x in of_precision[:3])
        precisions.append([name, *times, *(f"{x:.0%}" for x in of_precision[3:])])
        shares, alarms = (f"{x:.0%}" for x in of_recall[1:3]), 100 * of_recall[3:]
        met = f"{n * of_recall[0]:.0f} of {n}"
        recalls.append([name, met, *shares, *(f"{x:.0f}" for x in alarms)])
    held = "Intervals hold", "Where 10 or more", "For the total"
    print_table(["Error of counting tags", "Summed", "fewtag", *held, "Width / error"], counts)
    print_table(list(BIASES), biased)
    print_table(["Precision met", "Proven", "Any tag given", "Recall", "Best possible"], precisions)
    alarms = "False alarms, as stated", "In truth", "Best possible"
    print_table(["Recall met", "Mean recall", "Tags that meet it", *alarms], recalls)


if __name__ == "__main__":
    main()
