import numpy as np
import pytest

from fewtag.learn.active import selection
from fewtag.learn.active.selection import pick_for_tag, pick_varied, suggest
from fewtag.learn.records import Evidence
from tests.learn.worlds import of_vectors

NONE = np.zeros(0, int)


def clusters(sizes, noise=0.3):
    rng = np.random.default_rng(0)
    which = np.repeat(np.arange(len(sizes)), sizes)
    vectors = rng.normal(size=(len(sizes), 32))[which] + noise * rng.normal(size=(len(which), 32))
    return vectors.astype(np.float16), which


class Table:
    """A scorer that looks its probabilities up, and counts the rows that it is asked about."""

    def __init__(self, vectors, probabilities):
        self.known = dict(zip(map(bytes, vectors), probabilities, strict=True))
        self.asked = 0

    def probabilities(self, vectors):
        self.asked += len(vectors)
        return np.array([self.known[bytes(vector)] for vector in vectors], np.float32)


def ask(vectors, n, labelled=NONE, scorer=None, tags=1, origin=None, seed=0):
    no = np.zeros(len(labelled), bool)
    answers = np.zeros((len(labelled), tags), np.int8)
    origin = np.arange(len(vectors)) if origin is None else origin
    return suggest(
        vectors,
        np.setdiff1d(np.arange(len(vectors)), labelled),
        n,
        score=scorer and (lambda rows: scorer.probabilities(vectors[rows])),
        evidence=Evidence(of_vectors(vectors[labelled]), answers, labelled, no, no, no),
        seed=seed,
        labelled_rows=labelled,
        are_copies=lambda a, b: origin[a] == origin[b],
    )


def test_first_suggestions_reach_every_cluster():
    vectors, which = clusters([100, 60, *[20] * 8])
    rows, _ = ask(vectors, 13)
    assert set(which[rows]) == set(range(10))


def test_a_cluster_with_no_label_is_suggested_though_the_model_is_sure_of_it():
    vectors, which = clusters([100, 100, 100, 15])
    scorer = Table(vectors, np.where(which == 3, 0, 0.5)[:, None])
    rows, _ = ask(vectors, 2, labelled=np.arange(0, 300, 10), scorer=scorer)
    assert 3 in which[rows]


def test_doubt_about_a_rare_tag_comes_first():
    vectors, which = clusters([30] * 10)
    probabilities = np.column_stack([np.where(which < 6, 0.5, 0), np.where(which == 9, 0.2, 0)])
    rows, _ = ask(vectors, 1, np.arange(0, 300, 30), Table(vectors, probabilities), tags=2)
    assert which[rows].tolist() == [9]


def test_the_random_share_is_spread_out_and_ignores_the_model(monkeypatch):
    monkeypatch.setattr(selection, "POOL", 100)
    vectors, which = clusters([240, 60])
    scorer = Table(vectors, (which / 2)[:, None])
    drawn, chosen = [], []
    for seed in range(20):
        rows, random = ask(vectors, 60, np.array([0]), scorer, seed=seed)
        assert (random.reshape(10, 6).sum(axis=1) == 1).all()
        drawn += [*which[rows[random]]]
        chosen += [*which[rows[~random]]]
    assert np.mean(drawn) == pytest.approx(0.2, abs=0.08)
    assert np.mean(chosen) > 0.4


@pytest.mark.parametrize("pool", [50, 5000])
def test_never_a_copy_of_a_labelled_or_suggested_image(monkeypatch, pool):
    monkeypatch.setattr(selection, "POOL", pool)
    monkeypatch.setattr(selection, "PICKS_PER_POOL", pool // 5)
    vectors, origin = clusters([60, *[4] * 39], noise=0.1)
    rows, _ = ask(vectors, 100, labelled=np.array([60, 64]), origin=origin)
    assert sorted(origin[rows]) == [0, *range(3, 40)]


def test_frames_of_a_fixed_camera_are_all_offered():
    vectors, _ = clusters([30], noise=0.01)
    assert sorted(ask(vectors, 50, labelled=np.array([0]))[0]) == list(range(1, 30))


def test_the_model_scores_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(selection, "SCREENED", 200)
    vectors, _ = clusters([3000])
    scorer = Table(vectors, np.full((3000, 1), 0.5))
    assert len(ask(vectors, 10, np.array([0]), scorer)[0]) == 10
    assert scorer.asked <= 400


def test_a_page_for_a_tag_is_unsure_varied_and_new():
    vectors, which = clusters([20, 20, 20, 20, 200])
    probabilities = np.array([0.5, 0.5, 0.45, 0.4, 0.01])[which]
    rows = pick_for_tag(
        vectors,
        np.arange(4, 280),
        probabilities,
        8,
        yes_rows=np.array([0, 1]),
        no_rows=np.array([2, 3]),
        seed=0,
    )
    assert sorted(which[rows[:3]]) == [1, 2, 3]
    assert 4 not in which[rows]


def test_a_varied_page_has_each_cluster_once():
    vectors, which = clusters([80, 40, 20, 20, 20])
    assert sorted(which[pick_varied(vectors, np.arange(180), 5, seed=0)]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_few_blank_candidates_are_each_given_once(count):
    vectors, candidates = np.zeros((count, 8), np.float16), np.arange(count)
    sure = np.zeros(count, np.float32)
    for rows in (
        ask(vectors, 10)[0],
        pick_varied(vectors, candidates, 10, seed=0),
        pick_for_tag(vectors, candidates, sure, 10, yes_rows=NONE, no_rows=NONE, seed=0),
    ):
        assert sorted(rows) == list(candidates)
