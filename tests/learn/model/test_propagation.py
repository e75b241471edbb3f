from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest

from fewtag import FewShotTagger
from fewtag.learn.model.explanation import explain
from fewtag.learn.model.linear.propagation import Propagation
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.learn.records import UNKNOWN
from tests.learn.worlds import World, make_chains, make_world, of_vectors, summarise


@cache
def chains():
    """The labels are of the first 48 rows, and the graph is of all."""
    vectors, classes = make_chains()
    world = World(vectors, classes[:, None] == np.arange(3), None, summarise(vectors))
    return world, world.fit(world.labels(48), None)


def test_labels_follow_chains_to_rows_in_the_fit_and_to_new_ones():
    X, classes = make_chains()
    y = np.where(np.arange(len(X)) < 48, classes, -1)
    tagger = FewShotTagger().fit(X[:-60], y[:-60])
    with patch.object(Propagation, "best_weight", return_value=0):
        without = FewShotTagger().fit(X[:-60], y[:-60])
    for rows in slice(48, -60), slice(-60, None):
        errors, others = (1 - each.score(X[rows], classes[rows]) for each in (tagger, without))
        assert errors < others / 3


def test_a_graph_that_does_not_help_leaves_no_trace_in_the_model():
    world = make_world()
    fit = world.fit(world.labels(100), world.names)
    assert fit.settings["propagation"] == 0
    assert not any(".graph." in name for name in fit.scorer.to_arrays())


def test_a_saved_model_scores_a_lone_image_as_it_did_among_the_others():
    world, fit = chains()
    assert fit.scorer.expert("vector").graph
    saved = CombinedScorer.from_arrays(fit.scorer.to_arrays())
    alone = np.vstack([saved.probabilities(of_vectors(row[None])) for row in world.vectors[-20:]])
    np.testing.assert_allclose(alone, fit.scorer.probabilities(world.features)[-20:], atol=2e-3)


def test_a_held_out_answer_does_not_reach_its_own_probability():
    world, _ = chains()
    labels = world.labels(48)
    labels.answers[0] = np.roll(labels.answers[0], 1)
    fit = world.fit(labels, None)
    assert fit.scorer.expert("vector").graph
    assert fit.held_out[0].argmax() == world.truth[0].argmax()


def test_a_quick_refit_keeps_the_weight_and_spreads_the_new_labels():
    world, fit = chains()
    labels = world.labels(60)
    quick = world.fit(replace(labels, answers=np.roll(labels.answers, 1, 1)), None, previous=fit)
    assert quick.settings["propagation"] == fit.settings["propagation"]
    expected = (world.truth[world.test].argmax(1) + 1) % 3
    assert (world.probabilities(quick).argmax(1) == expected).mean() > 0.95


def test_each_tag_spreads_its_own_known_answers_and_one_without_a_no_is_left_alone():
    world, _ = chains()
    labels, rows = world.labels(48), np.arange(48)
    answers = labels.answers.copy()
    answers[24:, 0], answers[answers[:, 2] == 0, 2] = UNKNOWN, UNKNOWN
    mixed = Propagation(replace(labels, answers=answers), world.summary.vectors).term(rows, 1)
    whole = Propagation(labels, world.summary.vectors)
    for tag, known in enumerate([rows[:24], rows]):
        expected = whole.term(known, 1).probabilities[:, tag]
        assert mixed.probabilities[:, tag] == pytest.approx(expected, abs=0.02)
    assert mixed.weights[2] == 0


def test_the_report_credits_the_graph_to_the_unlabelled_images():
    world, fit = chains()
    weight = fit.settings["propagation"]
    steps = explain(world.labels(48), world.summary.vectors, None, seed=0, propagation=weight).steps
    assert steps[1][1] > steps[0][1] + 0.1
