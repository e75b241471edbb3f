import numpy as np
import pytest

from fewtag.core.features import PATCHES, VECTOR, Features
from fewtag.core.patches import Patches
from fewtag.learn.model.patches.sample import HeldPatches, PatchSample
from fewtag.learn.model.patches.scorer import PatchScorer
from fewtag.learn.space import unit_rows

ITEMS, WIDTH = 60, 256


@pytest.fixture(scope="module")
def patches():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(ITEMS, 16, WIDTH)) * np.arange(1, WIDTH + 1) ** -0.5
    cells = np.arange(16).reshape(4, 4)
    return Patches.from_bytes([Patches.pack(x, cells).to_bytes() for x in unit_rows(vectors)])


def test_the_covariance_of_low_rank_is_close_to_the_real_one(patches):
    sample = PatchSample(patches)
    mean, covariance = sample.moments
    found = (patches.vectors()[:, 0] - mean).T
    exact = np.linalg.solve(covariance / (3 * covariance.diagonal().mean()) + np.eye(WIDTH), found)
    assert (unit_rows(sample.precision.times(found.T)) * unit_rows(exact.T)).sum(1).min() > 0.999
    ratios = sample.standardised(exact.T) / sample.standardised(exact.T, exact=True)
    np.testing.assert_allclose(ratios, 1, atol=0.03)


def test_an_item_is_scored_once_and_never_taken_for_another(patches, monkeypatch):
    directions = np.random.default_rng(1).normal(size=(WIDTH, 3)).astype(np.float32)
    scorer = PatchScorer(directions, np.zeros(3, np.float32))

    def classifier(block):
        return scorer.log_odds(Features({VECTOR: np.zeros((len(block), 1)), PATCHES: block}))

    expected, rows = classifier(patches), np.arange(ITEMS)
    np.testing.assert_array_equal(classifier(patches[rows[::-1]]), expected[::-1])
    source = HeldPatches(patches, rows, rows.tolist())
    classifier(source.take(rows[::2]))[:] = 0
    np.testing.assert_array_equal(classifier(source.take(rows[::-1])), expected[::-1])
    monkeypatch.setattr(Patches, "project", None)
    np.testing.assert_array_equal(classifier(source), expected)
