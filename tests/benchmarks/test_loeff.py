"""The paper's tables, on pictures pasted together in aPascal's format."""

import json

import numpy as np
import pytest
from joblib import Memory
from PIL import Image
from scipy.optimize import check_grad

from benchmarks.loeff import experiment
from benchmarks.loeff.apascal import load_apascal
from benchmarks.loeff.protocol import run_protocol
from benchmarks.loeff.solver import Transcription
from benchmarks.loeff.tuning import FULL_MODEL, thresholds
from fewtag import MultiTaskTagger
from fewtag.graphs import knn_graph
from fewtag.learn.model.linear.summary import summarise_vectors
from fewtag.learn.papers.loeff.path import margins

ATTRIBUTES = ["Red", "Striped", "Bright top"]
SIDE, ACROSS = 40, 4


def thing(random, red, striped, bright_top):
    pixels = random.normal((150, 60, 60) if red else (60, 60, 150), 6, (SIDE, SIDE, 3))
    pixels[:, np.arange(SIDE) // 4 % 2 == 0] -= 40 * striped
    pixels[: SIDE // 2] += 70 * bright_top
    return np.uint8(pixels.clip(0, 255))


@pytest.fixture(scope="module")
def apascal(tmp_path_factory):
    """Strips of four unlike things, so that only a box's own pixels can tell its attributes."""
    random = np.random.default_rng(0)
    data, images = tmp_path_factory.mktemp("attribute_data"), tmp_path_factory.mktemp("JPEGImages")
    (data / "attribute_names.txt").write_text("\n".join(ATTRIBUTES))
    for split, pictures in ("train", 12), ("test", 4):
        lines = []
        for number in range(pictures):
            name, bits = f"{split}_{number}.jpg", random.integers(0, 2, (ACROSS, len(ATTRIBUTES)))
            Image.fromarray(np.hstack([thing(random, *its) for its in bits])).save(images / name)
            for place, its in enumerate(bits):
                box = [place * SIDE, 0, (place + 1) * SIDE, SIDE]
                lines.append(" ".join(map(str, [name, "thing", *box, *its])))
        (data / f"apascal_{split}.txt").write_text("\n".join(lines))
    return data, images


@pytest.fixture(scope="module")
def boxes(apascal):
    return load_apascal(*apascal, "attributes")


def test_the_boxes_keep_their_split_and_attributes(apascal, boxes):
    vectors, truth, is_test = boxes
    assert vectors.shape == (64, 1371)
    listed = np.loadtxt(apascal[0] / "apascal_test.txt", usecols=(6, 7, 8))
    assert np.array_equal(truth[is_test], listed)


def test_table_3_comes_from_the_boxes(apascal, boxes, tmp_path, capsys, monkeypatch):
    pytest.importorskip("matplotlib")
    vectors, truth, is_test = boxes
    # A random projection, because hundreds of fits in 1,371 dimensions take a minute.
    narrow = vectors @ np.random.default_rng(0).normal(size=(1371, 48))
    loaded = {(*apascal, "attributes"): (narrow, truth, is_test)}
    monkeypatch.setattr(experiment, "load_apascal", lambda *arguments: loaded[arguments])
    options = ["--encoders=attributes", "--draws=2", f"--output={tmp_path}"]
    experiment.main(["--apascal", *map(str, apascal), *options])
    assert "| F1, printed | trace norm, manifold | 0.337 | 0.329 |" in capsys.readouterr().out
    results = json.loads((tmp_path / "loeff-apascal.json").read_text())["attributes"]
    assert len(results) == 6 * (1 + 3 * 2) + 2 * 2
    full = [r for r in results if (r["model"], r["share"]) == (FULL_MODEL, 1)]
    assert max(r["figures"]["f1"] for r in full) > 0.95
    assert (tmp_path / "loeff-apascal.png").stat().st_size > 0


def test_the_test_rows_do_not_reach_the_tuning():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(120, 6)).astype(np.float32)
    truth, is_test = vectors[:, :3] + random.normal(size=(120, 3)) > 1, np.arange(120) >= 100
    options = {"draws": {0.1: 1}, "standardise": True, "memory": Memory(None)}
    first = run_protocol(vectors, truth, is_test, **options)
    vectors[is_test], truth[is_test] = 5 + vectors[is_test], ~truth[is_test]
    second = run_protocol(vectors, truth, is_test, **options)
    assert [r.settings for r in first] == [r.settings for r in second]
    assert [r.figures for r in first] != [r.figures for r in second]


def test_a_cut_counts_deviations_of_the_training_margins():
    random = np.random.default_rng(0)
    vectors, weights = random.exponential(size=(50, 4)), random.normal(size=(5, 3))
    summary = summarise_vectors(vectors, seed=0)
    scores = margins(summary.space(vectors), weights)
    zero, two = thresholds(weights, summary, [None, 2])
    assert not zero.any()
    assert two == pytest.approx(scores.mean(0) + 2 * scores.std(0), abs=1e-4)


def test_the_transcription_is_the_estimators_objective():
    random = np.random.default_rng(0)
    rows = random.normal(size=(30, 4))
    known = np.where(np.arange(30)[:, None] < 20, rows[:, :3] > 0, -1)
    graph = knn_graph(rows, 3)
    plain = Transcription.of(rows, known, graph, 0.5, 2)
    assert check_grad(lambda w: plain(w)[0], lambda w: plain(w)[1], random.normal(size=15)) < 1e-4
    tagger = MultiTaskTagger("hinge", "trace", 0.5, 2, graph, smoothing=1, tol=1e-12)
    tagger.fit(rows, known)
    cost, gradient = plain(np.vstack([tagger.coef_.T, tagger.intercept_]).ravel())
    assert cost == pytest.approx(tagger.objective_)
    assert np.abs(gradient).max() < 1e-3
