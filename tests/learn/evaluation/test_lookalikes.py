import numpy as np
import pytest
from scipy.special import expit

from fewtag.learn.evaluation.lookalikes import find_lookalikes


def lookalikes(yeses, looks, parents, seed=0):
    """`looks` tells where the model sees each tag."""
    yeses, looks = np.array(yeses).T, np.array(looks).T
    scores = expit(4 * looks - 3 + np.random.default_rng(seed).normal(size=looks.shape))
    rows, compared = np.arange(len(yeses)), np.ones(len(parents), bool)
    return find_lookalikes(yeses, scores, rows, np.array(parents), compared)


ROWS = np.arange(120)
PEOPLE, DOGS = ROWS < 30, ROWS >= 100


@pytest.mark.parametrize("parent", ["People", ""])
def test_two_names_among_photos_of_people(parent):
    yeses = [PEOPLE & (ROWS % 2 == 0), PEOPLE & (ROWS % 2 == 1), DOGS]
    assert lookalikes(yeses, [PEOPLE, PEOPLE, DOGS], [parent, parent, ""]) == [[1], [0], []]


def test_one_frequent_name_among_many_rare_ones():
    yeses = [ROWS < 16, *(pair == ROWS // 2 for pair in range(8, 15))]
    assert lookalikes(yeses, [PEOPLE] * 8, ["People"] * 8)[0]


def test_siblings_that_differ_even_with_three_examples_each():
    yeses = [kind == ROWS // 3 for kind in range(10)]
    assert not any(lookalikes(yeses, yeses, ["Animals"] * 10))


def test_three_examples_are_too_few_to_suspect_an_unrelated_tag():
    yeses = [ROWS < 3, ROWS // 3 == 1]
    assert lookalikes(yeses, [ROWS < 6] * 2, ["People"] * 2) == [[1], [0]]
    assert lookalikes(yeses, [ROWS < 6] * 2, ["", ""]) == [[], []]


def test_keywords_that_mostly_go_together_are_no_alternatives():
    yeses = [ROWS < 24, PEOPLE & (ROWS >= 6)]
    assert lookalikes(yeses, [PEOPLE, PEOPLE], ["", ""]) == [[], []]
