import numpy as np

from fewtag.learn.model.linear import kernel_residual
from fewtag.learn.model.linear.kernel_residual import KernelResidual
from fewtag.learn.space import unit_rows
from tests.learn.worlds import DIMENSIONS, World, summarise


def test_a_tag_with_more_looks_than_one_direction_can_hold_is_learned():
    rng = np.random.default_rng(0)
    looks = unit_rows(rng.normal(size=(20, DIMENSIONS)))
    look, side = rng.integers(20, size=1000), rng.choice([-1, 1], (1000, 1))
    vectors = np.float32(looks[look] * side + rng.normal(0, 0.08, (1000, DIMENSIONS)))
    world = World(vectors, (look < 6)[:, None], None, summarise(vectors))
    labels = world.labels(300)
    assert world.quality(labels, None, fixed={"kernel_residual": 0, "propagation": 0}) < 0.75
    assert world.quality(labels, None, fixed={"propagation": 0}) > 0.95


def test_a_copy_of_a_labelled_image_is_corrected_no_more_than_a_look_alike():
    axes = np.eye(2, dtype=np.float32)
    fitted = KernelResidual.fit(axes[:1], np.ones((1, 1)), axes)
    rows = np.float32([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1]])
    copy, alike, further, unrelated = fitted(rows)[:, 0]
    assert np.isclose(copy, alike)
    assert alike > 2 * further > 20 * unrelated > 0


def test_of_too_many_examples_the_worst_mistakes_are_kept(monkeypatch):
    monkeypatch.setattr(kernel_residual, "MOST_EXAMPLES", 2)
    rows = np.eye(4, dtype=np.float32)
    fitted = KernelResidual.fit(rows, np.array([[0.1], [-0.9], [0], [0.5]]), rows)
    np.testing.assert_array_equal(fitted.examples, rows[[1, 3]])
