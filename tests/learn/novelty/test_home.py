import numpy as np
import pytest

from fewtag.core.features import LAYERS, VECTOR, Features
from fewtag.learn.novelty.home import Home

WIDTH = 96
CLASSES, STYLES = np.random.default_rng(0).normal(size=(2, 6, WIDTH))


def pictures(count, seed, *, classes=range(6), shift=0.0):
    """`shift` changes how they look, and not what they show."""
    rng = np.random.default_rng([seed, 1])
    shown = CLASSES[rng.choice(classes, count)] + rng.normal(size=(count, 3)) @ STYLES[:3] / 3
    vectors, looks = np.float32(shown + rng.normal(2, 0.5, (2, count, WIDTH)))
    return Features({VECTOR: vectors, LAYERS: np.tile(looks + shift * STYLES[5], 6)})


@pytest.fixture(scope="module")
def home():
    return Home.from_arrays(Home.of(pictures(300, 0)).to_arrays())


def has_drifted(home, features):
    return home.has_drifted(home.read(features))


@pytest.mark.parametrize("count", [1, 3, 40, 600])
def test_more_pictures_from_home_raise_no_alarm(home, count):
    seeds = range(1, 51 if count < 100 else 3)
    assert not any(has_drifted(home, pictures(count, seed)) for seed in seeds)


def test_another_mix_of_classes_raises_none(home):
    assert not any(has_drifted(home, pictures(40, 1, classes=[each])) for each in range(6))


def test_a_burst_of_one_odd_picture_raises_none(home):
    usual, odd = pictures(25, 1), pictures(1, 2, shift=1).take(np.zeros(15, int))
    both = {name: np.vstack([usual.read(name), odd.read(name)]) for name in usual.blocks}
    assert not has_drifted(home, Features(both))


def test_a_slight_change_shows_in_a_batch_though_in_no_single_picture(home):
    changed = pictures(40, 1, shift=0.2)
    assert (home.novelty(home.read(changed)) > 1).mean() < 0.1
    assert has_drifted(home, changed)


def test_a_great_change_shows_in_one_picture(home):
    assert has_drifted(home, pictures(1, 1, shift=2))
    assert home.novelty(home.read(pictures(40, 1, shift=2))).min() > 1
    assert home.novelty(home.read(pictures(40, 1))).max() < 1


def test_three_pictures_just_beyond_the_limit_are_enough(home):
    many = pictures(200, 1, shift=0.7)
    novelty = home.novelty(home.read(many))
    just_beyond = np.flatnonzero((novelty > 1.12) & (novelty < 1.3))
    assert has_drifted(home, many.take(just_beyond[:3]))
    assert not has_drifted(home, many.take(just_beyond[:1]))


def test_vectors_alone_can_be_judged(home):
    assert not has_drifted(home, Features.of_vectors(pictures(40, 1, shift=2).vectors))
    assert has_drifted(home, Features.of_vectors(pictures(40, 1).vectors + STYLES[5]))


def test_a_home_does_not_grow_with_its_pictures():
    def shapes(count):
        arrays = Home.of(pictures(count, 0)).to_arrays()
        return {name: array.shape for name, array in arrays.items()}

    assert shapes(150) == shapes(400)


def test_a_few_pictures_and_their_copies_make_no_home():
    assert Home.of(pictures(8, 0).take(np.arange(40) % 8)) is None


def test_a_change_along_which_home_varies_too_is_found(home):
    """As when every picture is darker than most of home's, whose exposures differ."""
    usual = pictures(40, 1)
    assert has_drifted(home, Features.of_vectors(usual.vectors + STYLES[0] / 2))
