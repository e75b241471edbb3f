from dataclasses import asdict, replace
from unittest.mock import patch

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from fewtag.learn.calibration import Calibration, Link
from fewtag.learn.evaluation.thresholds import choose_thresholds, held_out_thresholds
from fewtag.learn.model.linear.training import Settings
from fewtag.learn.model.linear.tuning import Validation
from tests.learn.worlds import make_world


@pytest.fixture
def log_odds():
    return np.random.default_rng(0).normal([-5, -3, -1], 3, (6000, 3)).astype(np.float32)


def drawn(chances):
    return np.random.default_rng(1).random(chances.shape) < chances


def test_no_other_cut_has_a_clearly_better_f1(log_odds):
    chances = expit(log_odds)
    for truth, column, cut in zip(
        drawn(chances).T, chances.T, choose_thresholds(chances), strict=True
    ):
        best = max(f1_score(truth, column >= other) for other in np.arange(0.1, 1, 0.1))
        assert f1_score(truth, column >= cut) > best - 0.015


def test_rounding_flips_no_tag(log_odds):
    chances = expit(log_odds[:40])
    cuts = choose_thresholds(chances)
    assert ((chances - 1e-5 >= cuts) == (chances + 1e-5 >= cuts)).all()


def test_a_flat_tag_is_given_only_if_more_likely_than_not():
    chances = np.random.default_rng(0).normal([0.02, 0.3, 0.9], 0.003, (200, 3))
    assert (chances >= choose_thresholds(chances)).mean(0).tolist() == [0, 0, 1]


def test_an_images_own_answers_do_not_move_its_held_out_thresholds():
    world = make_world(rate=0.04)
    labels = world.labels(40)
    fixed = {**asdict(Settings()), "self_training": 0}
    flipped = replace(labels, answers=labels.answers.copy())
    flipped.answers[0, 0] ^= 1
    final, held_out = [], []
    for each in labels, flipped:
        # The link is fitted to all the answers.
        with patch.object(
            Validation, "calibrate", return_value=Calibration(Link((-64, 64), (-63, 65)), 0.5, 0)
        ):
            fit = world.fit(each, None, fixed=fixed)
        final.append(choose_thresholds(fit.on_sample))
        held_out.append(held_out_thresholds(fit, each, final[-1]))
    assert abs(final[0][0] - final[1][0]) > 0.005
    np.testing.assert_allclose(held_out[0][0], held_out[1][0], atol=1e-4)
