"""What each part of the default model earns: the mAP that is lost without it.

python -m benchmarks.accuracy.ablation [--draws N] [ENCODER:COLLECTION:LABELS...]

Parts are kept or dropped by this table, so it draws its own labels from the training rows, and
scores the other training rows. Each cell is the mean of paired runs, with its standard error. A run
is one refit, at the other weights that validation chose.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.cases import Case, case_of, print_header, print_row
from benchmarks.common import SPECIALIST
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.model.linear import zero_shot
from fewtag.learn.model.patches import expert, instances, scorer
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence

BUDGETS = {"corel5k": (45,), "coco256": (45,), **SPECIALIST, "leaves": (45,), "trap900": (45,)}
COLUMNS = [f"siglip2:{name}:{size}" for name, sizes in BUDGETS.items() for size in sizes]
WEIGHTS = {
    "Self-training": "self_training",
    "Graph propagation": "propagation",
    "Manifold term": "manifold",
    "Softmax competition": "competition",
    "Kernel ridge residual": "kernel_residual",
}
SWITCHES = {
    "Removing what names share": (zero_shot, "_TEXT_WHITENING", 0),
    "Competition for patches": (scorer, "_ODDS_FLOOR", 1e12),
    "Weight of patches that stand out": (expert, "_USUAL_WEIGHTS", (0.45, 0.45)),
    "Second round of picking patches": (instances, "_ROUNDS", 0),
}
SCORED_ROWS = 1500


def gains(case: Case, evidence: Evidence, rows: np.ndarray, names: Names | None) -> Iterator[tuple]:
    """Each part's name and gain, scored on these rows."""
    features, truth = case.data.features.take(rows), case.data.truth[rows].astype(np.int8)
    tuned = case.fit(evidence, names)

    def refit(
        case: Case = case, names: Names | None = names, without: tuple[str, ...] = ()
    ) -> float:
        zeros = {name: 0 for name in tuned.settings if name.endswith(without)}
        fit = case.fit(evidence, names, previous=replace(tuned, settings=tuned.settings | zeros))
        return 100 * mean_average_precision(
            truth, case.normalised(fit.scorer.probabilities(features))
        )

    yield "The whole model", (whole := refit())
    yield "Names", whole - refit(names=None)
    for block in case.summary.experts:
        others = {name: each for name, each in case.summary.experts.items() if name != block}
        yield (
            block.title(),
            whole - refit(replace(case, summary=replace(case.summary, experts=others))),
        )
    unlabelled = "self_training", "propagation", "manifold"
    yield "Unlabelled images: the next three", whole - refit(without=unlabelled)
    for part, weight in WEIGHTS.items():
        yield part, whole - refit(without=(weight,))
    for part, switch in SWITCHES.items():
        with patch.object(*switch):
            yield part, whole - refit()


def column(title: str, draws: int) -> dict[str, str]:
    encoder, name, size = title.split(":")
    case, found = case_of(name, encoder, detail="patches"), []
    names = case.names if encoder.startswith("siglip2") else None
    for seed in range(draws):
        training = np.random.default_rng(seed).permutation(np.flatnonzero(~case.data.is_test))
        labelled, rows = np.split(training[: int(size) + SCORED_ROWS], [int(size)])
        found.append(dict(gains(case, case.evidence(labelled), rows, names)))
    by_part = {part: [draw[part] for draw in found] for part in found[0]}
    return {
        part: f"{np.mean(x):.1f} ± {np.std(x, ddof=1) / draws**0.5:.1f}"
        for part, x in by_part.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("columns", nargs="*", default=COLUMNS)
    parser.add_argument("--draws", type=int, default=4)
    arguments = parser.parse_args()
    columns = {title: column(title, arguments.draws) for title in arguments.columns}
    print_header("Part", *columns)
    for part in max(columns.values(), key=len):
        print_row(part, *(found.get(part, "–") for found in columns.values()))


if __name__ == "__main__":
    main()
