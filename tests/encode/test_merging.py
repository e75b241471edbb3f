import numpy as np
import pytest

from fewtag.core.errors import InputError
from fewtag.encode.neural import devices
from fewtag.encode.neural.runtime.compiled import CompiledTower
from fewtag.encode.neural.runtime.graph import Graph
from fewtag.encode.neural.runtime.merging import Merger
from fewtag.encode.neural.runtime.session import OnnxSession
from fewtag.encode.neural.runtime.transformer import Affine, Block, add_block
from tests.encode.tiny_models import cosines


def test_the_closest_pairs_become_their_mean_by_size_in_each_image(tmp_path):
    graph = Graph(tmp_path / "graph.onnx", "float32")
    graph.batch = "batch"
    merger, x = Merger(graph, 4, 1), graph.input(np.float32, [4, 2])
    once = merger.merge(x, x, heads=1)
    twice = merger.merge(once, once, heads=1)
    cells = [graph.op("CastLike", merger.owners(merges), np.float32(0)) for merges in (1, 2)]
    graph.save(once, twice, merger.log_sizes(2), *cells)
    tokens = np.array([[1, 1], [2, 0], [4, 0], [-1, 3]], np.float32)
    both = np.stack([tokens, tokens[[2, 3, 0, 1]]])
    once, twice, log_sizes, *owners = OnnxSession(graph.path).outputs(both)
    assert once == pytest.approx(np.array([[[1, 1], [3, 0], [-1, 3]], [[1, 1], [-1, 3], [3, 0]]]))
    assert twice[0] == pytest.approx(np.array([[-1, 3], [7 / 3, 1 / 3]]))
    assert np.exp(log_sizes[0]) == pytest.approx([1, 3])
    assert [x[0].tolist() for x in owners] == [[0, 1, 1, 2], [1, 1, 1, 0]]
    assert owners[0][1].tolist() == [2, 1, 0, 2]


def test_merging_equal_tokens_changes_nothing_for_the_others(tmp_path):
    random = np.random.default_rng(0)

    def layer(*shape):
        return Affine(*(random.normal(0, 0.3, s).astype(np.float32) for s in (shape, shape[0])))

    shapes = [(64,), (192, 64), (64, 64), (64,), (64, 64), (64, 64)]
    block = Block("block", *(layer(*shape) for shape in shapes), exact_gelu=True)
    graph = Graph(tmp_path / "graph.onnx", "float32")
    merger = Merger(graph, 6, 1)
    plain = merged = graph.input(np.float32, [6, 64])
    for _ in range(2):
        plain = add_block(graph, plain, block, {})
        merged = add_block(graph, merged, block, {}, merger=merger)
    graph.save(plain, merged)
    tokens = random.normal(size=(4, 64)).astype(np.float32)[None, [0, 0, 1, 0, 2, 3]]
    # The twins 0 and 1 merge in the first block; then those and token 3 are neighbours.
    plain, merged = (x[0] for x in OnnxSession(graph.path).outputs(tokens))
    assert len(merged) == 4
    assert np.abs(plain[:, None] - merged).max(axis=2).min(axis=1) == pytest.approx(0, abs=1e-3)


def test_the_fast_encoder_has_its_own_vectors_near_the_default_ones(open_tiny, pictures):
    fast, usual = open_tiny("siglip2-fast"), open_tiny()
    assert fast.key.endswith("int8")
    assert fast.key != usual.key
    assert not np.array_equal(fast.encode(pictures), usual.encode(pictures))
    assert cosines(fast.encode(pictures), usual.encode(pictures)).min() > 0.99
    assert np.array_equal(fast.encode(pictures), [fast.encode([x])[0] for x in pictures])
    assert np.array_equal(fast.encode_texts(["heron"]), usual.encode_texts(["heron"]))


def test_the_fast_encoder_has_patches_where_the_default_one_has(open_tiny, pictures):
    def by_cell(encoder):
        patches = encoder.features([encoder.prepare(pictures[0])], ["patches"]).read("patches")
        cells = patches.vectors()[0][patches.views["cells"].ravel()]
        return cells - cells.mean(0)

    fast, usual = by_cell(open_tiny("siglip2-fast")), by_cell(open_tiny())
    assert cosines(fast, usual).mean() > cosines(fast, usual[::-1]).mean() + 0.3


def test_the_fast_encoder_is_not_slowed_to_float32_by_merging_other_tokens(open_tiny, monkeypatch):
    monkeypatch.setattr(CompiledTower, "agreement", lambda *_: 0.975)
    assert open_tiny("siglip2-fast").key.endswith("int8")
    assert open_tiny().key.endswith("float32")


def test_the_fast_encoder_stays_on_the_cpu(open_tiny, monkeypatch):
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    monkeypatch.setattr(devices, "_available", lambda _: True)
    assert open_tiny("siglip2-fast", device="auto").device == "cpu"
    with pytest.raises(InputError, match="only on the CPU"):
        open_tiny("siglip2-fast", device="cuda")
