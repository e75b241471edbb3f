"""Are the suspect answers the wrong ones?"""

import argparse
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.accuracy.cases import PROBE_STRENGTHS, Case, case_of, print_header, print_row
from fewtag.learn.active.suspects import rank_suspects
from fewtag.learn.records import Evidence
from fewtag.learn.space import unit_rows

FLIPPED = 0.05


def draw(case: Case, n: int | None, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(np.flatnonzero(~case.data.is_test))[:n]


def evidence_of(case: Case, rows: np.ndarray, random: np.ndarray | None = None) -> Evidence:
    """Rows that are not `random` were chosen by the model. With None, nobody knows."""
    no = np.zeros(len(rows), bool)
    features, answers = case.data.features.take(rows), case.data.truth[rows].astype(np.int8)
    origins = (no, no) if random is None else (random, ~random)
    return Evidence(features, answers, np.arange(len(rows)), *origins, no)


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
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    print_header("Labels", "Flips", "fewtag (worst)", "Probe", "cleanlab")
    for n in (200, None):
        print_row(*check_suspects(case_of("scenes"), n, arguments.seeds))


if __name__ == "__main__":
    main()
