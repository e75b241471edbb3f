from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from safetensors.numpy import load_file

from fewtag import FewShotTagger
from fewtag.core.features import LAYERS, VECTOR, Features
from fewtag.learn.evaluation.ranking import mean_average_precision
from fewtag.learn.joint_space import JointVectors
from fewtag.learn.model.adaptation import Earlier, adapt
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.layers.neighbours import NeighbourScorer
from fewtag.learn.model.layers.space import LayerSpace
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names
from fewtag.learn.records import Evidence, Quality
from fewtag.learn.space import unit_rows
from fewtag.pipeline import model
from tests.learn.worlds import DIMENSIONS, make_world

ITEMS, CLASSES, WIDTH = 400, 4, 96
TRUTH = (np.arange(ITEMS)[:, None] % CLASSES == np.arange(CLASSES)).astype(np.int8)
REST = np.arange(100, ITEMS)


@cache
def microscope(in_vector=0.0, in_layers=0.45):
    """Pictures whose vectors are all alike, and whose classes show in a few of the layers."""
    rng = np.random.default_rng(0)
    signs = TRUTH @ rng.normal(size=(CLASSES, DIMENSIONS + WIDTH))
    vectors = 4 + rng.normal(size=(ITEMS, DIMENSIONS)) + in_vector * signs[:, :DIMENSIONS]
    layers = rng.normal(size=(ITEMS, WIDTH)) + in_layers * signs[:, DIMENSIONS:]
    # Channels differ in scale, as real ones do.
    layers *= np.geomspace(0.01, 10, WIDTH)
    features = Features({VECTOR: np.float32(vectors), LAYERS: np.float32(layers)})
    return features, Summary.of(features, seed=0)


def fit(features, summary, labels=24, names=None, **options):
    rows = np.arange(labels)
    evidence = Evidence.plain(features.take(rows), TRUTH[rows], rows)
    return fit_default(evidence, summary, names, seed=0, **options)


def quality(fitted, features):
    return mean_average_precision(TRUTH[REST], fitted.scorer.probabilities(features.take(REST)))


def test_classes_that_only_the_layers_show_are_learned():
    features, summary = microscope()
    assert quality(fit(features, replace(summary, experts={})), features) < 0.4
    assert quality(fit(features, summary), features) > 0.9


def test_layers_that_say_nothing_lose_their_weight():
    features, summary = microscope(0.35, 0)
    fitted = fit(features, summary, 100)
    assert fitted.settings["layers_weight_shift"] < -0.3
    without = fit(features, replace(summary, experts={}), 100)
    assert quality(fitted, features) > quality(without, features) - 0.01


def test_everyday_photos_with_good_names_are_fitted_as_without_layers():
    world = make_world()
    noise = np.random.default_rng(0).normal(size=(len(world.vectors), WIDTH)).astype(np.float32)
    features = Features({VECTOR: world.vectors, LAYERS: noise})
    labels = replace(world.labels(60), features=features.take(slice(60)))
    fitted = fit_default(labels, Summary.of(features, seed=0), world.names, seed=0)
    assert fitted.scorer.blocks == {VECTOR}
    np.testing.assert_array_equal(
        fitted.held_out, world.fit(world.labels(60), world.names).held_out
    )


def test_stored_forms_give_the_same_probabilities_one_image_at_a_time():
    features, summary = microscope()
    kept = Summary.of(features, seed=0, kept=summary.to_arrays())
    saved = CombinedScorer.from_arrays(fit(features, kept).scorer.to_arrays())
    alone = np.vstack([saved.probabilities(features.take([row])) for row in range(0, ITEMS, 50)])
    expected = fit(features, summary).scorer.probabilities(features)[::50]
    np.testing.assert_allclose(alone, expected, atol=2e-3)


def test_a_quick_refit_keeps_the_settings_of_the_layers():
    features, summary = microscope()
    first = fit(features, summary, 12)
    again = fit(features, summary, 80, previous=first)
    assert again.settings["layers_ridge"] == first.settings["layers_ridge"]
    assert quality(again, features) > quality(first, features)


def test_a_picture_is_not_its_own_neighbour():
    features, summary = microscope()
    space, scores = summary.experts[LAYERS].space, np.zeros((ITEMS, 1), np.float32)
    scores[0] = 1
    averaged = NeighbourScorer(space, unit_rows(space(features)), scores).log_odds(features)
    assert averaged[0] == 0 < averaged[1:].max()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 2, 120])
def test_pictures_that_are_all_the_same_give_finite_probabilities(count):
    features = microscope()[0].take(np.zeros(count, int))
    fitted = fit(features, Summary.of(features, seed=0), min(count, 8))
    assert np.isfinite(fitted.scorer.probabilities(features)).all()


def test_the_axes_keep_nearly_as_much_as_the_principal_ones():
    rng = np.random.default_rng(0)
    layers = (rng.normal(size=(500, 400)) / np.arange(1, 401) ** 0.5) @ rng.normal(size=(400, 600))
    features = Features({VECTOR: layers[:, :1], LAYERS: np.float32(layers)})
    space = LayerSpace.of(features, 0)
    best = np.linalg.svd(space._standardised(features), compute_uv=False)[:256]
    assert np.square(space(features)).sum() > 0.99 * np.square(best).sum()


def test_pictures_of_one_kind_are_compared_by_their_layers_and_photos_by_their_vectors():
    features, summary = microscope(in_layers=1)
    points = summary.points(features)[:]
    nearest = np.argsort(-points @ points.T)[:, 1]
    assert (TRUTH[nearest] == TRUTH).all(1).mean() > 0.95
    photos = Features({**features.blocks, VECTOR: features.vectors - 4})
    assert Summary.of(photos, seed=0).points(photos)[:].shape == (ITEMS, DIMENSIONS)


def test_the_estimator_learns_from_the_layers_that_its_rows_carry():
    features, classes = microscope(0.2)[0], TRUTH.argmax(1)
    X = JointVectors.of(features.vectors, None, features)
    tagger = FewShotTagger().fit(X, np.where(np.arange(ITEMS) < 40, classes, -1))
    plain = tagger.score(np.asarray(X[REST]), classes[REST])
    assert 0.35 < plain < 0.8 < 0.9 < tagger.score(X[REST], classes[REST])


@pytest.mark.parametrize(("clarity", "fits"), [(0.02, False), (0.5, True)])
def test_names_fit_pictures_of_one_kind_only_if_their_best_matches_stand_out(clarity, fits):
    features, summary = microscope(0.9)
    units = unit_rows(features.vectors)
    classes = unit_rows(TRUTH.T @ (units - units.mean(0)))
    others = unit_rows(np.random.default_rng(1).normal(size=(CLASSES + 20, 400)))
    # Most of a text's length lies where no image does, as in a real encoder.
    texts = np.hstack([np.pad(clarity * classes, ((0, 20), (0, 0))), others])
    padded = Features.of_vectors(np.pad(features.vectors, ((0, 0), (0, 400))))
    names = Names(*np.split(unit_rows(texts), [CLASSES]))
    summary = Summary.of(padded, seed=0)
    fitted = fit(padded, summary, 0, names)
    assert fitted.names_fit == fits
    assert (fitted.scorer.probabilities(padded).max() > 0.8) == fits
    assert fit(padded, summary, 8, names, validate=False).names_fit


@pytest.mark.parametrize(("before", "now"), [(4, 60), (60, 4)])
def test_going_on_from_a_model_keeps_the_better_of_it_and_a_fresh_fit(before, now):
    features, summary = microscope(in_layers=0.25)
    earlier, rows = fit(features, summary, before), np.arange(before, before + now)
    evidence = Evidence.plain(features.take(rows), TRUTH[rows], rows)
    start = Earlier(earlier.scorer, np.arange(CLASSES), TRUTH[:before].sum(0), rows < before)
    fits = earlier, fit_default(evidence, summary, None, seed=0)
    worse, better = sorted(quality(each, features) for each in fits)
    assert worse < better - 0.1
    assert quality(adapt(start, evidence, summary, None, seed=0), features) > better - 0.03


def test_what_an_earlier_model_learned_by_heart_does_not_pass_for_held_out():
    features, summary = microscope(in_layers=0.25)
    rows = np.arange(40)
    noise = np.random.default_rng(0).permutation(TRUTH[rows])
    evidence = Evidence.plain(features.take(rows), noise, rows)
    fresh = fit_default(evidence, summary, None, seed=0)
    start = Earlier(fresh.scorer, np.arange(CLASSES), noise.sum(0), rows >= 0)
    held_out = adapt(start, evidence, summary, None, seed=0).held_out
    assert held_out == pytest.approx(fresh.held_out, abs=1e-4)


def test_a_model_file_holds_shared_axes_once(tmp_path, monkeypatch):
    monkeypatch.setattr(model, "_LARGE_BYTES", 1000)
    features, summary = microscope(in_layers=0.25)
    scorer, path = fit(features, summary, 8).scorer, tmp_path / "model"
    unknown = Quality(None, "", [])
    model.write_model(model.Model("", "", 0, {}, "", {}, [], scorer, np.empty(0), unknown), path)
    assert sum(name.endswith("layers.axes") for name in scorer.to_arrays()) == 2
    assert sum(name.endswith("layers.axes") for name in load_file(path)) == 1
    again = model.read_model(path).scorer.probabilities(features)
    assert again == pytest.approx(scorer.probabilities(features), abs=1e-4)
