"""The paper's experiment: hide the labels of most training images, and tag the test images.

Test rows are only ever scored. The paper's three models get their weights and their cut from
training rows set aside for that; `--method multitask` sees nothing but the draw's own labels.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from joblib import Memory

from benchmarks.loeff.tuning import FIRST_GUESS, MODELS, TUNED, Choices, per_word, thresholds, tune
from fewtag.core.features import Features
from fewtag.learn.evaluation.metrics import measure
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.learn.model.linear.summary import VectorSummary, summarise_vectors
from fewtag.learn.papers.loeff.design import Design
from fewtag.learn.papers.loeff.path import RegularisationPath, margins
from fewtag.learn.papers.loeff.published import fit_published
from fewtag.learn.records import Evidence

DRAWS = {1.0: 1, 0.5: 3, 0.1: 5, 0.01: 10}
"""By labelled share. The small draws vary most, and cost least."""
PRODUCT = "--method multitask"
_FEW = 0.1
"""Up to this share, the rows set aside outnumber the labelled ones, so PRODUCT is run too."""


class Figures(NamedTuple):
    precision: float
    recall: float
    f1: float
    macro_f1: float
    map: float


@dataclass(frozen=True)
class Result:
    """One model's figures on the test rows, for one draw."""

    model: str
    threshold: str
    share: float
    settings: dict[str, float | None]
    figures: Figures


class _Rows(NamedTuple):
    vectors: np.ndarray
    answers: np.ndarray


def run_protocol(
    vectors: np.ndarray,
    truth: np.ndarray,
    is_test: np.ndarray,
    draws: dict[float, int],
    *,
    standardise: bool,
    memory: Memory,
) -> list[Result]:
    """Every model, threshold, share and draw, for (n, d) vectors and their (n, m) truth.

    Each tuning and each draw is kept in `memory` as it ends.
    """
    answers = truth.astype(np.int8)
    training, test = (_Rows(vectors[rows], answers[rows]) for rows in (~is_test, is_test))
    total = len(training.vectors)
    # The measure depends on how many images it sees, so a validation set is as large as the test.
    set_size = min(len(test.vectors), total // 8)
    summary = summarise_vectors(training.vectors, seed=0, standardise=standardise)
    # The rows already tell collections and encoders apart.
    papers_models = memory.cache(_papers_models, ignore=["summary"])
    product = memory.cache(_product, ignore=["summary"])
    results, choices = [], FIRST_GUESS
    for share in sorted(draws):
        count = max(round(share * total), 1)
        choices = memory.cache(tune)(
            *training, count, choices, set_size=set_size, standardise=standardise
        )
        for seed in range(draws[share]):
            drawn = np.random.default_rng([seed, count]).permutation(total)[:count]
            labelled = _Rows(training.vectors[drawn], training.answers[drawn])
            for key, figures in papers_models(labelled, test, summary, choices).items():
                results.append(Result(*key, share, choices[key]._asdict(), figures))
            if share <= _FEW:
                results.append(Result(PRODUCT, TUNED, share, *product(labelled, test, summary)))
    return results


def _papers_models(
    labelled: _Rows, test: _Rows, summary: VectorSummary, choices: Choices
) -> dict[tuple[str, str], Figures]:
    design = Design.padded(summary.space(labelled.vectors), summary.smoothness)
    solve = cache(RegularisationPath(design, labelled.answers).solve)
    test_rows, figures = summary.space(test.vectors), {}
    for (model, threshold), choice in choices.items():
        weights = solve(choice.alpha, choice.manifold, penalty=MODELS[model])
        scores = margins(test_rows, weights)
        (levels,) = thresholds(weights, summary, [choice.cut])
        figures[model, threshold] = _figures(test.answers, scores, scores > levels)
    return figures


def _product(labelled: _Rows, test: _Rows, summary: VectorSummary) -> tuple[dict, Figures]:
    """The settings that `fewtag tag --method multitask` arrives at, and how well its tags do."""
    every = np.ones(len(labelled.vectors), bool)
    vectors, groups = labelled.vectors.astype(np.float32), np.arange(len(every))
    evidence = Evidence(
        Features.of_vectors(vectors), labelled.answers, groups, every, ~every, ~every
    )
    fit = fit_published(evidence, summary, seed=0)
    probabilities = fit.scorer.probabilities(Features.of_vectors(test.vectors))
    sample = fit.expected(Features.of_vectors(summary.sample))
    given = probabilities >= choose_thresholds(sample)
    return fit.settings, _figures(test.answers, probabilities, given)


def _figures(answers: np.ndarray, scores: np.ndarray, given: np.ndarray) -> Figures:
    measures = measure(answers, scores, given)
    precision, recall, _ = per_word(answers == 1, given)
    return Figures(precision, recall, measures.annotation_f1, measures.macro_f1, measures.map)
