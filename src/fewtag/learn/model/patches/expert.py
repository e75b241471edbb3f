"""The expert on patches: a direction for each tag, and how much its best patch should count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from fewtag.core.features import PATCHES, Features
from fewtag.core.patches import rotate
from fewtag.core.records import Pointer
from fewtag.learn.experts import Expert, Learned, Task, Vote, pooled
from fewtag.learn.model.patches.doubts import doubts_about_names
from fewtag.learn.model.patches.instances import MOST_YESES, Yeses, learn_directions
from fewtag.learn.model.patches.sample import PatchSample, with_held_patches
from fewtag.learn.odds import correlations
from fewtag.learn.records import UNKNOWN, Evidence
from fewtag.learn.scorer import Arrays

_DISPLACES, _SLOPE = 0.6, 1.55
"""At weight 1: the share of the whole image's log odds that goes, and the log odds for each
standard deviation of the best patches' scores."""
_GREATEST_WEIGHT = 1.4
_PEAK_SHARE, _PEAK_ITEMS = 0.02, 5
_SALIENCES, _USUAL_WEIGHTS = (4.0, 6.5), (0.18, 0.75)
_LEAST_SPREAD = 0.5
"""Of the best patches' scores. A few images can be alike by chance."""
_RELIABLE_YESES = 1.5
"""With so many yeses and no name, a tag's patches count half. A pointer is worth two more."""
_POINTER_YESES = 2
_SMALL_AREA = 0.25
_TILED_WEIGHT = 1.25
"""A tile's patches hold its whole vector too, so the linear expert has little to add."""
_COUNTING_ANSWERS = 30
"""With so many answers, they half settle how common a tag is."""
_HELD_ITEMS = 5000

_Key = tuple[int, float, tuple[int, ...]]
"""A tag, the trust in its name, and the rows of its yeses. They decide its direction."""


@dataclass(frozen=True)
class PatchExpert(Expert):
    sample: PatchSample

    @classmethod
    def of(cls, features: Features, sample: Features, arrays: Arrays, seed: int) -> Self:
        return cls(PatchSample(sample.read(PATCHES)))

    def doubts(self, evidence: Evidence, name_directions: np.ndarray) -> np.ndarray:
        return doubts_about_names(evidence, self.sample.scorer(rotate(name_directions.T)))

    def learn(self, task: Task) -> Learned:
        learner = _Learner(task, self.sample)
        votes = [learner.vote(rows, size) for rows, size in task.subsets]
        held_out = np.empty(task.evidence.answers.shape, np.float32)
        for (_, test), vote in zip(task.splits, votes[1:], strict=True):
            held_out[test] = vote.scorer.log_odds(learner.features.take(test))
        return Learned(votes, held_out if task.splits else None)


class _Learner:
    """Finds the directions for all the task's subsets together, which is quicker than in turn."""

    def __init__(self, task: Task, sample: PatchSample) -> None:
        self._task, self._sample, evidence = task, sample, task.evidence
        self._answers = np.where(evidence.silent, 0, evidence.answers)
        self.features, tags = evidence.features, self._answers.shape[1]
        # Every tag reads its yeses for every fold, so a few items are best read just once.
        if 0 < len(self.features) <= min(_HELD_ITEMS, MOST_YESES * tags):
            self.features = with_held_patches(self.features)
        self._names = np.zeros((tags, len(sample.moments[0])), np.float32)
        if task.name_directions is not None:
            self._names = sample.standardised(rotate(task.name_directions.T), exact=True)
        keys = sorted({key for rows, _ in task.subsets for key in self._keys(rows)})
        yeses = [
            Yeses(rows, self._pointers(tag, rows), self._names[tag] * trust)
            for tag, trust, rows in keys
        ]
        found = learn_directions(self.features, yeses, sample)
        self._directions = dict(zip(keys, found, strict=True))

    def vote(self, rows: np.ndarray, size: int) -> Vote:
        trust, labelled = self._task.trust(rows), self._task.labelled_in_sample[:size]
        directions = self._names * trust[:, None]
        yeses, small = np.zeros((2, len(trust)), np.float32)
        unseen = np.ones((size, len(trust)), bool)
        for key in self._keys(rows):
            tag, _, bags = key
            directions[tag], pointers = self._directions[key], self._pointers(tag, bags)
            unseen[:, tag] = (np.array(bags)[:, None] != labelled).all(0)
            yeses[tag] = len(bags) + _POINTER_YESES * sum(map(bool, pointers))
            if areas := [area for its in pointers for area in its]:
                small[tag] = np.mean([(r - x) * (b - y) < _SMALL_AREA for x, y, r, b, *_ in areas])
        unseen[:, unseen.sum(0) < 2] = True
        scorer = self._sample.scorer(directions)
        best = scorer.log_odds(self._task.sample.take(slice(size)))
        reliability = np.maximum(trust, yeses / (yeses + _RELIABLE_YESES))
        answered = (self._answers[rows] != UNKNOWN).sum(0, dtype=np.float32)
        guessed = trust * _COUNTING_ANSWERS / (_COUNTING_ANSWERS + answered)
        spread = pooled(np.maximum(best.std(0, where=unseen), _LEAST_SPREAD), guessed, True)
        least = np.maximum(small * _USUAL_WEIGHTS[1], self._sample.is_tiled * _TILED_WEIGHT)
        return Vote(
            scorer,
            best,
            usual_weights=partial(_usual_weights, np.where(unseen, best, 0), reliability, least),
            reliability=reliability,
            slopes=_SLOPE / spread,
            displaces=_DISPLACES,
            greatest_weight=_GREATEST_WEIGHT,
            unseen=unseen,
            guessed=guessed,
        )

    def _keys(self, rows: np.ndarray) -> Iterator[_Key]:
        """For each tag with a yes among these rows. Yeses with a pointer are taken first."""
        is_yes, trust = self._answers[rows] == 1, self._task.trust(rows).tolist()
        for tag in np.flatnonzero(is_yes.any(0)).tolist():
            bags = rows[is_yes[:, tag]].tolist()
            bags.sort(key=lambda row: (row, tag) not in self._task.evidence.pointers)
            yield tag, trust[tag], tuple(bags[:MOST_YESES])

    def _pointers(self, tag: int, rows: tuple[int, ...]) -> list[Sequence[Pointer]]:
        return [self._task.evidence.pointers.get((row, tag), ()) for row in rows]


def _usual_weights(
    best: np.ndarray, reliability: np.ndarray, least: np.ndarray, whole: np.ndarray
) -> np.ndarray:
    """(m,) weights before any answer, which are high if the tags' patches look like things'.

    The best patches of a thing stand out, and agree with the whole images' scores. Those of a scene
    do not stand out, and stray matches, such as a word on a poster, do not agree. The `least`
    weights hold where a person has pointed at something small, or has asked for tiles.
    """
    top = max(round(_PEAK_SHARE * len(best)), _PEAK_ITEMS)
    own = np.sort(best, axis=0)[-top:].mean(0) * correlations(best, whole)
    # One tag's figure is noisy, so all take the median.
    salience = np.median(own[reliability > 0]) if reliability.any() else 0
    return np.maximum(np.interp(salience, _SALIENCES, _USUAL_WEIGHTS), least)
