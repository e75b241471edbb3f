"""Do chosen labels teach more than random ones? Simulated on Corel5k.

Labels come from the training rows, and every figure from the test rows.
"""

import argparse

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.accuracy.cases import Case, case_of, print_header, print_row
from benchmarks.accuracy.coverage import estimate_and_truth
from benchmarks.accuracy.trust import draw, evidence_of
from fewtag.learn.active.selection import pick_for_tag, pick_varied, suggest
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence, Fit
from fewtag.learn.scorer import Scorer

ROUND, ROUNDS, RANDOM_LABELS = 50, 6, 450
PAGE, PAGES = 25, 8
COMMONEST = 30


def quick_scorer(case: Case, evidence: Evidence, names: Names | None) -> Scorer:
    return case.fit(evidence, names, validate=False).scorer


def unlabelled(case: Case, rows: np.ndarray) -> np.ndarray:
    return np.setdiff1d(np.flatnonzero(~case.data.is_test), rows)


def suggested(case: Case, names: Names | None, seed: int) -> tuple[np.ndarray, Evidence]:
    """The rows of all rounds, and their labels."""
    vectors, rows, random = case.data.vectors, np.zeros(0, int), np.zeros(0, bool)
    for turn in range(ROUNDS):
        evidence = evidence_of(case, rows, random)
        scorer = quick_scorer(case, evidence, names) if turn else None
        picked, drawn = suggest(
            vectors,
            unlabelled(case, rows),
            ROUND,
            score=scorer
            and (lambda at, scorer=scorer: scorer.probabilities(case.data.features.take(at))),
            evidence=evidence,
            seed=seed * ROUNDS + turn,
            labelled_rows=rows,
            are_copies=lambda a, b: np.array_equal(vectors[a], vectors[b]),
        )
        rows, random = np.r_[rows, picked], np.r_[random, drawn]
    return rows, evidence_of(case, rows, random)


def paged(case: Case, names: Names | None) -> np.ndarray:
    """For a case of one tag, as on the review page. Until a yes: the likeliest, or varied ones."""
    vectors, rows = case.data.vectors, np.zeros(0, int)
    for page in range(PAGES):
        free, yes = unlabelled(case, rows), case.data.truth[rows, 0]
        if not (names or yes.any()):
            rows = np.r_[rows, pick_varied(vectors, free, PAGE, seed=page)]
            continue
        scorer = quick_scorer(case, evidence_of(case, rows, np.zeros(len(rows), bool)), names)
        chances = scorer.probabilities(case.data.features)[:, 0]
        if yes.any():
            picked = pick_for_tag(
                vectors, free, chances, PAGE, yes_rows=rows[yes], no_rows=rows[~yes], seed=0
            )
        else:
            picked = free[np.argsort(-chances[free])[:PAGE]]
        rows = np.r_[rows, picked]
    return rows


def mean_precision(case: Case, fit: Fit) -> float:
    scores = fit.scorer.probabilities(case.test_features)
    pairs = zip(case.test_truth.T, scores.T, strict=True)
    return 100 * np.mean(
        [average_precision_score(yes, column) for yes, column in pairs if yes.any()]
    )


def paired(runs: list[list[float]]) -> tuple[float, float, str]:
    """Both means, and the second's gain with its standard error."""
    gains = np.diff(runs).ravel()
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return *np.mean(runs, axis=0), f"{gains.mean():+.1f} ± {error:.1f}"


def compare_rounds(case: Case, seeds: int) -> None:
    print_header(
        "Names", "450 random", "300 suggested", "Gain", "Estimate minus truth", "Interval holds"
    )
    for names in (case.names, None):
        runs, errors, held = [], [], 0
        for seed in range(seeds):
            usual = case.fit(evidence_of(case, draw(case, RANDOM_LABELS, seed)), names)
            rows, evidence = suggested(case, names, seed)
            fit = case.fit(evidence, names)
            runs.append([mean_precision(case, usual), mean_precision(case, fit)])
            quality, true = estimate_and_truth(case, fit, evidence, rows)
            if estimate := quality.micro_f1:
                errors.append(f"{100 * (estimate.value - true.micro_f1):+.1f}")
                held += estimate.low <= true.micro_f1 <= estimate.high
        holds = f"{held} of {len(errors)}"
        print_row("yes" if names else "no", *paired(runs), ", ".join(errors), holds)


def compare_pages(case: Case) -> None:
    print_header("Names", "200 random", "200 in pages", "Gain")
    commonest = np.argsort(-case.data.truth[~case.data.is_test].sum(axis=0))[:COMMONEST]
    for with_names in (True, False):
        runs = []
        for tag in commonest:
            one = case.only([case.data.tags[tag]])
            names = one.names if with_names else None
            choices = draw(one, PAGE * PAGES, tag), paged(one, names)
            fits = (one.fit(evidence_of(one, rows), names, validate=False) for rows in choices)
            runs.append([mean_precision(one, fit) for fit in fits])
        print_row("yes" if with_names else "no", *paired(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["rounds", "pages"])
    parser.add_argument("--seeds", type=int, default=3, help="at least 2")
    arguments = parser.parse_args()
    if arguments.only != "pages":
        compare_rounds(case_of("corel5k"), arguments.seeds)
    if arguments.only != "rounds":
        compare_pages(case_of("corel5k"))


if __name__ == "__main__":
    main()
