"""What more labels, the unlabelled images and the names each added, on the user's own labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fewtag.learn.evaluation.folds import make_splits, with_enough_held_out
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.model.linear.propagation import Propagation
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.summary import VectorSummary, summarise_vectors
from fewtag.learn.model.linear.training import Settings, Trainer, usual_settings
from fewtag.learn.names import Names
from fewtag.learn.records import UNKNOWN, Evidence, Split
from fewtag.learn.space import thinned

_ENOUGH_GROUPS = 10
_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_ON_CURVE = 4
_CENTRING_ROWS = 2000
_COMPARED_ROWS = 2000


@dataclass(frozen=True)
class Explanation:
    """Mean average precision, from 0 to 1, on labelled images that the model did not see."""

    curve: list[tuple[int, float]]
    """By the number of labelled images fitted to, rising. With names it starts at none."""
    steps: list[tuple[str, float]]
    """Each step adds one kind of evidence. The last is the end of the curve."""


def explain(
    evidence: Evidence,
    summary: VectorSummary,
    names: Names | None,
    *,
    seed: int,
    propagation: float = 0,
) -> Explanation | None:
    """Cross-validate the default model at its usual settings. None means too few labels to say.

    `propagation` is the weight that validation gave the graph, which usually has none.
    """
    if len(np.unique(evidence.groups)) < _ENOUGH_GROUPS:
        return None
    splits = with_enough_held_out(make_splits(evidence.groups, seed))
    answers = np.where(evidence.partial[:, None], evidence.answers == 1, evidence.answers)
    answers = answers[np.concatenate([test for _, test in splits])]
    telling = (answers == 1).any(0) & (answers == 0).any(0)
    if not telling.any():
        return None
    answers[:, ~telling] = UNKNOWN
    others = thinned(summary.sample, _COMPARED_ROWS)
    graph = Propagation(evidence, summary)

    def quality(trainer: Trainer, settings: Settings, folds: list[Split]) -> float:
        places = []
        for train, test in folds:
            model = trainer.scorer(trainer.solve(train, settings), settings)
            model = replace(model, graph=graph.term(train, settings.propagation))
            places.append(_places(model, evidence.vectors[test], others))
        return mean_average_precision(answers, np.vstack(places))

    own = summarise_vectors(thinned(evidence.vectors, _CENTRING_ROWS), seed=seed)
    trainer, usual = Trainer(evidence, summary, None), usual_settings(named=False)
    alone = quality(Trainer(evidence, own, None), replace(usual, self_training=0), splits)
    usual = replace(usual, propagation=propagation)
    steps = [("Labels alone", alone), ("Plus unlabelled images", quality(trainer, usual, splits))]
    if names is not None:
        trainer = Trainer(evidence, summary, names)
        usual = replace(usual_settings(named=True), propagation=propagation)
        steps.append(("Plus tag names", quality(trainer, usual, splits)))

    most = round(np.mean([len(train) for train, _ in splits]))
    sizes = [round(share * most) for share in _SHARES if share * most >= _FEWEST_ON_CURVE]
    rng = np.random.default_rng(seed)
    shuffled = [(rng.permutation(train), test) for train, test in splits]
    curve = [
        (size, quality(trainer, usual, [(train[:size], test) for train, test in shuffled]))
        for size in ([0, *sizes] if names else sizes)
    ]
    return Explanation([*curve, (most, steps[-1][1])], steps)


def _places(model: LinearScorer, vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each tag, how many of the `others` each vector outranks.

    The folds' own scores cannot be ranked together: the fold that holds a rare tag's yeses was
    fitted without them, and scores everything lower.
    """
    scores = model.scores(model.space(vectors))
    reference = np.sort(model.scores(model.space(others)), axis=0)
    below = np.array(list(map(np.searchsorted, reference.T, scores.T))).T
    return below + expit(scores, dtype=float) / 2  # Those in one place keep their order.
