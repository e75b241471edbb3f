from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from fewtag.learn.evaluation.fair_sample import Draws, Population, fair_sample
from fewtag.learn.evaluation.held_out import HeldOut
from fewtag.learn.evaluation.quality import find_skills, measure_quality
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.records import Evidence
from tests.learn.worlds import of_vectors


def sample(n, m=3, seed=0):
    """Random labels, with calibrated held-out probabilities."""
    rng = np.random.default_rng(seed)
    held_out = rng.beta(0.2, 0.5, (n, m))
    answers = (rng.random((n, m)) < held_out).astype(np.int8)
    no = np.zeros(n, bool)
    return Evidence(
        of_vectors(rng.normal(size=(n, 8))), answers, np.arange(n), ~no, no, no
    ), held_out


def estimate(evidence, held_out, rest=None, skipped=0, unlabelled=10_000, arrived=1, grown=0):
    """The labels were drawn when the share `arrived` of the photos was there."""
    labels, n = Reference.of(evidence, held_out), len(held_out)
    rest = held_out if rest is None else rest
    photos = np.random.default_rng(0).uniform(0, arrived, n), np.linspace(0, 1, unlabelled)
    population = Population(np.ones(n, bool), *photos, rest, np.zeros(len(rest), bool))
    fair = fair_sample(labels, population, [Draws(evidence.random, skipped, grown)])
    kept = HeldOut.keeping(labels, np.full(held_out.shape, 0.5), fair, 10**9)
    return measure_quality(kept, kept.probabilities >= 0.5, find_skills(evidence, held_out))


def not_random(evidence, **flags):
    n = len(evidence.answers)
    return replace(evidence, random=np.zeros(n, bool), **{x: np.full(n, flags[x]) for x in flags})


def test_values_equal_scikit_learn():
    evidence, held_out = sample(200)
    quality = estimate(evidence, held_out)
    truth, given = evidence.answers, held_out >= 0.5
    assert quality.micro_f1.value == pytest.approx(f1_score(truth, given, average="micro"))
    assert quality.tags[1].precision.value == pytest.approx(precision_score(truth.T[1], given.T[1]))
    assert quality.tags[1].recall.value == pytest.approx(recall_score(truth.T[1], given.T[1]))
    assert quality.agreement == pytest.approx(quality.micro_f1.value)


def test_intervals_cover_the_truth():
    evidence, held_out = sample(100_000, m=1)
    truth, given = evidence.answers, held_out >= 0.5
    true = [score(truth, given) for score in (f1_score, precision_score, recall_score)]
    covered = []
    for seed in range(1, 81):
        quality = estimate(*sample(100, m=1, seed=seed))
        found = quality.micro_f1, quality.tags[0].precision, quality.tags[0].recall
        covered.append([i.low <= value <= i.high for i, value in zip(found, true, strict=True)])
        assert quality.micro_f1.high - quality.micro_f1.low < 0.5
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_flawless_sample_leaves_doubt():
    evidence, _ = sample(40)
    interval = estimate(evidence, evidence.answers.astype(float)).micro_f1
    assert interval.low < 0.95 < interval.value == interval.high == 1


def test_the_estimate_counts_the_random_labels_and_the_agreement_all():
    evidence, held_out = sample(300)
    truth, given = evidence.answers, held_out >= 0.5
    quality = estimate(replace(evidence, random=np.arange(300) < 25), held_out)
    assert quality.micro_f1.value == pytest.approx(
        f1_score(truth[:25], given[:25], average="micro")
    )
    assert quality.agreement == pytest.approx(f1_score(truth, given, average="micro"))
    assert quality.basis == "Cross-validated on 25 images drawn at random."


@pytest.mark.parametrize("chosen", [False, True])
def test_other_labels_give_no_interval_but_their_agreement_and_what_is_needed(chosen):
    evidence, held_out = sample(200)
    evidence = replace(not_random(evidence, chosen=chosen), random=np.arange(200) < 12)
    quality, (truth, given) = estimate(evidence, held_out), (evidence.answers.T, held_out.T >= 0.5)
    assert (quality.micro_f1, quality.random_needed) == (None, 8) and "8 more" in quality.basis
    tag = quality.tags[1]
    assert (tag.precision, tag.recall, tag.has_skill, tag.is_harsh) == (None, None, True, chosen)
    assert tag.agreed_precision == pytest.approx(precision_score(truth[1], given[1]))
    assert tag.in_words("recall") == f"{recall_score(truth[1], given[1]):.0%} on your labels"


def test_a_keyword_that_is_left_out_is_a_no_but_other_tags_are_not():
    evidence, held_out = sample(200, m=2)
    truth, keyworded = evidence.answers.copy(), np.arange(200) < 150
    evidence.answers[keyworded & (truth[:, 0] == 0), 0] = -1
    evidence.answers[~keyworded, 0] = evidence.answers[keyworded, 1] = -1
    keyword, other = estimate(replace(not_random(evidence), partial=keyworded), held_out).tags
    given = held_out >= 0.5
    assert keyword.agreed_precision == pytest.approx(
        precision_score(truth[:150, 0], given[:150, 0])
    )
    assert other.agreed_precision == pytest.approx(precision_score(truth[150:, 1], given[150:, 1]))
    assert keyword.is_harsh and not other.is_harsh


def test_a_missing_figure_says_what_it_lacks():
    evidence, held_out = sample(40)
    evidence.answers[:] = np.column_stack([np.arange(40) < 2, np.ones(40), np.arange(40) < 9])
    held_out[:, 2] = np.arange(40) < 4
    said = [tag.in_words("precision") for tag in estimate(not_random(evidence), held_out).tags]
    assert said[1:] == ["needs a no", "needs 1 more checked guess"]
    assert estimate(evidence, held_out).tags[0].in_words("recall") == "needs 3 more yeses"


def test_rare_tags_need_more_random_labels():
    evidence, held_out = sample(39)
    evidence.answers[:] = (np.arange(39) < 4)[:, None]
    quality = estimate(evidence, held_out)
    assert quality.random_needed == 48 and "have a tag" in quality.basis


@pytest.mark.parametrize(("unlabelled", "stands"), [(0, True), (20, True), (30, False)])
def test_labels_of_nearly_all_images_stand_for_them(unlabelled, stands):
    evidence, held_out = sample(200)
    quality = estimate(not_random(evidence), held_out, unlabelled=unlabelled)
    assert (quality.micro_f1 is not None) == stands


def test_skipped_images_widen_the_interval_and_many_withhold_it():
    evidence, held_out = sample(90)
    whole, few, many = (estimate(evidence, held_out, skipped=n) for n in (0, 10, 30))
    assert few.micro_f1.low == pytest.approx(0.9 * whole.micro_f1.low)
    assert few.tags[0].recall.high == pytest.approx(0.1 + 0.9 * whole.tags[0].recall.high)
    assert many.micro_f1 is None and "30 that were left blank" in many.basis


@pytest.mark.parametrize("n", [1, 10])
def test_too_few_labels(n):
    evidence, held_out = sample(n)
    quality = estimate(evidence, held_out)
    assert quality.micro_f1 is None
    assert [tag.precision for tag in quality.tags] == [None] * 3


def test_copies_do_not_narrow_the_intervals():
    evidence, held_out = sample(60)
    rows = np.repeat(np.arange(60), 10)
    copied = Evidence.plain(of_vectors(evidence.vectors[rows]), evidence.answers[rows], rows)
    copied.random[:] = True
    once, tenfold = estimate(evidence, held_out), estimate(copied, held_out[rows])
    assert tenfold.micro_f1.low == pytest.approx(once.micro_f1.low)
    assert tenfold.tags[0].recall.low == pytest.approx(once.tags[0].recall.low)


def test_a_tag_answered_on_fewer_images_counts_in_full():
    evidence, held_out = sample(4000, m=2)
    held_out[:, 1] = 0
    full = estimate(evidence, held_out).micro_f1.value
    evidence.answers[1000:, 1] = -1
    assert estimate(evidence, held_out).micro_f1.value == pytest.approx(full, abs=0.02)


def test_a_tag_with_yeses_alone_is_left_out():
    evidence, held_out = sample(200)
    evidence.answers[evidence.answers[:, 0] == 0, 0] = -1
    quality = estimate(evidence, held_out)
    assert quality.tags[0].precision is None
    assert "2 of 3 tags" in quality.basis


@pytest.mark.parametrize("partial", [False, True])
def test_a_tag_unrelated_to_the_pictures_has_no_skill(partial):
    evidence, held_out = sample(200)
    evidence.answers[:, 0] = np.arange(200) % 4 == 0
    if partial:
        evidence.answers[evidence.answers == 0] = -1
    quality = estimate(not_random(evidence, partial=partial), held_out)
    assert [tag.has_skill for tag in quality.tags] == [False, True, True]


def test_failing_on_the_hardest_images_proves_nothing():
    evidence, held_out = sample(200)
    quality = estimate(not_random(evidence, chosen=True), np.full_like(held_out, 0.5))
    assert [tag.has_skill for tag in quality.tags] == [None] * 3


def test_a_good_tag_with_few_yeses_is_not_yet_shown_and_never_called_chance():
    evidence, rng = sample(45, m=200)[0], np.random.default_rng(0)
    evidence.answers[:] = (np.arange(45) < 5)[:, None]
    scores = 1.59 * evidence.answers + rng.normal(size=(45, 200))  # An AUC of 0.87.
    verdicts = [(tag.has_skill, tag.is_unproven) for tag in find_skills(evidence, scores)]
    assert set(verdicts) == {(True, False), (None, True)}


def test_a_fair_sample_is_seldom_called_unlike_the_rest():
    rest = sample(300, seed=100)[1]
    assert sum(estimate(*sample(60, seed=seed), rest).micro_f1 is None for seed in range(30)) <= 1


def test_random_labels_that_are_unlike_the_collection_give_no_estimate():
    (evidence, held_out), rest = sample(150), sample(300, seed=1)[1]
    assert "unlike" in estimate(evidence, held_out.round(), rest).basis
    assert "unlike" in estimate(evidence, held_out, rest, arrived=0.8).basis


def test_a_few_images_that_arrived_after_the_draw_widen_the_estimate():
    evidence, held_out = sample(300)
    whole, grown = (
        estimate(evidence, held_out, arrived=x, grown=1 - x).micro_f1 for x in (1, 0.93)
    )
    assert grown.value == whole.value and grown.low < whole.low and grown.high > whole.high
