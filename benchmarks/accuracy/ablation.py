"""What each part of the default model earns: the mAP that is lost without it.

python -m benchmarks.accuracy.ablation [ENCODER:COLLECTION:LABELS...]

Parts are kept or dropped by this table, so it scores training rows that were not labelled, and
never the test rows. Each row is one refit, at the other weights that validation chose.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.cases import Case, case_of, print_header, print_row
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.model.linear import training, zero_shot
from fewtag.learn.names import Names
from fewtag.learn.records import UNKNOWN, Evidence, Fit

BUDGETS = {"corel5k": (45, 450, "all"), "scenes": (20, 200), "posters": (45, 450), "coco256": (45,)}
COLUMNS = [
    f"{encoder}:{name}:{size}"
    for encoder in ("siglip2", "dinov2", "picsom")
    for name, sizes in BUDGETS.items()
    for size in sizes
]
WEIGHTS = {
    "Manifold term": "manifold",
    "Self-training": "self_training",
    "Softmax competition": "competition",
    "Kernel ridge residual": "kernel_residual",
    "Graph propagation": "propagation",
}
SWITCHES: dict[str, Callable[[], AbstractContextManager]] = {
    "Penalty that grows with the yeses": partial(patch.object, training, "_PENALTY_GROWTH", 0),
    "Decorrelated names": partial(patch.object, zero_shot, "_TEXT_WHITENING", 0),
}
HELD_OUT_OF_ALL = 5


def gains(case: Case, evidence: Evidence, rows: np.ndarray, names: Names | None) -> Iterator[tuple]:
    """Each part's name and gain, scored on these rows."""

    def score(fit: Fit) -> float:
        probabilities = fit.scorer.probabilities(case.data.features.take(rows))
        return 100 * mean_average_precision(case.data.truth[rows].astype(np.int8), probabilities)

    def refit(labels: Evidence = evidence, names: Names | None = names, **weights: float) -> float:
        previous = replace(tuned, settings=tuned.settings | weights)
        return score(case.fit(labels, names, previous=previous))

    tuned = case.fit(evidence, names)
    whole = score(tuned)
    yield "The whole model", whole
    yield "Validation", whole - score(case.fit(evidence, names, validate=False))
    for part, weight in WEIGHTS.items():
        yield part, whole - refit(**{weight: 0}) if tuned.settings[weight] else 0.0
    for part, switch in SWITCHES.items():
        with switch():
            yield part, whole - refit()
    yeses = np.where(evidence.answers == 1, 1, UNKNOWN).astype(np.int8)
    lone = replace(evidence, answers=yeses)
    with patch.object(training.pseudo_negatives, "_PER_YES", 0):
        without = refit(lone)
    yield "Pseudo-negatives, given yeses and no noes", refit(lone) - without
    lots = np.random.default_rng(0).random(yeses.shape) * (yeses == 1)
    one_each = np.where((lots == lots.max(1, keepdims=True)) & (lots > 0), yeses, UNKNOWN)
    partial_labels = replace(evidence, answers=one_each, partial=~evidence.partial)
    gain = refit(partial_labels) - refit(partial_labels, label_frequency=1 - 1e-6)
    yield "Positive-unlabelled loss, given one yes an image", gain
    if names:
        yield "Zero-shot prior", whole - score(case.fit(evidence, None, validate=False))
        shuffled = Names(names.vectors.copy(), names.background)
        shuffled.vectors[::2] = np.roll(names.vectors[::2], 1, 0)
        with patch.object(training, "trust_in_names", lambda match, _: np.ones_like(match[0])):
            without = refit(names=shuffled)
        yield "Trust in names, half of them shuffled", refit(names=shuffled) - without


def column(title: str) -> dict[str, float]:
    """The mean gains over the draws of one encoder, collection and budget."""
    encoder, name, size = title.split(":")
    case = case_of(name, encoder.removesuffix("-unnamed"))
    names = case.names if encoder == "siglip2" else None
    training_rows, found = np.flatnonzero(~case.data.is_test), []
    for labelled in case.data.draws(size):
        if size == "all":
            labelled = np.setdiff1d(labelled, labelled[::HELD_OUT_OF_ALL])
        rows = np.setdiff1d(training_rows, labelled)
        found.append(dict(gains(case, case.evidence(labelled), rows, names)))
    return {part: float(np.mean([draw[part] for draw in found])) for part in found[0]}


def main() -> None:
    columns = {title: column(title) for title in sys.argv[1:] or COLUMNS}
    print_header("Part", *columns)
    for part in max(columns.values(), key=len):
        print_row(part, *(found.get(part, "–") for found in columns.values()))


if __name__ == "__main__":
    main()
