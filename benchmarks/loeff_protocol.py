"""The paper's experiment: hide the labels of most training images, and tag the test images.

Test rows are only ever scored. The paper's three models get their weights and their cut from
training rows set aside for that; `--method multitask` sees nothing but the draw's own labels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtag.learn.metrics import measure
from fewtag.learn.penalties import Penalty, frobenius, trace_norm
from fewtag.learn.published import fit_published
from fewtag.learn.published.problem import Problem, margins
from fewtag.learn.records import Evidence
from fewtag.learn.summary import Summary, summarise
from fewtag.learn.thresholds import choose_thresholds


class Model(NamedTuple):
    penalty: Penalty
    alphas: np.ndarray
    manifolds: tuple[float, ...]


SHARES = (1.0, 0.5, 0.1, 0.01)
FULL_MODEL = "trace norm, manifold"
MODELS = {
    "Frobenius": Model(frobenius, 2.0 ** np.arange(0, -10, -1), (0,)),
    "trace norm": Model(trace_norm, 2.0 ** np.arange(1, -6, -1), (0,)),
    FULL_MODEL: Model(trace_norm, 2.0 ** np.arange(1, -6, -1), (3, 15, 75)),
}
PRODUCT = "--method multitask"
ZERO, TUNED = "zero", "tuned"
CUTS = {ZERO: [None], TUNED: np.arange(0.5, 5, 0.25).tolist()}
"""None gives a word where its margin is above 0; c, where it is c deviations above its mean."""
_VALIDATION_SETS = 2
_TUNING_ROWS = 900
"""Smaller draws than this are repeated when tuning, up to eight times."""


class Choice(NamedTuple):
    alpha: float
    manifold: float
    cut: float | None


@dataclass(frozen=True)
class Result:
    """One model's figures on the test rows, for one draw."""

    model: str
    threshold: str
    share: float
    settings: dict[str, float | None]
    precision: float
    recall: float
    f1: float
    macro_f1: float
    map: float


def run_protocol(
    vectors: np.ndarray, truth: np.ndarray, is_test: np.ndarray, draws: int, standardise: bool
) -> list[Result]:
    """Every model, threshold, share and draw, for (n, d) vectors and their (n, m) truth."""
    training, answers = vectors[~is_test], truth[~is_test].astype(np.int8)
    # The measure depends on how many images it sees, so a validation set is as large as the test.
    tuner = _Tuner(training, answers, min(is_test.sum(), len(training) // 8), standardise)
    summary = summarise(training, seed=0, standardise=standardise)
    rows, test_rows = summary.space(training), summary.space(vectors[is_test])
    results = []
    for share in SHARES:
        count = max(round(share * len(rows)), 1)
        choices = {name: tuner.choose(model, count) for name, model in MODELS.items()}
        for seed in range(draws if share < 1 else 1):
            drawn = np.random.default_rng([seed, count]).permutation(len(rows))[:count]
            for name, model in MODELS.items():
                problem = Problem(rows[drawn], answers[drawn], summary.smoothness)
                for threshold, choice in choices[name].items():
                    weights = problem.solve(choice.alpha, choice.manifold, penalty=model.penalty)
                    scores = margins(test_rows, weights)
                    given = scores > _thresholds(margins(rows, weights), [choice.cut])[0]
                    figures = _figures(truth[is_test], scores, given)
                    results.append(Result(name, threshold, share, choice._asdict(), *figures))
            settings, *outcome = _product(
                training[drawn], answers[drawn], summary, vectors[is_test]
            )
            figures = _figures(truth[is_test], *outcome)
            results.append(Result(PRODUCT, TUNED, share, settings, *figures))
    return results


class _Tuner:
    """The same experiment within the training rows, some of which stand in for the test."""

    def __init__(
        self, vectors: np.ndarray, answers: np.ndarray, size: int, standardise: bool
    ) -> None:
        shuffled = np.random.default_rng(0).permutation(len(vectors))
        *self._sets, self._pool = np.split(shuffled, size * np.arange(1, _VALIDATION_SETS + 1))
        self._summary = summarise(vectors[self._pool], seed=0, standardise=standardise)
        self._rows, self._answers = self._summary.space(vectors), answers

    def choose(self, model: Model, count: int) -> dict[str, Choice]:
        """For each kind of threshold, the best choice with `count` labelled rows."""
        repeats = int(np.clip(min(_TUNING_ROWS, len(self._pool)) // count, 1, 8))
        draws = [self._pool[start * count :][:count] for start in range(repeats)]
        problems = [
            Problem(self._rows[drawn], self._answers[drawn], self._summary.smoothness)
            for drawn in draws
        ]
        scored = [pair for m in model.manifolds for pair in self._path(problems, model, m)]
        return {
            threshold: max((p for p in scored if p[1].cut in cuts), key=lambda p: p[0])[1]
            for threshold, cuts in CUTS.items()
        }

    def _path(
        self, problems: list[Problem], model: Model, manifold: float
    ) -> Iterator[tuple[float, Choice]]:
        """The F1 of each choice, down the alphas until both kinds of threshold get worse."""
        cuts = CUTS[ZERO] + CUTS[TUNED]
        best = np.zeros(2)
        for alpha in model.alphas.tolist():
            fits = (p.solve(alpha, manifold, penalty=model.penalty, tol=3e-4) for p in problems)
            f1s = np.mean([self._validate(weights, cuts) for weights in fits], axis=0)
            yield from ((f1, Choice(alpha, manifold, c)) for f1, c in zip(f1s, cuts, strict=True))
            peaks = np.array([f1s[0], f1s[1:].max()])
            if (peaks < best).all():
                return
            best = np.maximum(best, peaks)

    def _validate(self, weights: np.ndarray, cuts: list[float | None]) -> np.ndarray:
        scores = margins(self._rows, weights)
        thresholds = _thresholds(scores[self._pool], cuts)
        sets = [(self._answers[rows] == 1, scores[rows]) for rows in self._sets]
        return np.mean([[_per_word(yes, s > t)[2] for t in thresholds] for yes, s in sets], axis=0)


def _thresholds(training_scores: np.ndarray, cuts: list[float | None]) -> list[np.ndarray]:
    mean, deviation = training_scores.mean(0), training_scores.std(0)
    return [np.zeros_like(mean) if cut is None else mean + cut * deviation for cut in cuts]


def _product(
    vectors: np.ndarray, answers: np.ndarray, summary: Summary, test_vectors: np.ndarray
) -> tuple[dict, np.ndarray, np.ndarray]:
    """The settings, probabilities and tags that `fewtag tag --method multitask` arrives at."""
    every = np.ones(len(vectors), bool)
    groups = np.arange(len(vectors))
    evidence = Evidence(vectors.astype(np.float32), answers, groups, every, ~every, ~every)
    fit = fit_published(evidence, summary, seed=0)
    probabilities = fit.scorer.probabilities(test_vectors)
    thresholds = choose_thresholds(fit, evidence, summary.sample)
    return fit.settings, probabilities, probabilities >= thresholds


def _per_word(truth: np.ndarray, given: np.ndarray) -> tuple[float, float, float]:
    """Mean precision and recall over the words that occur, and their harmonic mean."""
    occurs = truth.any(0)
    hits = (truth & given).sum(0)[occurs]
    precision = float(np.mean(hits / np.maximum(given.sum(0)[occurs], 1)))
    recall = float(np.mean(hits / truth.sum(0)[occurs]))
    return precision, recall, 2 * precision * recall / max(precision + recall, 1e-12)


def _figures(truth: np.ndarray, scores: np.ndarray, given: np.ndarray) -> tuple[float, ...]:
    measures = measure(truth.astype(np.int8), scores, given)
    precision, recall, _ = _per_word(truth, given)
    return precision, recall, measures.annotation_f1, measures.macro_f1, measures.map
