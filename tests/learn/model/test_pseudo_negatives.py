from dataclasses import replace

import numpy as np

from fewtag.learn.calibration import USUAL_LINK, calibrate
from fewtag.learn.records import UNKNOWN
from tests.learn.worlds import make_world


def test_confirming_pages_of_best_guesses_does_not_spread_the_tag():
    world = make_world(tags=5, rate=0.25, noise=0.15)
    before = world.fit(world.labels(0), world.names).scorer.probabilities(world.features)[:, 0]
    pages = [row for row in np.argsort(-before) if world.truth[row, 0]][:72]
    answers = np.full((72, 5), UNKNOWN, np.int8)
    answers[:, 0] = 1
    labels = world.labels(72)
    labels = replace(
        labels, features=world.features.take(pages), answers=answers, chosen=~labels.chosen
    )
    after = world.fit(labels, world.names).scorer.probabilities(world.features)[:, 0]
    assert np.mean(after[~world.truth[:, 0]] > 0.5) < 0.05
    assert np.mean(after[world.truth[:, 0]] > 0.5) > 0.8


def test_a_tag_with_only_yeses_does_not_lift_the_probabilities_of_the_others():
    scores, yeses = np.zeros((50, 1)), np.ones((50, 1), np.int8)
    link = calibrate(scores, yeses, np.zeros((50, 1), bool)).link
    np.testing.assert_allclose(link(scores), USUAL_LINK(scores), atol=0.01)
