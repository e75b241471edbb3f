from dataclasses import replace

import numpy as np

from fewtag.learn.model.explanation import explain
from tests.learn.worlds import make_world


def test_each_step_adds_and_the_curve_rises_to_the_last():
    world = make_world()
    explanation = explain(world.labels(80), world.summary.vectors, world.names, seed=0)
    titles, steps = zip(*explanation.steps, strict=True)
    assert titles == ("Labels alone", "Plus unlabelled images", "Plus tag names")
    assert steps[0] < steps[1] < steps[2]
    assert [size for size, _ in explanation.curve] == [0, 8, 16, 32, 64]
    assert explanation.curve[-1][1] == steps[-1]


def test_without_names_the_curve_starts_low():
    world = make_world()
    explanation = explain(world.labels(80), world.summary.vectors, None, seed=0)
    assert len(explanation.steps) == 2
    assert explanation.curve[0][1] < explanation.curve[-1][1] - 0.2


def test_rare_tags_do_not_make_labels_look_harmful():
    world = make_world(tags=60, rate=0.02, noise=0.25)
    curve = explain(world.labels(60), world.summary.vectors, world.names, seed=0).curve
    assert curve[-1][1] > curve[0][1]


def test_copies_are_not_mistaken_for_skill():
    world, rows = make_world(), np.repeat(np.arange(40), 5)
    meaningless = (np.random.default_rng(0).random((40, 8)) < 0.3).astype(np.int8)[rows]
    labels = replace(
        world.labels(200), features=world.features.take(rows), answers=meaningless, groups=rows
    )
    assert explain(labels, world.summary.vectors, None, seed=0).steps[-1][1] < 0.45


def test_too_few_labels_or_no_yes_explain_nothing():
    world = make_world()
    no_yes = replace(world.labels(50), answers=np.zeros((50, 8), np.int8))
    for labels in world.labels(0), world.labels(6), no_yes:
        assert explain(labels, world.summary.vectors, world.names, seed=0) is None
