from pathlib import Path

import numpy as np
import onnx

from fewtag.core import products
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


GRAPH = """
<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
product (uint8[n, d] a, int8[d, m] b, float[1] a_scale, float[m] b_scale, uint8[1] a_zero)
    => (float[n, m] y) { y = com.microsoft.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero) }
"""


def test_the_shipped_graph_is_this_one():
    shipped = onnx.load(Path(products.__file__).with_name("code_product.onnx"))
    assert onnx.printer.to_text(shipped) == onnx.printer.to_text(onnx.parser.parse_model(GRAPH))
