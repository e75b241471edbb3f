import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fewtag.learn.novelty import ranking
from fewtag.learn.novelty.distances import Gaussian
from fewtag.learn.novelty.kinds import unlabelled_kind
from fewtag.learn.novelty.odd_patches import _coreset
from fewtag.learn.novelty.ranking import Basis, rank_unusual
from fewtag.learn.space import unit_rows
from tests.learn.worlds import of_vectors, summarise

NOTHING = np.arange(0)


def clusters(count, kinds, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    kind = rng.permutation(count) % kinds
    return np.float32(rng.normal(size=(kinds, 32))[kind] + rng.normal(3, noise, (count, 32))), kind


def scores(vectors, labelled, answers=None):
    answers = np.empty((len(labelled), 0)) if answers is None else answers
    return rank_unusual(of_vectors(vectors), summarise(vectors), labelled, answers).scores


def test_the_basis_follows_from_the_answers():
    assert Basis.of(np.empty((0, 2))) is Basis.COLLECTION
    assert Basis.of(np.empty((3, 0))) is Basis.EXAMPLES
    assert Basis.of(np.array([[0, -1], [0, 0]])) is Basis.EXAMPLES
    assert Basis.of(np.array([[1, 0], [1, -1]])) is Basis.EXAMPLES
    assert Basis.of(np.array([[1, 0], [0, 0]])) is Basis.CLASSES


@pytest.mark.parametrize("pool", [ranking.POOL, 150])
def test_outliers_come_first_even_if_they_are_alike(pool, monkeypatch):
    monkeypatch.setattr(ranking, "POOL", pool)
    vectors, odd = clusters(300, 3)[0], np.arange(10, 300, 40)
    vectors[odd] = clusters(len(odd), 1, seed=1, noise=0.1)[0]
    assert set(np.argsort(-scores(vectors, NOTHING))[: len(odd)]) == set(odd)


@pytest.mark.parametrize(("share", "size"), [(0.03, 5), (0.6, 2.5)])
def test_defects_are_found_whether_rare_or_common(share, size):
    rng, vectors = np.random.default_rng(2), clusters(400, 2)[0]
    is_bad = rng.random(400) < share
    vectors[is_bad] += size * unit_rows(rng.normal(size=32))
    good = np.flatnonzero(~is_bad)[:30]
    others = np.setdiff1d(np.arange(400), good)
    assert roc_auc_score(is_bad[others], scores(vectors, good)[others]) > 0.97


def test_rare_defects_leave_the_other_distances_alone():
    rows = unit_rows(np.random.default_rng(0).normal(size=(300, 20)))
    before = np.arange(300.0)
    assert ranking._with_common_defects(before, rows, np.arange(300) >= 30) is before


def test_a_class_without_a_label_comes_first_and_is_noticed():
    vectors, kind = clusters(300, 5)
    labelled, points = np.flatnonzero(kind != 4)[:24], unit_rows(vectors - vectors.mean(0))
    found = scores(vectors, labelled, np.eye(5)[kind[labelled]])
    assert (kind[np.argsort(-found)[:60]] == 4).all()
    noticed = unlabelled_kind(points, labelled, 0)
    assert len(noticed) >= 30
    assert (kind[noticed] == 4).all()


def test_no_kind_is_noticed_when_every_class_has_labels():
    alarms = 0
    for seed in range(10):
        vectors, kind = clusters(200, 4, seed)
        labelled = np.concatenate([np.flatnonzero(kind == each)[:6] for each in range(4)])
        alarms += len(unlabelled_kind(unit_rows(vectors - vectors.mean(0)), labelled, 0)) > 0
    assert alarms == 0


@pytest.mark.parametrize("count", [1, 2, 3, 5, 14])
@pytest.mark.parametrize("alike", [False, True])
def test_tiny_and_uniform_collections_get_finite_scores(count, alike):
    vectors = np.ones((count, 32), np.float32) if alike else clusters(count, 1)[0]
    for labels in {0, 1, min(2, count), min(3, count), count}:
        labelled = np.arange(labels)
        assert np.isfinite(scores(vectors, labelled)).all()
        assert np.isfinite(scores(vectors, labelled, np.eye(labels))).all()
        assert not len(unlabelled_kind(unit_rows(vectors), labelled, 0)) or not alike


def test_a_member_is_measured_as_if_it_had_been_left_out():
    rows = np.random.default_rng(0).normal(size=(40, 30))
    as_member = Gaussian.of(rows).log_distances(rows, np.arange(40))[0]
    assert as_member == pytest.approx(Gaussian.of(rows[1:]).log_distances(rows[:1])[0], abs=0.05)


def test_a_coreset_keeps_a_rare_patch():
    rows = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
    rows[77] = 20
    kept = _coreset(rows, 30)
    assert len(kept) == 30
    assert (kept == 20).all(1).any()
