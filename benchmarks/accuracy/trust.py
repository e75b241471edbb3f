"""Is the quality estimate near the truth, and are the suspect answers the wrong ones?"""

import argparse
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.accuracy.cases import PROBE_STRENGTHS, Case, case_of, print_header, print_row
from fewtag.learn.active.suspects import rank_suspects
from fewtag.learn.evaluation.folds import Split
from fewtag.learn.evaluation.held_out import hold_out
from fewtag.learn.evaluation.metrics import Measures, measure
from fewtag.learn.evaluation.quality import estimate_quality
from fewtag.learn.evaluation.shift import MOST_ROWS, Scored
from fewtag.learn.evaluation.thresholds import choose_thresholds, held_out_thresholds
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence, Fit, Quality
from fewtag.learn.space import unit_rows

COLLECTIONS = ("corel5k", "scenes", "posters")
FLIPPED = 0.05


def draw(case: Case, n: int | None, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(np.flatnonzero(~case.data.is_test))[:n]


def evidence_of(case: Case, rows: np.ndarray, random: np.ndarray | None = None) -> Evidence:
    """Rows that are not `random` were chosen by the model. With None, nobody knows."""
    no = np.zeros(len(rows), bool)
    features, answers = case.data.features.take(rows), case.data.truth[rows].astype(np.int8)
    origins = (no, no) if random is None else (random, ~random)
    return Evidence(features, answers, np.arange(len(rows)), *origins, no)


def estimate_and_truth(
    case: Case,
    fit: Fit,
    evidence: Evidence,
    rows: np.ndarray,
    *,
    names: Names | None = None,
    folders: np.ndarray | None = None,
    own: np.ndarray | None = None,
) -> tuple[Quality, Measures, Measures]:
    """What fewtag says, and what is so on all the unlabelled rows and on the test rows.

    `own` holds a person's thresholds, or NaN. `names` serve the fits by folder.
    """
    vectors, sample = case.data.vectors, case.summary.sample
    folders = np.full(len(vectors), "") if folders is None else folders
    own = np.full(len(case.data.tags), np.nan) if own is None else own
    thresholds = choose_thresholds(fit.expected(sample))
    probabilities, rest = fit.scorer.probabilities(case.data.features), unlabelled_rows(case, rows)
    everything = Scored(
        vectors, probabilities, probabilities >= thresholds, np.arange(len(vectors)), folders
    )

    def refit(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        part = evidence_of(case, rows[split[0]])
        without = case.fit(part, names, previous=fit)
        scores = without.scorer.probabilities(case.data.features.take(rows[split[1]]))
        cuts = choose_thresholds(without.expected(sample))
        return scores, cuts, scores >= cuts

    cuts = held_out_thresholds(fit, evidence, thresholds)
    held_out = hold_out(
        evidence,
        replace(everything[rows], probabilities=fit.held_out, given=fit.held_out >= cuts),
        cuts,
        everything[np.random.default_rng(0).permutation(rest)[:MOST_ROWS]],
        unlabelled_count=len(rest),
        refit=refit,
        seed=0,
    ).with_thresholds(own)
    given = held_out.probabilities >= held_out.thresholds[held_out.folds]
    quality = estimate_quality(held_out, given, [None] * len(own))
    given = probabilities >= np.where(np.isnan(own), thresholds, own)
    on_rest, on_test = (
        measure(case.data.truth[kept], probabilities[kept], given[kept])
        for kept in (rest, case.data.is_test)
    )
    return quality, on_rest, on_test


def unlabelled_rows(case: Case, rows: np.ndarray) -> np.ndarray:
    return np.setdiff1d(np.arange(len(case.data.vectors)), rows)


def check_estimates(case: Case, n: int, names: Names | None, seeds: int) -> list:
    truths, errors, widths, overall, per_tag = [], [], [], [], []
    for seed in range(seeds):
        rows = draw(case, n, seed)
        evidence = evidence_of(case, rows)
        quality, true, on_test = estimate_and_truth(case, case.fit(evidence, names), evidence, rows)
        if (estimate := quality.micro_f1) is None:
            continue
        truths.append(100 * true.micro_f1)
        errors.append([100 * (estimate.value - each.micro_f1) for each in (true, on_test)])
        widths.append(100 * (estimate.high - estimate.low))
        overall.append(estimate.low <= true.micro_f1 <= estimate.high)
        per_tag += [
            interval.low <= rate <= interval.high
            for said, found in zip(quality.tags, true.tags, strict=True)
            for interval, rate in [(said.precision, found.precision), (said.recall, found.recall)]
            if interval and rate is not None
        ]
    return [
        np.mean(truths),
        *(f"{each.mean():+.1f} ({np.abs(each).max():.1f})" for each in np.transpose(errors)),
        np.mean(widths),
        f"{sum(overall)} of {len(overall)}",
        f"{np.mean(per_tag):.0%} of {len(per_tag)}",
    ]


def peer_orders(evidence: Evidence, strength: float) -> tuple[np.ndarray, np.ndarray]:
    """Flat entries, most suspect first: by a probe out of fold, and by cleanlab on that probe."""
    from cleanlab.multilabel_classification.filter import find_multilabel_issues_per_class
    from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class

    probe, X = LogisticRegression(C=strength, max_iter=1000), unit_rows(evidence.vectors)
    probabilities = np.column_stack(
        [cross_val_predict(probe, X, y, method="predict_proba")[:, 1] for y in evidence.answers.T]
    )
    labels = [np.flatnonzero(row).tolist() for row in evidence.answers]
    flagged = find_multilabel_issues_per_class(labels, probabilities, n_jobs=1)
    scores = get_label_quality_scores_per_class(labels, probabilities)
    return (
        np.argsort(-np.abs(evidence.answers - probabilities), axis=None),
        np.argsort(scores - flagged, axis=None),
    )


def check_suspects(case: Case, n: int | None, seeds: int) -> list:
    ours, peers = [], []
    for seed in range(seeds):
        clean = evidence_of(case, draw(case, n, seed))
        count = round(FLIPPED * clean.answers.size)
        lots = np.random.default_rng([seed, 1]).permutation(clean.answers.size)
        flipped = (lots < count).reshape(clean.answers.shape)
        evidence = replace(clean, answers=clean.answers ^ flipped)
        rows, columns, _ = rank_suspects(evidence, case.fit(evidence, case.names).held_out)
        ours.append(100 * flipped[rows[:count], columns[:count]].mean())
        orders = np.array([peer_orders(evidence, strength) for strength in PROBE_STRENGTHS])
        peers.append(100 * flipped.ravel()[orders[..., :count]].mean(axis=-1))
    fewtag = f"{np.mean(ours):.1f} ({min(ours):.1f})"
    return [len(flipped), count, fewtag, *np.mean(peers, axis=0).max(axis=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["estimates", "suspects"])
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    if arguments.only != "suspects":
        errors = "Error, unlabelled (worst)", "Error, test (worst)"
        intervals = "Interval's width", "It holds", "Tags' intervals hold"
        print_header("Collection", "Labels", "Names", "True micro F1", *errors, *intervals)
        for name in COLLECTIONS:
            case = case_of(name)
            for n, names in (200, case.names), (200, None), (450, case.names):
                figures = check_estimates(case, n, names, arguments.seeds)
                print_row(name, n, "yes" if names else "no", *figures)
    if arguments.only != "estimates":
        print_header("Labels", "Flips", "fewtag (worst)", "Probe", "cleanlab")
        for n in (200, None):
            print_row(*check_suspects(case_of("scenes"), n, arguments.seeds))


if __name__ == "__main__":
    main()
