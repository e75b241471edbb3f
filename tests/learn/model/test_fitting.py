from dataclasses import replace

import numpy as np
import pytest

from fewtag.core.exclusion import NO_GROUPS
from fewtag.core.records import Tag
from fewtag.learn.evaluation.metrics import measure
from fewtag.learn.evaluation.promise import promised_thresholds
from fewtag.learn.evaluation.ranking import average_precisions, mean_average_precision
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.evaluation.thresholds import choose_thresholds
from fewtag.learn.model.fitting import fit_default
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.learn.model.summary import Summary
from fewtag.learn.names import Names, describe_names
from fewtag.learn.records import UNKNOWN, Evidence
from tests.learn.worlds import make_world, of_vectors, summarise


@pytest.fixture
def world():
    return make_world()


def test_names_and_labels_each_work_alone_and_add_up(world):
    names_alone = world.quality(world.labels(0), world.names)
    labels_alone = world.quality(world.labels(100), None)
    both = world.quality(world.labels(100), world.names)
    assert min(names_alone, labels_alone) > 0.75
    assert both > max(names_alone, labels_alone) + 0.01


@pytest.mark.parametrize("kind", ["codes", "shuffled"])
def test_useless_names_cost_nothing(world, kind):
    vectors, background = world.names.vectors, world.names.background
    useless = background[: len(vectors)] if kind == "codes" else np.roll(vectors, 1, 0)
    labels = world.labels(100)
    assert world.quality(labels, Names(useless, background)) > world.quality(labels, None) - 0.01


def test_one_misleading_name_is_set_aside_and_the_others_are_not(world):
    vectors = world.names.vectors.copy()
    vectors[0] = world.names.background[0]
    plain, named = (
        average_precisions(
            world.truth[world.test].astype(int),
            world.probabilities(world.fit(world.labels(100), names)),
        )
        for names in (None, Names(vectors, world.names.background))
    )
    assert named[0] > plain[0] - 0.03
    assert named[1:].mean() > plain[1:].mean() + 0.01


@pytest.mark.parametrize("named", [False, True])
def test_unlabelled_images_help_beyond_centring(world, named):
    labels, names = world.labels(30), world.names if named else None
    centred = world.quality(labels, names, fixed={"manifold": 0, "self_training": 0})
    assert world.quality(labels, names) > centred + 0.01


def test_a_tag_without_answers_is_found_by_its_name(world):
    labels = world.labels(60)
    labels.answers[:, 0] = UNKNOWN
    probabilities = world.probabilities(world.fit(labels, world.names))
    assert average_precisions(world.truth[world.test].astype(int), probabilities)[0] > 0.75


@pytest.mark.parametrize("named", [False, True])
def test_probabilities_mean_what_they_say(world, named):
    probabilities = world.probabilities(
        world.fit(world.labels(300), world.names if named else None)
    )
    found = measure(world.truth[world.test].astype(int), probabilities, probabilities > 0.5)
    assert found.calibration_error < 0.05


def test_yeses_alone_beat_names_alone_and_silence_is_not_a_no():
    world = make_world(rate=0.25)
    labels = world.labels(400)
    kept = (labels.answers == 1) & (np.random.default_rng(0).random(labels.answers.shape) < 0.4)
    answers = np.where(kept, 1, UNKNOWN).astype(np.int8)
    fit = world.fit(replace(labels, answers=answers, partial=~labels.partial), world.names)
    truth, probabilities = world.truth[world.test].astype(int), world.probabilities(fit)
    from_names = world.quality(world.labels(0), world.names)
    assert mean_average_precision(truth, probabilities) > from_names + 0.01
    assert probabilities.mean() > 1.5 * kept.mean()


def test_copies_do_not_flatter_the_held_out_scores(world):
    rows = np.repeat(np.arange(40), 5)
    meaningless = (np.random.default_rng(0).random((40, 8)) < 0.3).astype(np.int8)[rows]
    labels = replace(world.labels(200), features=world.features.take(rows), answers=meaningless)
    apart, together = (
        mean_average_precision(meaningless, world.fit(replace(labels, groups=g), None).held_out)
        for g in (np.arange(200), rows)
    )
    assert together < 0.45 < 0.9 < apart


def test_many_labels_overrule_the_usual_penalty_and_a_few_do_not(world):
    usual = world.fit(world.labels(0), None).settings["ridge"]
    few, many = (world.fit(world.labels(n), None).settings["ridge"] / usual for n in (6, 400))
    assert 1 / 2 < few < 2
    assert many > 3


def test_tags_that_exclude_each_other_become_rivals(world):
    classes = make_world(one_each=True)
    free, exclusive = (w.fit(w.labels(300), None).settings["competition"] for w in (world, classes))
    assert exclusive > free + 0.3
    labels = classes.labels(40)
    apart = classes.quality(labels, None, fixed={"competition": 0})
    assert classes.quality(labels, None) > apart + 0.01


def test_a_refit_keeps_the_settings_and_learns_from_new_answers(world):
    first = world.fit(world.labels(30), None)
    again = world.fit(world.labels(200), None, previous=first)
    assert (again.settings, again.held_out) == (first.settings, None)
    truth = world.truth[world.test].astype(int)
    before, after = (mean_average_precision(truth, world.probabilities(f)) for f in (first, again))
    assert after > before + 0.1


def test_stored_forms_give_the_same_probabilities_one_image_at_a_time(world):
    labels = world.labels(40)
    scorer = world.fit(labels, world.names).scorer
    kept = replace(world.summary, vectors=world.summary.vectors.worked_out()).to_arrays()
    summary = Summary.of(world.features, seed=0, kept=kept)
    again = CombinedScorer.from_arrays(
        fit_default(labels, summary, world.names, seed=0).scorer.to_arrays()
    )
    expected = scorer.probabilities(world.features)
    np.testing.assert_allclose(
        again.probabilities(world.features.take([7])), expected[7:8], atol=1e-4
    )


@pytest.mark.parametrize(
    ("images", "tags", "labelled", "one_each"),
    [(30, 2, 8, True), (40, 4, 12, True), (200, 1, 30, False), (200, 2, 30, False)],
)
def test_small_collections_and_vocabularies(images, tags, labelled, one_each):
    world = make_world(images, tags, noise=0.15, one_each=one_each)
    for names in None, world.names:
        labels = world.labels(labelled)
        fit = world.fit(labels, names)
        probabilities = world.probabilities(fit)
        given = probabilities >= choose_thresholds(fit.expected(world.summary.sample))
        assert measure(world.truth[world.test].astype(int), probabilities, given).macro_f1 > 0.8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("images", [1, 2, 12])
@pytest.mark.parametrize("answer", [1, 0, UNKNOWN])
@pytest.mark.parametrize("alike", [False, True])
def test_degenerate_collections_give_probabilities_and_cuts(world, images, answer, alike):
    vectors = world.vectors[np.zeros(images, int) if alike else np.arange(images)]
    summary, answers = summarise(vectors), np.full((images, 8), answer, np.int8)
    labels = Evidence.plain(of_vectors(vectors), answers, np.arange(images))
    for names in None, world.names:
        fit = fit_default(labels, summary, names, seed=0)
        assert np.isfinite(fit.scorer.probabilities(world.features)).all()
        sample, reference = fit.expected(summary.sample), Reference.of(labels, fit.held_out)
        cuts = choose_thresholds(sample)
        assert ((cuts > 0) & (cuts <= 1)).all()
        strict, lenient, promise = promised_thresholds(
            cuts, sample, reference, list("abcdefgh"), NO_GROUPS, min_precision=0.9, min_recall=0.9
        )
        assert (strict > 0).all() and (lenient > 0).all() and not promise.is_proven


def test_a_description_or_the_leaf_is_what_the_encoder_reads():
    read = []

    def embed(texts):
        read.extend(texts)
        return np.ones((len(texts), 4))

    describe_names([Tag("animal|bird|Grey_heron"), Tag("sp_017", "A red fox.")], embed)
    assert {"grey heron", "a red fox"} <= set(read)
    assert not any("sp_017" in text or "|" in text for text in read)


def test_threads_change_nothing(world):
    alone, together = (world.fit(world.labels(60), world.names, threads=n) for n in (1, 3))
    assert alone.settings == together.settings
    np.testing.assert_array_equal(alone.held_out, together.held_out)
