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
from fewtag.learn.records import Evidence
from tests.learn.worlds import make_world, of_vectors


def cuts_for(probabilities, truth=None, **options):
    labelled = probabilities[: 0 if truth is None else len(truth)]
    answers = (labelled if truth is None else truth).astype(np.int8)
    no = np.zeros(len(labelled), bool)
    evidence = Evidence(of_vectors(labelled), answers, np.arange(len(no)), no, no, no)
    return choose_thresholds(
        probabilities, None if truth is None else labelled, evidence, **options
    )


@pytest.fixture
def log_odds():
    return np.random.default_rng(0).normal([-5, -3, -1], 3, (6000, 3)).astype(np.float32)


def drawn(chances):
    return np.random.default_rng(1).random(chances.shape) < chances


def test_no_other_cut_has_a_clearly_better_f1(log_odds):
    chances = expit(log_odds)
    for truth, column, cut in zip(drawn(chances).T, chances.T, cuts_for(chances), strict=True):
        best = max(f1_score(truth, column >= other) for other in np.arange(0.1, 1, 0.1))
        assert f1_score(truth, column >= cut) > best - 0.015


@pytest.mark.parametrize("wanted", [None, 0.8])
def test_rounding_flips_no_tag(log_odds, wanted):
    chances = expit(log_odds[:40])
    cuts = cuts_for(chances, min_precision=wanted)
    assert ((chances - 1e-5 >= cuts) == (chances + 1e-5 >= cuts)).all()


def test_a_flat_tag_is_given_only_if_more_likely_than_not():
    chances = np.random.default_rng(0).normal([0.02, 0.3, 0.9], 0.003, (200, 3))
    assert (chances >= cuts_for(chances)).mean(0).tolist() == [0, 0, 1]


@pytest.mark.parametrize("boast", [0, 1])
def test_the_least_precision_holds_even_if_the_model_boasts(log_odds, boast):
    truth, chances = drawn(expit(log_odds)), expit(log_odds + boast)
    given = chances >= cuts_for(chances, truth[:2000], min_precision=0.9)
    hits = (given & truth)[2000:].sum()
    assert hits / given[2000:].sum() >= 0.9
    assert hits / truth[2000:].sum() > 0.3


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
        final.append(choose_thresholds(fit.on_sample, None, each))
        held_out.append(held_out_thresholds(fit, each, final[-1]))
    assert abs(final[0][0] - final[1][0]) > 0.005
    np.testing.assert_allclose(held_out[0][0], held_out[1][0], atol=1e-4)
