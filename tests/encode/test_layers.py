"""The block of middle layers, the quick detail, and the pair of encoders."""

import pickle

import numpy as np
import pytest

from fewtag.core.features import LAYERS, PATCHES, VECTOR, View
from fewtag.encode.base.blocks import LayerKind
from fewtag.encode.extractor import Extractor
from fewtag.encode.neural.paired import PairedEncoder
from fewtag.index import quick_advice
from fewtag.index.reading import FileResult
from fewtag.store.catalogue import Identity
from fewtag.store.vectors import FeatureCache
from tests.encode.tiny_models import WIDTH, cosines

KIND = LayerKind()


def packed(rows):
    return [KIND.pack(row[None], [View()], row[None]) for row in rows]


def layers_of(encoder, pictures):
    return encoder.features(list(map(encoder.prepare, pictures)), [LAYERS]).read(LAYERS)


def test_a_layer_s_tokens_have_unit_variance(open_tiny, pictures):
    layers = layers_of(open_tiny(dtype="float32"), pictures)
    means, deviations = layers.reshape(len(pictures), 2, 3, WIDTH).swapaxes(0, 1)
    assert means.mean(2) == pytest.approx(0, abs=1e-4)
    assert (means**2 + deviations**2).mean(2) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("name", ["siglip2", "siglip2-fast"])
def test_the_quantised_graphs_give_each_image_its_own_layers(open_tiny, pictures, name):
    encoder = open_tiny(name)
    found, exact = layers_of(encoder, pictures), layers_of(open_tiny(dtype="float32"), pictures)
    assert cosines(found - found.mean(0), exact - exact.mean(0)).min() > 0.98
    assert np.array_equal(found[1:2], layers_of(encoder, pictures[1:2]))


def test_eight_bits_keep_the_differences_within_a_narrow_collection():
    rng = np.random.default_rng(0)
    usual = np.hstack([rng.laplace(0, 0.4, 300), rng.lognormal(-0.4, 0.3, 300)])
    rows = usual * rng.lognormal(0, 0.08, (50, 600))
    rows[:, :300] += rng.normal(0, 0.1, (50, 300))
    assert np.mean(((KIND.unpack(packed(rows)) - rows) / rows.std(0)) ** 2) < 0.01
    extremes = np.array([[-30, 30, 0, 30]])
    assert KIND.unpack(packed(extremes)) == pytest.approx(np.array([[-20, 20, 0, 20]]))


def test_the_layers_of_an_image_take_under_five_kilobytes_of_disk(tmp_path):
    cache = FeatureCache(tmp_path, {LAYERS: KIND}, {LAYERS: "any"})
    keys = [np.random.default_rng(number).bytes(16) for number in range(300)]
    (row,) = packed(np.ones((1, 6 * 768)))
    cache.put({key: {LAYERS: row} for key in keys})
    assert sum(file.stat().st_size for file in tmp_path.rglob("*.sqlite*")) < 5000 * len(keys)


def test_a_short_visit_counts_in_a_clip_s_layers_and_tiles_do_not():
    views = [View(time=t) for t in range(10)] + [View((0, 0, 0.5, 0.5), 0)]
    vectors = np.eye(3)[[0] * 9 + [1, 2]]
    rows = np.array([[0, 1]] * 9 + [[1, 1], [9, 9]], np.float32)
    merged = KIND.unpack([KIND.pack(rows, views, vectors)])
    assert merged == pytest.approx(np.array([[0.5, 1]]), abs=0.05)


def test_the_quick_detail_has_its_own_vectors_and_layers_and_no_patches(open_tiny, pictures):
    usual = Extractor.of(open_tiny(dtype="float32"), "patches")
    quick = Extractor.of(open_tiny(dtype="float32", quick=True), "quick")
    assert (quick.detail, quick.side, list(quick.kinds)) == ("quick", 112, [VECTOR, LAYERS])
    assert set(quick.cache_names.values()).isdisjoint(usual.cache_names.values())
    assert quick.features_of(pictures).read(LAYERS).shape == (3, 6 * WIDTH)
    assert open_tiny("siglip2-fast", dtype="float32", quick=True).key == quick.encoder.key
    plain = open_tiny("picsom", model_folder=None, quick=True)
    assert Extractor.of(plain, "quick").detail == "whole"


def test_a_pair_gives_both_encoders_blocks_through_the_cache(open_tiny, pictures, tmp_path):
    first, second = open_tiny(dtype="float32"), open_tiny("siglip2-fast")
    pair = Extractor.of(pickle.loads(pickle.dumps(PairedEncoder(first, second))), "patches")
    alone = Extractor.of(first, "patches")
    assert list(pair.kinds) == [VECTOR, PATCHES, LAYERS, "second vector", "second layers"]
    assert alone.cache_names.items() < pair.cache_names.items()
    assert len(set(pair.cache_names.values())) == 5
    cache, keys = FeatureCache(tmp_path, pair.kinds, pair.cache_names), [b"a", b"b", b"c"]
    items = pair.encode([pair.prepare({None: picture}) for picture in pictures])
    cache.put(dict(zip(keys, items, strict=True)))
    features = cache.get(keys)[1]
    for prefix, encoder in (("", first), ("second ", second)):
        expected = Extractor.of(encoder).features_of(pictures)
        for name in (VECTOR, LAYERS):
            assert np.array_equal(features.read(prefix + name), expected.read(name))


@pytest.mark.parametrize(
    ("side", "files", "quick", "saved"),
    [
        (80, 42_000, False, "about 50 minutes"),
        (80, 1_000_000, False, "about 20 hours"),
        (80, 500, False, None),
        (400, 42_000, False, None),
        (80, 42_000, True, None),
    ],
)
def test_a_long_run_on_small_pictures_is_told_what_quick_saves(
    open_tiny, heard, monkeypatch, side, files, quick, saved
):
    advice = quick_advice.QuickAdvice(open_tiny(dtype="float32", quick=quick), files, heard)
    batch = [FileResult("a.png", Identity(b"", b"", side, side))] * 10
    for second in range(30):
        monkeypatch.setattr(quick_advice, "monotonic", lambda now=second: now)
        advice.observe(batch)
    assert [f"would save {saved}" in note for note in heard.notes] == [True] * bool(saved)
