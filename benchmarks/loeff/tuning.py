"""The paper's three models, and the choice of their weights and cuts from training rows alone."""

from functools import cache
from typing import NamedTuple

import numpy as np

from fewtag.learn.model.linear.summary import VectorSummary, summarise_vectors
from fewtag.learn.optim.penalties import frobenius, trace_norm
from fewtag.learn.papers.loeff.design import Design
from fewtag.learn.papers.loeff.path import RegularisationPath, margins
from fewtag.learn.papers.loeff.tuning import Setting, climb


class Choice(NamedTuple):
    alpha: float
    manifold: float
    cut: float | None = None
    """None gives a word where its margin is above 0; c, where it is c deviations above its mean."""


FULL_MODEL = "trace norm, manifold"
MODELS = {"Frobenius": frobenius, "trace norm": trace_norm, FULL_MODEL: trace_norm}
ZERO, TUNED = "zero", "tuned"
CUTS = {ZERO: [None], TUNED: np.arange(0.5, 5, 0.25).tolist()}
Choices = dict[tuple[str, str], Choice]
"""By model and kind of threshold."""
FIRST_GUESS: Choices = {
    (model, threshold): Choice(0.5, 16 if model == FULL_MODEL else 0)
    for model in MODELS
    for threshold in CUTS
}
_ALPHAS = [2.0**power for power in range(-10, 4)]
_MANIFOLDS = [4**power for power in range(6)]
_VALIDATION_SETS = 2
_TUNING_ROWS = 900
_MOST_REPEATS = 6


def tune(
    vectors: np.ndarray,
    answers: np.ndarray,
    count: int,
    starts: Choices,
    *,
    set_size: int,
    standardise: bool,
) -> Choices:
    """The best choices near `starts` for `count` labelled rows.

    This is the same experiment within the training rows: two sets of them stand in for the test.
    """
    shuffled = np.random.default_rng(0).permutation(len(vectors))
    *sets, pool = np.split(shuffled, set_size * np.arange(1, _VALIDATION_SETS + 1))
    summary = summarise_vectors(vectors[pool], seed=0, standardise=standardise)
    rows = summary.space(vectors)
    repeats = np.clip(min(_TUNING_ROWS, len(pool)) // count, 1, _MOST_REPEATS)
    draws = [pool[start * count :][:count] for start in range(repeats)]
    paths = [
        RegularisationPath(Design.padded(rows[drawn], summary.smoothness), answers[drawn])
        for drawn in draws
    ]
    cuts = CUTS[ZERO] + CUTS[TUNED]

    @cache
    def f1_by_cut(model: str, alpha: float, manifold: float) -> dict[float | None, float]:
        f1s = []
        for path in paths:
            weights = path.solve(alpha, manifold, penalty=MODELS[model], tol=3e-4)
            levels = thresholds(weights, summary, cuts)
            for held in sets:
                scores, truth = margins(rows[held], weights), answers[held] == 1
                f1s.append([per_word(truth, scores > level)[2] for level in levels])
        return dict(zip(cuts, np.mean(f1s, axis=0), strict=True))

    def choose(model: str, threshold: str) -> Choice:
        def best_cut(setting: Setting) -> tuple[float, float | None]:
            f1s = f1_by_cut(model, *setting)
            cut = max(CUTS[threshold], key=f1s.__getitem__)
            return f1s[cut], cut

        start = Setting(*starts[model, threshold][:2])
        manifolds = _MANIFOLDS if model == FULL_MODEL else [0]
        best = climb(lambda setting: best_cut(setting)[0], start, _ALPHAS, manifolds)
        return Choice(*best, best_cut(best)[1])

    return {key: choose(*key) for key in starts}


def thresholds(
    weights: np.ndarray, summary: VectorSummary, cuts: list[float | None]
) -> list[np.ndarray]:
    """Each cut as one margin for each word, from the margins' spread over the training images."""
    centre, slopes = summary.spherical.rows.mean(0), weights[:-1]
    squares = (slopes * (summary.covariance @ slopes)).sum(0)
    deviation = np.sqrt(np.maximum(squares - (centre @ slopes) ** 2, 0))
    mean = margins(centre, weights)
    return [np.zeros_like(mean) if cut is None else mean + cut * deviation for cut in cuts]


def per_word(truth: np.ndarray, given: np.ndarray) -> tuple[float, float, float]:
    """Mean precision and recall over the words that occur, and their harmonic mean."""
    true = np.count_nonzero(truth, axis=0)
    occurs = true > 0
    hits = np.count_nonzero(truth & given, axis=0)[occurs]
    precision = float(np.mean(hits / np.maximum(np.count_nonzero(given, axis=0)[occurs], 1)))
    recall = float(np.mean(hits / true[occurs]))
    return precision, recall, 2 * precision * recall / max(precision + recall, 1e-12)
