import numpy as np
import pytest

from fewtag.learn.evaluation.groups import LARGEST_BURST, group_near_copies, join_groups

D = 64


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def untimed(vectors):
    return group_near_copies(vectors, np.full(len(vectors), np.nan))


def frames(rng, n, noise):
    """Views of one scene."""
    return rng.normal(size=D) + noise * rng.normal(size=(n, D))


@pytest.mark.parametrize(
    "encoder",
    [
        lambda x: x,
        lambda x: (x / 100).astype(np.float16),
        lambda x: x + 5,
        lambda x: x * np.where(np.arange(D) < 2, 1000, 1),
    ],
    ids=["plain", "small half", "offset", "unlike columns"],
)
def test_copies_are_grouped_on_any_scale(rng, encoder):
    origin = np.repeat(np.arange(60), rng.integers(1, 6, 60))
    vectors = rng.normal(size=(60, D))[origin] + 0.1 * rng.normal(size=(len(origin), D))
    assert np.array_equal(untimed(encoder(vectors)), origin)


def test_any_number_of_identical_rows_is_one_group(rng):
    groups = untimed(np.vstack([frames(rng, 150, 0), rng.normal(size=(20, D))]))
    assert groups.tolist() == [0] * 150 + list(range(1, 21))
    assert not untimed(np.zeros((5, D))).any()


def test_untimed_fixed_cameras_stay_apart_but_their_copies_do_not(rng):
    vectors = np.vstack([frames(rng, 80, 0.1) for _ in range(3)])
    groups = untimed(np.vstack([vectors, vectors[7] + 0.02 * rng.normal(size=D)]))
    assert groups.tolist() == [*range(240), 7]


def test_a_slow_drift_does_not_chain(rng):
    drift = rng.normal(size=D) + np.cumsum(0.05 * rng.normal(size=(300, D)), axis=0)
    assert np.bincount(untimed(np.vstack([drift, rng.normal(size=(100, D))]))).max() < 30


def test_a_fixed_camera_splits_into_its_bursts(rng):
    event = np.repeat(np.arange(5), 3)
    times = np.r_[event * 3600 + np.tile([0, 0, 1], 5), np.full(100, np.nan)]
    vectors = np.vstack([frames(rng, 15, 0.1), rng.normal(size=(100, D))])
    assert np.array_equal(group_near_copies(vectors, times)[:15], event)


def test_a_burst_alone(rng):
    assert not group_near_copies(frames(rng, 3, 0.2), np.array([0.0, 0, 1])).any()


def test_cameras_that_fire_together_stay_apart(rng):
    vectors = np.vstack([frames(rng, 4, 0.5), frames(rng, 4, 0.5), rng.normal(size=(30, D))])
    times = np.r_[0:4, 0:4, np.full(30, np.nan)]
    assert group_near_copies(vectors, times)[:8].tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize("interval", [0.1, 2])
def test_a_time_lapse_is_cut_into_pieces(rng, interval):
    sizes = np.bincount(group_near_copies(frames(rng, 300, 0.1), np.arange(300) * interval))
    assert 10 < sizes.max() <= LARGEST_BURST


def test_an_unset_clock_makes_no_burst(rng):
    assert group_near_copies(frames(rng, 50, 0.2), np.zeros(50)).max() == 49


@pytest.mark.parametrize("n", [0, 1, 2, 3])
def test_few_unlike_rows(rng, n):
    assert untimed(rng.normal(size=(n, D))).tolist() == list(range(n))


def test_shared_keys_join_groups_through_one_another():
    joined = join_groups(np.array([0, 1, 1, 2, 3, 4]), np.array([70, 70, 5, 5, 9, 8]))
    assert joined.tolist() == [0, 0, 0, 0, 1, 2]
