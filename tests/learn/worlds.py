"""A made-up encoder's view of a collection, for the default model's tests."""

from dataclasses import dataclass, replace
from functools import cache
from unittest.mock import patch

import numpy as np

from fewtag.core.features import Features
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.linear import fitting
from fewtag.learn.model.linear.training import usual_settings
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence
from fewtag.learn.space import unit_rows

DIMENSIONS = 64
of_vectors = Features.of_vectors


def summarise(vectors):
    return Summary.of(of_vectors(vectors), seed=0)


@dataclass(frozen=True)
class World:
    """Labels come from the first rows, and the second half is for testing."""

    vectors: np.ndarray
    truth: np.ndarray
    names: Names
    summary: Summary

    @property
    def features(self):
        return of_vectors(self.vectors)

    @property
    def test(self):
        return slice(len(self.truth) // 2, None)

    def labels(self, n):
        return Evidence.plain(self.features.take(slice(n)), np.int8(self.truth[:n]), np.arange(n))

    def fit(self, evidence, names, fixed=None, **options):
        """`fixed` overrides some of the settings, whether usual or tuned."""

        def overriding(choose):
            return lambda *args, **kwargs: replace(choose(*args, **kwargs), **fixed or {})

        choosers = {"tune": overriding(fitting.tune)}
        usual = patch("fewtag.learn.model.fitting.usual_settings", overriding(usual_settings))
        if "propagation" in (fixed or {}):
            weigh = {"best_weight": lambda *_: fixed["propagation"]}
            choosers["Propagation"] = type("Fixed", (fitting.Propagation,), weigh)
        with usual, patch.multiple(fitting, **choosers):
            return fit_default(evidence, self.summary, names, seed=0, **options)

    def probabilities(self, fit):
        return fit.scorer.probabilities(self.features.take(self.test))

    def quality(self, evidence, names, **options):
        probabilities = self.probabilities(self.fit(evidence, names, **options))
        return mean_average_precision(self.truth[self.test].astype(int), probabilities)


@cache
def make_world(images=1000, tags=8, *, rate=0.12, noise=0.3, one_each=False):
    """An image is the sum of its tags' concepts, and a name is its concept seen askew."""
    rng = np.random.default_rng(0)

    def directions(count):
        return unit_rows(rng.normal(size=(count, DIMENSIONS)))

    concepts, (of_images, of_texts) = directions(tags), directions(2)
    truth = rng.random((images, tags)) < rate
    if one_each:
        truth = np.arange(images)[:, None] % tags == np.arange(tags)
    vectors = truth @ concepts + rng.normal(0, noise, (images, DIMENSIONS)) + 2 * of_images
    texts = np.vstack([unit_rows(concepts + 0.6 * directions(tags)), directions(40)])
    names = Names(*np.split(unit_rows(texts + of_texts), [tags]))
    return World(vectors.astype(np.float32), truth, names, summarise(vectors))


@cache
def make_chains(objects=9, views=60):
    """Rows and their three classes. An object's views lie on a ring that winds among the others."""
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, views, endpoint=False)[:, None] * np.arange(1, 4)
    rings = np.hstack([np.sin(angles), np.cos(angles)]) @ rng.normal(size=(objects, 6, 12))
    order = rng.permutation(objects * views)
    rows = np.vstack(rings) + rng.normal(0, 0.1, (objects * views, 12)) + 10
    return rows[order].astype(np.float32), order // views % 3
