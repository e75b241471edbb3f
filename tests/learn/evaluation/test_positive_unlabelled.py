import numpy as np
import pytest

from fewtag.learn.evaluation.positive_unlabelled import rank_yeses
from fewtag.learn.records import UNKNOWN, Evidence
from tests.learn.worlds import of_vectors


def ranked(yeses, others, unlabelled=(), groups=None):
    scores = np.array([*yeses, *others], float)[:, None]
    answers = np.where(np.arange(len(scores)) < len(yeses), 1, UNKNOWN)[:, None]
    groups = np.arange(len(scores)) if groups is None else np.array(groups)
    evidence = Evidence.plain(of_vectors(scores), answers, groups)
    return rank_yeses(evidence, scores, np.array(unlabelled)[:, None], np.array([0.5]))[0]


LOW = np.linspace(0, 0.4, 100)


@pytest.mark.parametrize(("count", "is_above"), [(0, False), (1, False), (2, False), (3, True)])
def test_it_takes_three_yeses(count, is_above):
    assert ranked([0.9] * count, LOW).is_above_chance == is_above


def test_a_burst_counts_once():
    assert not ranked([0.9] * 9, LOW, groups=[0] * 9 + list(range(1, 101))).is_above_chance


def test_slightly_above_chance_is_not_enough_however_sure():
    assert not ranked(np.tile(LOW, 10) + 0.05, np.tile(LOW, 10)).is_above_chance


def test_chance_passes_about_as_often_as_the_level_allows():
    rng = np.random.default_rng(0)
    draws = (ranked(rng.random(rng.integers(1, 12)), rng.random(60)) for _ in range(1000))
    assert sum(draw.is_above_chance for draw in draws) <= 10


def test_unlabelled_items_stand_in_only_where_there_are_few_others():
    half_have_it = [*LOW, *(LOW + 0.6)]
    assert ranked(LOW[::5] + 0.6, [], half_have_it).is_above_chance
    assert not ranked(half_have_it[::10], [], half_have_it).is_above_chance
    # All keyworded photos score high, so the tag tells nothing but that they are keyworded.
    assert not ranked(LOW[::10] + 0.6, LOW + 0.6, LOW).is_above_chance


def test_the_least_precision_counts_what_lacks_a_yes_as_wrong():
    assert ranked([0.9] * 6 + [0.1], [0.8, 0.8, 0.2]).least_precision == 0.75
    assert ranked([0.9] * 6, []).least_precision is None
