import numpy as np
import pytest

from fewtag.core.patches import WHOLE, Patches, rotate
from fewtag.encode.neural.pooling import PATCHES, pool_tokens
from fewtag.encode.views import tile_areas
from fewtag.learn.space import unit_rows

CELLS = np.arange(16).reshape(4, 4)


def packed(seed):
    rng = np.random.default_rng(seed)
    vectors = unit_rows(rng.normal(size=(16, 768)) + rng.normal(size=768))
    return vectors, Patches.pack(vectors, CELLS)


def test_two_bits_keep_inner_products_without_bias():
    vectors, patches = packed(0)
    queries = unit_rows(vectors + np.roll(vectors, 1, 0))
    (found,) = patches.project(rotate(queries).T)
    errors = found[0] - vectors @ queries.T
    assert abs(errors.mean()) < 0.005
    assert errors.std() < 0.015
    np.testing.assert_allclose(found, patches.vectors() @ rotate(queries).T, atol=2e-3)


def test_items_with_any_number_of_views_come_back_from_bytes_in_any_order():
    one, two, three = (packed(seed)[1] for seed in range(3))
    tiled = Patches.join([two, three], [WHOLE, (0.5, 0, 1, 0.5)])
    picked = Patches.from_bytes([one.to_bytes(), tiled.to_bytes()])[[1, 0, 1]]
    assert picked.owners.tolist() == [0, 0, 1, 2, 2]
    expected = np.concatenate([part.vectors() for part in (two, three, one, two, three)])
    np.testing.assert_array_equal(picked.vectors(), expected)


def test_a_box_or_a_click_finds_its_patches_in_every_view():
    tiled = Patches.join([packed(0)[1]] * 2, [WHOLE, (0.5, 0, 1, 0.5)])
    whole, tile = tiled.overlap([(0.75, 0, 1, 0.25)])
    assert np.flatnonzero(whole).tolist() == [3]
    assert np.flatnonzero(tile).tolist() == [2, 3, 6, 7]
    whole, tile = tiled.overlap([(0.1, 0.9, 0.1, 0.9)])
    assert (whole.argmax(), tile.any()) == (12, False)


def test_a_pointer_with_a_time_counts_in_its_own_frame_alone():
    view = Patches.pack(unit_rows(np.random.default_rng(0).normal(size=(16, 64))), CELLS)
    clip = Patches.join([view] * 3, [WHOLE] * 3)
    clip.views["time"] = 0, 1.333, 7
    assert clip.overlap([(0, 0, 0.5, 0.5, 1.333)]).any(1).tolist() == [False, True, False]
    assert clip.overlap([(0, 0, 0.5, 0.5)]).any(1).all()


def test_a_small_thing_keeps_a_patch_of_its_own_and_a_blank_picture_is_finite():
    rng = np.random.default_rng(0)
    wall, thing = unit_rows(rng.normal(size=(2, 768)))
    tokens = wall + rng.normal(0, 0.01, (196, 768)).astype(np.float32)
    tokens[30] = thing
    patches = pool_tokens(tokens)
    cells = patches.views["cells"].ravel()
    assert (cells == cells[30]).sum() == 1
    assert patches.vectors()[0, cells[30]] @ rotate(thing) > 0.95
    assert len(patches.to_bytes()) < 10_000
    blank = pool_tokens(np.tile(wall, (196, 1))).vectors()
    assert blank.shape == (1, PATCHES, 768)
    assert (blank @ rotate(wall)).min() > 0.95


@pytest.mark.parametrize("size", [(100, 100), (1920, 1080), (300, 900), (7000, 1000), (20000, 999)])
def test_tiles_cover_the_picture_and_are_not_squeezed(size):
    areas = np.array(tile_areas(*size))
    points = np.random.default_rng(0).random((500, 1, 2))
    assert ((areas[:, :2] <= points) & (points <= areas[:, 2:])).all(2).any(1).all()
    sides = (areas[:, 2:] - areas[:, :2]) * size
    assert (sides.max(1) / sides.min(1)).max() < 2.1
    assert 4 <= len(areas) <= 16


def test_in_context_a_patch_is_halfway_to_its_own_views_vector():
    random = np.random.default_rng(0)
    vectors, contexts = unit_rows(random.normal(size=(2 * 5, 256))), random.normal(size=(2, 512))
    views = [Patches.pack(part, np.zeros((2, 2))) for part in np.split(vectors, 2)]
    found = Patches.join(views, [WHOLE, (0, 0, 0.5, 0.5)]).in_context(contexts).vectors()
    expected = rotate(vectors + unit_rows(contexts[:, :256]).repeat(5, 0)) / 2
    along = (found.reshape(10, -1) * expected).sum(1) / np.square(expected).sum(1)
    assert along == pytest.approx(1, abs=0.1)
