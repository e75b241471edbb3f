import numpy as np
import pytest

from fewtag import FewShotTagger
from fewtag.learn.model.linear.zero_shot import ZeroShotPrior
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.learn.model.zero_shot_calibration import SLOPE, calibrated_without_labels
from tests.learn.worlds import make_world


def fit(world, labels=0, **options):
    return world.fit(world.labels(labels), world.names, **options)


def test_it_changes_the_probabilities_but_no_ranking_and_is_saved():
    world = make_world()
    scorer = CombinedScorer.from_arrays(fit(world).scorer.to_arrays())
    plain, calibrated = (x.probabilities(world.features) for x in (scorer.expert("vector"), scorer))
    assert np.abs(calibrated - plain).max() > 0.05
    in_order = np.take_along_axis(calibrated, plain.argsort(0), 0)
    assert np.diff(in_order, axis=0).min() > -1e-6


def test_a_model_that_has_moved_far_from_the_names_is_made_less_sure():
    world = make_world(noise=0.1)
    plain, summary = fit(world), world.summary.vectors
    own = ZeroShotPrior.of(world.names, summary.flat).directions
    near, far = (
        calibrated_without_labels(plain, summary, directions).settings[SLOPE]
        for directions in (own, np.roll(own, 1, axis=1))
    )
    assert far < 1 < near


def test_tags_that_crowd_on_the_same_images_are_each_less_likely():
    sparse, crowded = (fit(make_world(rate=rate, noise=0.1)).scorer for rate in (0.12, 0.5))
    assert crowded.link(np.array(-2.0)) < sparse.link(np.array(-2.0)) - 0.05


@pytest.mark.parametrize(("before", "after"), [(0, 0), (0, 12), (12, 0)])
def test_a_quick_refit_takes_no_link_across_the_first_label(before, after):
    world = make_world()
    quick = fit(world, after, previous=fit(world, before), validate=False)
    assert quick.scorer.link == fit(world, after, validate=False).scorer.link


def test_the_estimator_is_calibrated_alike():
    world = make_world()
    tagger = FewShotTagger(world.names.vectors, background_vectors=world.names.background)
    tagger.fit(world.vectors, np.full(world.truth.shape, -1))
    expected = fit(world).scorer.probabilities(world.features)
    assert tagger.predict_proba(world.vectors) == pytest.approx(expected, abs=1e-3)
