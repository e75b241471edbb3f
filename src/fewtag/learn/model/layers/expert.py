"""The expert on the middle layers: the linear expert without names, in their space."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from fewtag.core.features import LAYERS, Features
from fewtag.learn.experts import Expert, Learned, Task, Vote
from fewtag.learn.model.layers.neighbours import FEWEST_NODES, learn_neighbours
from fewtag.learn.model.layers.scorer import LayerScorer
from fewtag.learn.model.layers.space import LayerSpace
from fewtag.learn.model.linear.fitting import learn_linear
from fewtag.learn.model.linear.scorer import LinearScorer
from fewtag.learn.model.linear.summary import (
    SAMPLE_ROWS,
    VectorSummary,
    narrowness,
    summarise_vectors,
)
from fewtag.learn.model.linear.training import Settings, Trainer
from fewtag.learn.records import Fit
from fewtag.learn.scorer import Arrays, prefixed, under
from fewtag.learn.space import Space

_WEIGHT, _DISPLACES = 0.6, 0.5
"""The usual weight where the layers are needed, and the share of the other experts' log odds that
goes at weight 1."""
_NEED_WITHOUT_NAME = 0.3
_LEAST_NEED = 0.03
"""Below it the layers gain nothing, as on everyday photos with good names, and are not fitted."""
_NAME_YESES = 1.5
"""Beside a trusted name, the layers count half for a tag with so many yeses."""
_USUAL = Settings(ridge=0.03, self_training=1.3)
_SETTING = "layers_"


@dataclass(frozen=True)
class LayerExpert(Expert):
    """Its space and summary are worked out on demand, since everyday photos seldom need them."""

    features: Features
    kept: Arrays
    seed: int

    @classmethod
    def of(cls, features: Features, sample: Features, arrays: Arrays, seed: int) -> Self:
        return cls(features.take(slice(SAMPLE_ROWS)), arrays, seed)

    @cached_property
    def space(self) -> LayerSpace:
        kept = under("space", self.kept)
        return LayerSpace.from_arrays(kept) if kept else LayerSpace.of(self.features, self.seed)

    @cached_property
    def summary(self) -> VectorSummary:
        """Of the collection's points in that space."""
        if self.kept:
            return VectorSummary.from_arrays(self.kept)
        return summarise_vectors(self.space(self.features), seed=self.seed)

    def to_arrays(self) -> Arrays:
        if not narrowness(Space.of(self.features.vectors)):
            return {}
        return self.summary.to_arrays() | prefixed("space", self.space.to_arrays())

    def learn(self, task: Task) -> Learned | None:
        has_yes = (task.evidence.answers == 1).any(0)
        if not has_yes.any() or _need(task, task.subsets[0][0])[has_yes].mean() < _LEAST_NEED:
            return None
        points = Features.of_vectors(self.space(task.evidence.features))
        evidence, previous = replace(task.evidence, features=points), _own_part(task.previous)
        own_task = replace(task, evidence=evidence, previous=previous)
        trainer = Trainer(evidence, self.summary, None)
        linear = learn_linear(trainer, own_task, self.space(task.sample), _USUAL)
        subsets = zip(linear.votes, task.subsets, strict=True)
        votes = [self._vote(vote, task, rows) for vote, (rows, _) in subsets]
        settings = {_SETTING + name: x for name, x in linear.settings.items() if name != "trust"}
        return Learned(votes, linear.held_out, settings)

    def smooth(self, task: Task, scores: Callable[[], list[np.ndarray]]) -> Learned | None:
        if len(task.sample) < FEWEST_NODES or not task.narrowness:
            return None
        return learn_neighbours(task, self.space, scores())

    def _vote(self, vote: Vote, task: Task, rows: np.ndarray) -> Vote:
        linear, yeses = cast(LinearScorer, vote.scorer), (task.evidence.answers[rows] == 1).sum(0)
        reliability = 1 - task.trust(rows) * _NAME_YESES / (_NAME_YESES + yeses)
        return Vote(
            LayerScorer(self.space, linear, linear.link),
            vote.sample,
            usual_weights=lambda _: _WEIGHT * _need(task, rows),
            displaces=_DISPLACES,
            reliability=(reliability * (yeses > 0)).astype(np.float32),
        )


def _need(task: Task, rows: np.ndarray) -> np.ndarray:
    """(m,) from 0 to 1: full among pictures all of one kind, and some for a doubtful name."""
    return np.maximum(_NEED_WITHOUT_NAME * (1 - task.trust(rows)), task.narrowness)


def _own_part(fit: Fit | None) -> Fit | None:
    if fit is None or not (scorer := fit.scorer.expert(LAYERS)):
        return None
    own = {name: x for name, x in fit.settings.items() if name.startswith(_SETTING)}
    return Fit(scorer, None, {name.removeprefix(_SETTING): x for name, x in own.items()})
