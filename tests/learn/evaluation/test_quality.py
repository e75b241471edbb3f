from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from fewtag.learn.evaluation.quality import estimate_quality
from fewtag.learn.records import Evidence, TagQuality


def sample(n, m=3, seed=0):
    """Labels of unknown origin, with calibrated held-out probabilities."""
    rng = np.random.default_rng(seed)
    held_out = rng.beta(0.2, 0.5, (n, m))
    answers = (rng.random((n, m)) < held_out).astype(np.int8)
    no = np.zeros(n, bool)
    return Evidence(np.zeros((n, 1)), answers, np.arange(n), no, no, no), held_out


def estimate(evidence, held_out):
    return estimate_quality(evidence, held_out, np.full(evidence.answers.shape[1], 0.5), seed=0)


def test_values_equal_scikit_learn_and_state_their_assumption():
    evidence, held_out = sample(200)
    quality = estimate(evidence, held_out)
    truth, given = evidence.answers, held_out >= 0.5
    assert quality.micro_f1.value == pytest.approx(f1_score(truth, given, average="micro"))
    assert quality.tags[1].precision.value == pytest.approx(precision_score(truth.T[1], given.T[1]))
    assert quality.tags[1].recall.value == pytest.approx(recall_score(truth.T[1], given.T[1]))
    assert "assuming" in quality.basis


def test_intervals_cover_the_truth():
    evidence, held_out = sample(100_000, m=1)
    truth, given = evidence.answers, held_out >= 0.5
    true = [score(truth, given) for score in (f1_score, precision_score, recall_score)]
    covered = []
    for seed in range(1, 81):
        quality = estimate(*sample(100, m=1, seed=seed))
        found = quality.micro_f1, quality.tags[0].precision, quality.tags[0].recall
        covered.append([i.low <= value <= i.high for i, value in zip(found, true, strict=True)])
        assert quality.micro_f1.high - quality.micro_f1.low < 0.4
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_flawless_sample_leaves_doubt():
    evidence, _ = sample(40)
    interval = estimate(evidence, evidence.answers.astype(float)).micro_f1
    assert interval.low < 0.95 < interval.value == interval.high == 1


@pytest.mark.parametrize(("n_random", "chosen"), [(60, False), (25, True)])
def test_rests_on_random_rows(n_random, chosen):
    evidence, held_out = sample(300)
    random = np.arange(300) < n_random
    expected = f1_score(evidence.answers[random], held_out[random] >= 0.5, average="micro")
    quality = estimate(replace(evidence, random=random, chosen=~random & chosen), held_out)
    assert quality.micro_f1.value == pytest.approx(expected)
    assert quality.basis == f"Cross-validated on {n_random} images drawn at random."


@pytest.mark.parametrize(("flag", "reason"), [("chosen", "biased"), ("partial", "yeses alone")])
def test_no_estimate_from_biased_labels_but_skill_shows(flag, reason):
    evidence, held_out = sample(200)
    if flag == "partial":
        evidence.answers[evidence.answers == 0] = -1
    quality = estimate(replace(evidence, **{flag: np.ones(200, bool)}), held_out)
    assert quality.micro_f1 is None
    assert reason in quality.basis
    assert quality.tags == [TagQuality(None, None, True)] * 3


def test_a_few_random_rows_among_yeses_alone_ask_for_more_random_ones():
    evidence, held_out = sample(200)
    random = np.arange(200) < 12
    evidence.answers[(evidence.answers == 0) & ~random[:, None]] = -1
    basis = estimate(replace(evidence, random=random, partial=~random), held_out).basis
    assert "too few images were drawn at random" in basis and "at least 8 more" in basis


@pytest.mark.parametrize("n", [0, 1, 10])
def test_too_few_labels(n):
    evidence, held_out = sample(n)
    for quality in estimate(evidence, held_out), estimate(evidence, None):
        assert quality.micro_f1 is None
        assert [tag.precision for tag in quality.tags] == [None] * 3


def test_copies_do_not_narrow_the_intervals():
    evidence, held_out = sample(60)
    rows = np.repeat(np.arange(60), 10)
    copied = Evidence(**{name: value[rows] for name, value in vars(evidence).items()})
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
    quality = estimate(replace(evidence, partial=np.full(200, partial)), held_out)
    assert [tag.has_skill for tag in quality.tags] == [False, True, True]


def test_failing_on_the_hardest_images_proves_nothing():
    evidence, held_out = sample(200)
    quality = estimate(replace(evidence, chosen=np.ones(200, bool)), np.full_like(held_out, 0.5))
    assert [tag.has_skill for tag in quality.tags] == [None] * 3
