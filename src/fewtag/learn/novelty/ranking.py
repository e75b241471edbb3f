"""Ranking a collection by how unlike its labelled pictures each one is."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import linalg

from fewtag.core.features import Block, Features
from fewtag.learn.graphs.neighbours import nearest_among
from fewtag.learn.model.summary import Summary
from fewtag.learn.novelty.distances import Gaussian, in_parts, standard_scores
from fewtag.learn.novelty.kinds import Neighbourhoods
from fewtag.learn.novelty.odd_patches import PatchBank
from fewtag.learn.space import leading_axes

POOL = 4000
"""The first so many items stand for the collection, so the work grows linearly."""
_AXES = 256
_CORE_SHARE = 0.75
_MOST_NEIGHBOURS = 100
_RIDGE = 3.0
_SEPARATIONS = 0.3, 0.7
"""In standard deviations: from no trust in what defects share, to full trust."""
_DIRECTION_WEIGHT, _NEIGHBOUR_WEIGHT, _NEIGHBOURS = 2.0, 0.5, 3
_DISTANCE_WEIGHT = 0.75


class Basis(StrEnum):
    """What the pictures are compared with."""

    COLLECTION = "collection"
    """Nothing is labelled, so the unusual are the outliers."""
    EXAMPLES = "examples"
    """All labelled pictures have the same tags, or none: they show what is normal."""
    CLASSES = "classes"
    MODEL = "model"
    """Nothing is labelled here, and a saved model knows the folder that it came from."""

    @classmethod
    def of(cls, answers: np.ndarray) -> "Basis":
        if not len(answers):
            return cls.COLLECTION
        yeses = answers == 1
        return cls.EXAMPLES if (yeses == yeses[0]).all() else cls.CLASSES


@dataclass(frozen=True)
class Ranking:
    basis: Basis
    scores: np.ndarray
    """For each item, in standard deviations above the mean of the unlabelled ones."""
    bank: PatchBank | None
    """It can say where a picture is unusual."""


def rank_unusual(
    features: Features, summary: Summary, labelled: np.ndarray, answers: np.ndarray
) -> Ranking:
    """`features` are in a random order, and `answers` has a row for each of the `labelled`."""
    basis, is_open = Basis.of(answers), np.ones(len(features), bool)
    is_open[labelled] = False
    if is_open.sum() < 2:
        return Ranking(basis, np.zeros(len(features), np.float32), None)
    rows = _coordinates(summary.points(features))
    if basis is Basis.COLLECTION:
        scores = _outliers(rows)
        usual = np.flatnonzero(scores <= np.median(scores))
    else:
        scores, usual = standard_scores(_distances(rows, rows[labelled]), is_open), labelled
    bank = PatchBank.of(features.take(usual), summary.patches) if summary.patches else None
    if basis is Basis.EXAMPLES:
        if bank:
            scores += standard_scores(bank.scores(features), is_open)
        scores = _with_common_defects(scores, rows, is_open)
    elif basis is Basis.CLASSES:
        around = Neighbourhoods.of(rows[:POOL], rows[labelled], ~is_open[:POOL])
        scores = _DISTANCE_WEIGHT * scores + standard_scores(around.gaps(rows), is_open)
    return Ranking(basis, standard_scores(scores, is_open), bank)


def rank_by_model(
    features: Features, novelty: Callable[[Features], np.ndarray], bank: PatchBank | None = None
) -> Ranking:
    """By a saved model's `novelty`, which also finds a new kind too common to be an outlier."""
    rows = np.arange(len(features))
    parts = (features.take(part) for part in np.array_split(rows, 1 + len(rows) // POOL))
    return Ranking(Basis.MODEL, standard_scores(np.concatenate([*map(novelty, parts)]), rows), bank)


def _coordinates(points: Block) -> np.ndarray:
    """Along the main axes; and last, the distance from them, where a foreign picture shows."""
    pool = points[:POOL]
    axes = leading_axes(pool, _AXES, seed=0)

    def reduced(rows: np.ndarray) -> np.ndarray:
        along = rows @ axes
        left_over = np.maximum(np.vecdot(rows, rows) - np.vecdot(along, along), 0)
        return np.column_stack([along, np.sqrt(left_over)])

    return np.vstack([reduced(pool), in_parts(points, np.arange(len(pool), len(points)), reduced)])


def _distances(rows: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return in_parts(rows, np.arange(len(rows)), Gaussian.of(usual).log_distances)


def _outliers(rows: np.ndarray) -> np.ndarray:
    """The greater of two distances: to a far neighbour, and from the collection's core.

    Outliers that resemble each other can hide from either one, but seldom from both.
    """
    pool, everything = rows[:POOL], np.arange(len(rows))
    count = min(len(pool) // 10 + 2, _MOST_NEIGHBOURS)
    apart = in_parts(rows, everything, lambda part: nearest_among(part, pool, count)[1][:, -1])
    core = np.flatnonzero(apart[:POOL] <= np.quantile(apart[:POOL], _CORE_SHARE))
    gaussian = Gaussian.of(pool[core])
    from_core = in_parts(rows, everything, gaussian.log_distances)
    from_core[:POOL] = gaussian.log_distances(pool, core)
    return np.maximum(standard_scores(apart, everything), standard_scores(from_core, everything))


def _with_common_defects(scores: np.ndarray, rows: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Add what defects share: a direction away from the examples, and each other as neighbours.

    Where defects are rare both are noise, so they count only as far as that direction tells the
    examples from the rest.
    """
    away = standard_scores(_against_the_rest(rows, is_open), is_open)
    if not (trust := direction_trust(-away[~is_open].mean(), (~is_open).sum())):
        return scores
    scores = scores + trust * _DIRECTION_WEIGHT * away
    places = nearest_among(rows, rows[:POOL], _NEIGHBOURS + 1)[0]
    in_pool = np.arange(len(rows)) < POOL  # Those find themselves first.
    neighbours = np.where(in_pool[:, None], places[:, 1:], places[:, :-1])
    return scores + trust * _NEIGHBOUR_WEIGHT * scores[neighbours].mean(1)


def direction_trust(separation: float, examples: int) -> float:
    """From 0 to 1. With few examples, much of their separation could be chance."""
    return float(np.interp(separation - max(examples**-0.5 - 0.2, 0), _SEPARATIONS, (0, 1)))


def _against_the_rest(rows: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Ridge regression of the unlabelled on the examples, each row scored as if left out."""
    fitted = np.concatenate([np.flatnonzero(x)[:POOL] for x in (is_open, ~is_open)])
    x, y = rows[fitted] - rows[fitted].mean(0), is_open[fitted] - is_open[fitted].mean()
    ridge = _RIDGE * max(len(x) / 300, 1) ** 0.5 * np.eye(x.shape[1], dtype=np.float32)
    solved = linalg.solve(x.T @ x + ridge, x.T, assume_a="pos")
    scores = (rows - rows[fitted].mean(0)) @ (solved @ y.astype(np.float32))
    leverage = np.vecdot(x, solved.T)
    scores[fitted] = (scores[fitted] - leverage * y) / (1 - leverage)
    return scores
