"""Each item as a short point, from which clusters and the map are made.

Items come in a random order, so the first are a sample. The costly steps see only those landmarks,
and every other item follows its nearest ones. Time and memory thus grow linearly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewtag.core.features import Features
from fewtag.learn.graphs.neighbours import exact_neighbours, nearest_among
from fewtag.learn.papers.zhuang.topics.corpus import Corpus
from fewtag.learn.papers.zhuang.topics.em import TopicModel, fit_topics, starting_topics
from fewtag.learn.space import eigen, unit_rows

LANDMARKS = 4000
AXES = 64
_NEIGHBOURS = 5
_ITEMS_A_NEIGHBOUR = 10
_ITEMS_AT_ONCE = 2000
_TOPICS, _TOPIC_PRIOR, _TOPIC_ROUNDS = 30, 0.5, 40

Describe = Callable[[Features], np.ndarray]


@dataclass(frozen=True)
class Cloud:
    """Points of length 1, each with its nearest landmarks."""

    points: np.ndarray
    neighbours: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        landmarks, others = points[:LANDMARKS], points[LANDMARKS:]
        count = min(_NEIGHBOURS, len(points) // _ITEMS_A_NEIGHBOUR)
        neighbours = exact_neighbours(landmarks, count)[0]
        if len(others):
            neighbours = np.vstack([neighbours, nearest_among(others, landmarks, count)[0]])
        return cls(points, neighbours.astype(np.int32))

    def smoothed(self) -> np.ndarray:
        """Each point moved towards its neighbours, twice, which draws the kinds apart.

        A neighbour pulls by its likeness, so that a rare kind is not drawn into a common one.
        """
        points = self.points
        pulls = [np.vecdot(points, points[each]).clip(0)[:, None] for each in self.neighbours.T]
        for _ in range(2):
            pairs = zip(pulls, self.neighbours.T, strict=True)
            points = unit_rows(sum((pull * points[each] for pull, each in pairs), points))
        return points


def reduced(describe: Describe, features: Features, advance: Callable[[int], None]) -> np.ndarray:
    """The items' descriptions on the landmarks' principal axes, at length 1."""
    sample = describe(features.take(slice(LANDMARKS)))
    mean = sample.mean(0)
    sample = sample - mean
    axes = eigen(sample.T @ sample)[1][:, -AXES:]
    parts = [unit_rows(sample @ axes)]
    advance(len(sample))
    for start in range(LANDMARKS, len(features), _ITEMS_AT_ONCE):
        rows = describe(features.take(slice(start, start + _ITEMS_AT_ONCE)))
        parts.append(unit_rows((rows - mean) @ axes))
        advance(len(rows))
    return np.vstack(parts)


def by_topics(counts: np.ndarray, seed: int) -> Describe:
    """Describe counts of visual words by their topics, from latent Dirichlet allocation.

    Distances between the shares' square roots are Hellinger's.
    """
    corpus = Corpus(counts[:LANDMARKS])
    start = TopicModel(starting_topics(corpus, _TOPICS, np.random.RandomState(seed)), _TOPIC_PRIOR)
    model = fit_topics(corpus, start, _TOPIC_ROUNDS)
    return lambda features: np.sqrt(model.shares(Corpus(features.vectors)))
