"""Counts for folders of different make-up, on made-up scores whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from fewtag.core.exclusion import NO_GROUPS, TagGroups
from fewtag.learn.counting.counts import estimate_counts, with_total
from fewtag.learn.counting.sampling import Sampling, best_sample
from fewtag.learn.counting.shares import Folders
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
        reference = replace(reference, chosen=np.full(200, pick is doubtful))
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


def test_labels_of_the_clear_cases_alone_bound_a_count_only_by_the_answers():
    truth, chances, answers, reference = survey(0, lambda _, x: 1.0 * (x.max(1) > 0.98))
    sample = best_sample(reference, chances, answers)
    _, low, high = estimate_counts(chances, answers, FOLDERS, *sample, TagGroups.one(4))
    assert low[0].tolist() == (answers == 1).sum(0).tolist()
    assert (high[0] == low[0] + len(truth) - 200).all()


@pytest.mark.parametrize("pick", [as_many_of_each, doubtful])
def test_intervals_hold_under_biased_labelling(pick):
    ratio, coverage, _ = figures(pick, TagGroups.one(4))
    assert ratio < 0.8 and coverage > 0.9
    _, chances, answers, reference = survey(0, pick)
    assert best_sample(reference, chances, answers)[1] is not Sampling.FAIR


def test_answers_count_as_they_are_and_classes_add_up():
    truth, chances, answers, reference = survey(0, at_random)
    answers[:250] = np.roll(truth[:250], 1, axis=1)
    answers[250:500, 0] = 0
    counts = estimate_counts(chances, answers, FOLDERS, reference, Sampling.FAIR, TagGroups.one(4))
    for values in counts:
        assert values[1].tolist() == answers[:250].sum(0).tolist() and values[2, 0] == 0
    np.testing.assert_allclose(counts.expected[3:].sum(1), 250, atol=0.1)
    np.testing.assert_allclose(counts.expected[1:].sum(0), counts.expected[0])
