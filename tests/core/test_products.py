import numpy as np

from fewtag.core.products import CodeProduct


def test_the_product_is_exact_for_weights_on_its_grid_and_any_batch():
    rng = np.random.default_rng(0)
    codes = rng.integers(256, size=(40, 192), dtype=np.uint8)
    codes[0] = 255
    weights = rng.integers(-127, 128, (768, 5)).astype(np.float32)
    weights[0], weights[:, 1], weights[:, 2] = 127, 127, 0
    levels = (codes[..., None] >> np.arange(0, 8, 2) & 3).reshape(40, -1) - 1.5
    product = CodeProduct(weights)
    np.testing.assert_array_equal(product(codes), levels @ weights)
    np.testing.assert_array_equal(product(codes[7:8]), product(codes)[7:8])
