"""Counts for folders of different make-up, on made-up scores whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from fewtag.core.exclusion import NO_GROUPS, TagGroups
from fewtag.learn.counting.counts import estimate_counts, with_total
from fewtag.learn.counting.recalibration import recalibrate
from fewtag.learn.counting.sampling import RANDOM, Sampling, best_sample
from fewtag.learn.counting.shares import Folders, adjust_to_folders
from fewtag.learn.evaluation.reference import Reference

SHARES, FOLDERS = np.array([0.5, 0.3, 0.15, 0.05]), Folders(np.full(8, 250))


def survey(seed, pick):
    """The model overrates the rare class. `pick` gives each item's chance of being labelled."""
    rng = np.random.default_rng(seed)
    truth = rng.multinomial(1, FOLDERS.spread(rng.dirichlet(2 * SHARES, 8))) == 1
    evidence = 2.2 * (2.2 * truth + rng.normal(size=truth.shape))
    chances = softmax(evidence + np.log(SHARES) + [0, 0, 0, 1], axis=1)
    weights = pick(truth, chances)
    rows = rng.choice(len(truth), 200, replace=False, p=weights / weights.sum())
    answers, no = np.full(truth.shape, -1, np.int8), np.zeros(200, bool)
    answers[rows] = truth[rows]
    return (
        truth,
        chances,
        answers,
        Reference(chances[rows], answers[rows], np.arange(200), no, no, no),
    )


def at_random(truth, _):
    return np.ones(len(truth))


def as_many_of_each(truth, _):
    return truth @ (1 / np.maximum(truth.sum(0), 1))


def doubtful(_, chances):
    return 1.01 - chances.max(1)


def figures(pick, groups):
    """The error as a share of that of counting tags, the coverage, and the width by the error."""
    found = []
    for seed in range(12):
        truth, chances, answers, reference = survey(seed, pick)
        random, chosen = (np.full(200, pick is each) for each in (at_random, doubtful))
        reference = replace(reference, random=random, chosen=chosen)
        sample = best_sample(reference, chances, answers)
        counts, low, high = estimate_counts(chances, answers, FOLDERS, *sample, groups)
        given = TagGroups.one(4).decide(chances, np.zeros(4), answers)
        true, counted = (with_total(FOLDERS.sums(x)) for x in (truth, given))
        found.append(
            [abs(counts - true), abs(counted - true), (low <= true) & (true <= high), high - low]
        )
    error, of_counting, coverage, width = np.mean(found, axis=(0, 2, 3))
    return error / of_counting, coverage, width / error


@pytest.mark.parametrize("groups", [TagGroups.one(4), NO_GROUPS], ids=["classes", "tags"])
def test_it_beats_counting_tags_with_intervals_that_hold_and_are_narrow(groups):
    ratio, coverage, width = figures(at_random, groups)
    assert ratio < 0.6 and coverage > 0.9 and width < 7


@pytest.mark.parametrize("power", [1, 3, 9])
def test_intervals_hold_however_much_the_labels_favour_images_that_the_model_gets_right(power):
    def easy(truth, chances):
        return chances[truth] ** power

    assert figures(easy, TagGroups.one(4))[1] > 0.9


def test_only_labels_known_to_be_random_give_the_narrowest_intervals():
    _, chances, answers, unknown = survey(0, at_random)
    drawn = replace(unknown, random=np.ones(200, bool))

    def width(reference, **options):
        sample = best_sample(reference, chances, answers, **options)
        _, low, high = estimate_counts(chances, answers, FOLDERS, *sample, TagGroups.one(4))
        return (high - low).sum()

    assert width(drawn) < width(drawn, has_gaps=True) == width(unknown) < 1.5 * width(drawn)


def test_the_prior_is_weak_where_folders_differ_and_strong_where_they_are_alike():
    _, chances, *_ = survey(0, at_random)
    alike = np.random.default_rng(0).permutation(chances)
    weak, strong = (adjust_to_folders(x, FOLDERS, None).prior.mean() for x in (chances, alike))
    assert weak < 1 and strong > 10 * weak


def test_each_class_gets_a_slope_of_its_own():
    rng = np.random.default_rng(0)
    logs = np.log(softmax(rng.normal(0, 2, (20_000, 3)), axis=1))
    truth = rng.multinomial(1, softmax(logs * [0.6, 1, 1.4], axis=1))
    scaling = recalibrate(logs, truth, np.arange(20_000), np.eye(3))
    np.testing.assert_allclose(scaling.slopes, [0.6, 1, 1.4], atol=0.15)


@pytest.mark.parametrize("pick", [as_many_of_each, doubtful])
def test_intervals_hold_under_biased_labelling(pick):
    ratio, coverage, _ = figures(pick, TagGroups.one(4))
    assert ratio < 0.8 and coverage > 0.9
    _, chances, answers, reference = survey(0, pick)
    assert not best_sample(reference, chances, answers)[1].is_typical


def test_a_tag_that_is_open_on_the_tagged_images_does_not_make_the_collection_seem_empty():
    _, chances, answers, reference = survey(0, at_random)
    # The commonest class stands for an image with no tag.
    chances, answers = chances[:, 1:], answers[:, 1:]
    answers[:2] = [1, 0, 1], [0, 1, 1]  # The open tag can come with either of the others.
    said = reference.answers[:, 1:].copy()
    said[said[:, :2].any(1) & (np.arange(200) % 4 > 0), 2] = -1
    scored = replace(reference, probabilities=reference.probabilities[:, 1:])
    whole, with_gaps = (
        estimate_counts(chances, answers, FOLDERS, replace(scored, answers=x), RANDOM, NO_GROUPS)
        for x in (reference.answers[:, 1:], said)
    )
    np.testing.assert_allclose(with_gaps.expected[0, :2], whole.expected[0, :2], rtol=0.03)


def test_labels_of_tagged_images_alone_allow_for_empty_ones():
    # Every image looks tagged to the model, as the labelled ones are, but a tenth are empty.
    seems = np.eye(2)[np.arange(2000) % 2]
    chances, no = np.where(seems, 0.9, 0.01), np.zeros(200, bool)
    answers = np.where(np.arange(2000)[:, None] < 200, seems, -1).astype(np.int8)
    reference = Reference(chances[:200], answers[:200], np.arange(200), no, no, no)
    unknown, random = (
        estimate_counts(chances, answers, FOLDERS, reference, each, NO_GROUPS).low[0].sum()
        for each in (Sampling(), RANDOM)
    )
    assert unknown <= 1800 < random


def test_answers_count_as_they_are_and_classes_add_up():
    truth, chances, answers, reference = survey(0, at_random)
    answers[:250] = np.roll(truth[:250], 1, axis=1)
    answers[250:500, 0] = 0
    counts = estimate_counts(chances, answers, FOLDERS, reference, RANDOM, TagGroups.one(4))
    for values in counts:
        assert values[1].tolist() == answers[:250].sum(0).tolist() and values[2, 0] == 0
    np.testing.assert_allclose(counts.expected[3:].sum(1), 250, atol=0.1)
    np.testing.assert_allclose(counts.expected[1:].sum(0), counts.expected[0])
