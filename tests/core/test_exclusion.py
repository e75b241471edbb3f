import numpy as np
import pytest

from fewtag.core.exclusion import TOP, TagGroups
from fewtag.core.hierarchy import Hierarchy

TAGS = ["animal", "animal|fox", "animal|bird", "animal|bird|owl", "animal|bird|crow", "car", "tree"]
LEAVES = [1, 3, 4, 5, 6]


def chances(rows=500):
    return (np.random.default_rng(0).random((rows, len(TAGS))) ** 3).astype(np.float32)


def test_with_all_tags_in_groups_an_item_has_one_line_of_them():
    groups = TagGroups.under(TAGS, [TOP, *TAGS])
    found = groups.normalise(np.vstack([chances(), np.zeros(len(TAGS), np.float32)]))
    np.testing.assert_allclose(found[:, LEAVES].sum(1), 1, rtol=1e-5)
    np.testing.assert_allclose(found[:, 0], found[:, 1:3].sum(1), rtol=1e-5)
    given = groups.decide(found, np.zeros(len(TAGS)))
    assert (given[:, LEAVES].sum(1) == 1).all()
    assert (given == Hierarchy(TAGS).raise_parents(given & np.isin(range(7), LEAVES))).all()


def test_tags_below_a_class_that_lost_are_not_given_and_those_outside_are_left_alone():
    groups = TagGroups.under(TAGS, ["animal"])
    found = groups.normalise(chances())
    np.testing.assert_array_equal(found[:, 5:], chances()[:, 5:])
    assert (found[:, 3:5].max(1) <= found[:, 2] + 1e-6).all()
    given = Hierarchy(TAGS).raise_parents(groups.decide(found, np.full(len(TAGS), 0.01)))
    assert (given[:, 1:3].sum(1) == 1).all()
    assert given[:, 3:5].all(1).any()


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([0, 0, 0, 0, 0, 1, 0], []),
        ([1, 0, 0, 0, 0, 0, 0], ["animal"]),
        ([0, 0, 0, 0, 0, 0, 0], [TOP]),
        ([0, 0, 0, 0, 0, 0, -1], []),
    ],
)
def test_none_of_them_needs_an_item_that_has_none_where_the_group_applies(answers, expected):
    groups = TagGroups.under(TAGS, [TOP, *TAGS]).fitted_to(np.array([answers]))
    assert [group.parent for group in groups if group.allows_none] == expected


def test_a_class_that_can_never_be_given_leaves_its_place_to_the_next():
    groups = TagGroups.under(["a", "b", "c"], [TOP])
    given = groups.decide(np.array([[0.5, 0.2, 0.3]]), np.array([np.inf, 0, 0]))
    assert given.tolist() == [[False, False, True]]


def test_a_stronger_yes_is_a_no_to_the_other_classes_and_all_below_them():
    values, strength = np.array([[1, -1, 1, 1, -1, 1, -1]]), np.array([[2, 0, 2, 2, 0, 5, 0]])
    TagGroups.under(TAGS, [TOP]).propagate_answers(values, strength)
    assert values.tolist() == [[0, 0, 0, 0, 0, 1, 0]]
    assert (strength == 5).all()
