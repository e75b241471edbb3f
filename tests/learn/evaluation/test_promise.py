"""`min_precision` and `min_recall` hold on new items, whatever the model believes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from fewtag.core.exclusion import NO_GROUPS, TagGroups
from fewtag.learn.evaluation.promise import promised_thresholds
from fewtag.learn.evaluation.reference import Reference
from fewtag.learn.evaluation.thresholds import choose_thresholds


def world(seed=0, boast=0, means=(-5, -3, -1), spread=4):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(means, spread, (3000, len(means)))
    return expit(log_odds + boast), rng.random(log_odds.shape) < expit(log_odds)


def labelled(chances, truth, rows):
    no = np.zeros(len(truth[rows]), bool)
    return Reference(chances[rows], truth[rows].astype(np.int8), np.arange(len(no)), no, no, no)


def promised(chances, reference, groups=NO_GROUPS, tags="abcdef", **levels):
    usual = choose_thresholds(chances, groups)
    return promised_thresholds(usual, chances, reference, [*tags][: len(usual)], groups, **levels)


@pytest.mark.parametrize("boast", [-1.5, 0, 1.5])
def test_both_hold_in_nine_draws_of_ten_and_waste_little(boast):
    figures = []
    for seed in range(20):
        chances, truth = world(seed, boast)
        reference = labelled(chances, truth, slice(250))
        strict, lenient, _ = promised(chances, reference, min_precision=0.9, min_recall=0.9)
        given, found = chances >= strict, chances >= np.minimum(lenient, strict)
        figures.append(
            [truth[given].mean(), found[truth].mean(), given[truth].mean(), found[~truth].mean()]
        )
    precision, recall, sure, alarms = np.transpose(figures)
    assert (precision >= 0.9).mean() >= 0.9 and (recall >= 0.9).mean() >= 0.9
    assert sure.mean() > 0.35 and alarms.mean() < 0.35


def test_the_stated_false_alarms_are_those_on_new_items():
    chances, truth = world(boast=1)
    cuts, _, promise = promised(chances, labelled(chances, truth, slice(1000)), min_recall=0.95)
    alarms = ((chances >= cuts) & ~truth).sum(1).mean()
    assert promise.is_proven and promise.false_alarms == pytest.approx(alarms, rel=0.15)
    assert f"{100 * promise.false_alarms:.0f} false alarms" in promise.statements[1]


def test_a_tag_that_the_model_underrates_keeps_a_recall_of_its_own():
    chances, truth = world(means=(2, 2, -6))
    chances[:, 2] /= 50
    cuts, *_ = promised(chances, labelled(chances, truth, slice(1000)), min_recall=0.9)
    assert (chances >= cuts)[truth[:, 2], 2].mean() > 0.85


def test_a_tag_that_the_model_overrates_does_not_hide_behind_good_ones():
    chances, truth = world(means=(3, 3, -6), spread=6)
    truth[:, 2] &= np.arange(len(truth)) % 2 == 0
    cuts, *_ = promised(chances, labelled(chances, truth, slice(1000)), min_precision=0.9)
    given = (chances >= cuts).mean(0)
    assert given[0] > 0.6 and given[2] < 0.02


@pytest.mark.parametrize("option", ["min_precision", "min_recall"])
def test_as_many_more_labels_as_it_asks_for_give_the_proof(option):
    chances, truth = world(spread=6)
    _, _, first = promised(chances, labelled(chances, truth, slice(15)), **{option: 0.9})
    assert not first.is_proven and f"about {first.more_labels} more" in first.statements[0]
    assert 10 <= first.more_labels <= 100
    more = labelled(chances, truth, slice(15 + 2 * first.more_labels))
    assert promised(chances, more, **{option: 0.9}).promise.is_proven


def test_a_proof_that_is_far_off_asks_for_a_first_step():
    chances, truth = world(means=(-3, -3), spread=2)
    _, _, promise = promised(chances, labelled(chances, truth, slice(30)), min_precision=0.9)
    assert promise.more_labels > 200 and "start with 200 images" in promise.statements[0]


def test_only_independent_fair_answers_prove_anything():
    chances, truth = world(spread=6)
    fair = labelled(chances, truth, slice(200))
    cases = {
        "more images": replace(fair, groups=np.arange(200) // 20),
        "a model picked them": replace(fair, chosen=np.ones(200, bool)),
        "unlike the rest": labelled(chances, truth, np.flatnonzero(truth[:, 0])[:200]),
    }
    for levels in {"min_precision": 0.9}, {"min_recall": 0.9}:
        assert promised(chances, fair, **levels).promise.is_proven
        for reason, reference in cases.items():
            promise = promised(chances, reference, **levels).promise
            assert not promise.is_proven and reason in " ".join(promise.statements)


def test_a_weak_model_gives_nothing_and_promises_no_number_of_labels():
    chances, truth = world(means=(-1, -1), spread=0.5)
    cuts, _, promise = promised(chances, labelled(chances, truth, slice(300)), min_precision=0.9)
    assert (cuts > 1).all() and promise.more_labels is None


def test_an_easy_parent_does_not_make_up_for_its_children():
    chances, truth = world(means=(30, -2, -2))
    reference = labelled(chances, truth, slice(500))
    cuts, *_ = promised(chances, reference, tags=["a", "a|b", "a|c"], min_precision=0.9)
    assert truth[:, 1:][(chances >= cuts)[:, 1:]].mean() >= 0.9


def test_among_classes_the_rivals_carry_the_recall():
    rng, groups = np.random.default_rng(0), TagGroups.one(6)
    chances = softmax(rng.normal(0, 3, (3000, 6)), axis=1)
    truth = rng.multinomial(1, chances) == 1
    cuts, lenient, _ = promised(
        chances, labelled(chances, truth, slice(300)), groups, min_recall=0.9
    )
    given = groups.decide(chances, cuts)
    assert (given.sum(1) == 1).all() and given[truth].mean() < 0.8
    assert (given | (chances >= lenient))[truth].mean() >= 0.9
