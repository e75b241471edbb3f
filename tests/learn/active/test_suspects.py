import numpy as np
import pytest

from fewtag.learn.active.suspects import rank_suspects
from fewtag.learn.records import Evidence
from tests.learn.worlds import of_vectors


def evidence_of(answers, partial=False):
    n = len(answers)
    no = np.zeros(n, bool)
    return Evidence(
        of_vectors(np.zeros((n, 1))), np.int8(answers), np.arange(n), no, no, np.full(n, partial)
    )


def test_mistakes_come_first_with_about_their_chance():
    rng = np.random.default_rng(0)
    held_out = rng.beta(0.1, 0.3, (2000, 5))
    flipped = rng.random(held_out.shape) < 0.05
    answers = (rng.random(held_out.shape) < held_out) ^ flipped
    rows, columns, chance = rank_suspects(evidence_of(answers), held_out)
    found = flipped[rows, columns]
    assert (np.diff(chance) <= 0).all()
    assert found[:200].mean() > 0.9
    assert chance[:500].mean() == pytest.approx(found[:500].mean(), abs=0.05)


def test_a_yes_to_a_rare_tag_is_not_blamed_on_the_person():
    answers = np.eye(50)
    assert rank_suspects(evidence_of(answers), np.full((50, 50), 0.02))[2][0] < 0.25


def test_yeses_alone_are_ranked_and_unknowns_are_not():
    evidence = evidence_of([[1, -1], [-1, 1], [1, -1]], partial=True)
    rows, columns, chance = rank_suspects(evidence, np.array([[1, 0], [1, 0], [0.5, 0.5]]))
    assert list(zip(rows, columns, strict=True)) == [(1, 1), (2, 0), (0, 0)]
    assert chance[0] > 0.9 > 0.1 > chance[1]


def test_no_answers():
    assert len(rank_suspects(evidence_of(np.zeros((0, 2))), np.zeros((0, 2)))[0]) == 0
