from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from fewtag.learn.evaluation.held_out import hold_out
from fewtag.learn.evaluation.quality import estimate_quality, find_skills
from fewtag.learn.evaluation.shift import Scored
from fewtag.learn.records import Evidence, TagQuality
from tests.learn.worlds import of_vectors


def sample(n, m=3, seed=0):
    """Labels of unknown origin, with calibrated held-out probabilities."""
    rng = np.random.default_rng(seed)
    held_out = rng.beta(0.2, 0.5, (n, m))
    answers = (rng.random((n, m)) < held_out).astype(np.int8)
    no = np.zeros(n, bool)
    return Evidence(
        of_vectors(rng.normal(size=(n, 8))), answers, np.arange(n), no, no, no
    ), held_out


def scored(evidence, held_out, folders=""):
    folders = np.broadcast_to(folders, len(held_out)).astype(str)
    return Scored(evidence.vectors, held_out, held_out >= 0.5, evidence.groups, folders)


def estimate(evidence, held_out, rest=None, folders="", refit=None):
    labelled, cuts = scored(evidence, held_out, folders), np.full(held_out.shape, 0.5)
    kept = hold_out(
        evidence, labelled, cuts, rest or labelled[:0], unlabelled_count=10**9, refit=refit, seed=0
    )
    return estimate_quality(kept, kept.probabilities >= 0.5, find_skills(evidence, held_out))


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
        assert quality.micro_f1.high - quality.micro_f1.low < 0.4 * 1.3**0.5  # Folds widen it.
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


def test_a_fair_sample_is_seldom_called_unlike_the_rest():
    rest = scored(*sample(300, seed=100))
    assert sum(estimate(*sample(60, seed=seed), rest).micro_f1 is None for seed in range(30)) <= 3


def test_labels_from_one_part_of_the_collection_give_no_estimate_but_random_ones_among_them_do():
    (evidence, held_out), rest = sample(150), scored(*sample(300, seed=1))
    evidence.features.vectors[30:, 0] += 1.5
    quality = estimate(evidence, held_out, rest)
    assert quality.micro_f1 is None and "look unlike the rest" in quality.basis
    assert quality.tags == [TagQuality(None, None, True)] * 3
    quality = estimate(replace(evidence, random=np.arange(150) < 30), held_out, rest)
    assert quality.micro_f1 and "30 images drawn at random" in quality.basis


def test_labels_of_the_clear_cases_give_no_estimate():
    (evidence, held_out), rest = sample(150), scored(*sample(300, seed=1))
    quality = estimate(evidence, held_out.round(), rest)
    assert quality.micro_f1 is None and "easier" in quality.basis


def test_a_faint_bias_lowers_the_intervals_of_labels_that_were_not_drawn_at_random():
    (evidence, held_out), rest = sample(60), scored(*sample(300, seed=1))
    # The same vectors, and probabilities that are a little surer than the rest's.
    evidence = replace(evidence, features=of_vectors(rest.vectors[:60]))
    surer = 0.9 * held_out + 0.1 * held_out.round()
    plain, doubted = estimate(evidence, surer), estimate(evidence, surer, rest)
    assert (doubted.micro_f1.value, doubted.micro_f1.high) == (
        plain.micro_f1.value,
        plain.micro_f1.high,
    )
    drop = plain.micro_f1.low - doubted.micro_f1.low
    assert drop > 0.05 and "differ a little" in doubted.basis
    assert doubted.tags[0].recall.low == pytest.approx(plain.tags[0].recall.low - drop)
    random = estimate(replace(evidence, random=np.ones(60, bool)), surer, rest)
    assert random.micro_f1 == plain.micro_f1


@pytest.mark.parametrize(("rest_folders", "by_folder"), [(range(10, 40), True), (range(10), False)])
def test_folders_are_held_out_whole_if_the_rest_lie_in_others(rest_folders, by_folder):
    (evidence, held_out), folders = sample(200), np.arange(200) % 10
    rest = scored(*sample(300, seed=1), np.resize(rest_folders, 300))
    elsewhere = sample(200, seed=2)[1]

    def refit(split):
        assert not set(folders[split[0]]) & set(folders[split[1]])
        return elsewhere[split[1]], 0.5, elsewhere[split[1]] >= 0.5

    quality = estimate(evidence, held_out, rest, folders, refit)
    given = (elsewhere if by_folder else held_out) >= 0.5
    assert quality.micro_f1.value == pytest.approx(
        f1_score(evidence.answers, given, average="micro")
    )
    assert ("in 10 folders" in quality.basis) == by_folder


def test_folders_that_are_classes_are_not_held_out():
    classes = np.arange(200) % 5
    evidence, _ = sample(200, m=5)
    evidence = replace(evidence, answers=np.eye(5, dtype=np.int8)[classes])
    held_out = evidence.answers.astype(float)
    rest = scored(sample(200, m=5, seed=1)[0], held_out, "inbox")
    assert estimate(evidence, held_out, rest, classes).micro_f1.value == 1


def test_random_images_stand_for_a_collection_whose_other_labels_took_one_kind_away():
    random, cuts = np.arange(200) < 100, np.full((200, 3), 0.5)

    def is_counted(seed):
        (evidence, held_out), rest = sample(200, seed=seed), scored(*sample(100, seed=seed + 1))
        evidence.vectors[50:, 0] += 3
        evidence = replace(evidence, random=random, chosen=~random)
        labelled = scored(evidence, held_out)
        kept = hold_out(evidence, labelled, cuts, rest, unlabelled_count=100, refit=None, seed=0)
        return (kept.counted == random).all()

    # A fair sample is called unlike now and then.
    assert sum(map(is_counted, range(0, 20, 2))) >= 8
