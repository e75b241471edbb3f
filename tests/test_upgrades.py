"""States and models that earlier releases wrote open whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fewtag import Collection
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.pipeline.model import MODEL_VERSION
from fewtag.store import database
from fewtag.store.arrays import read_arrays
from fewtag.store.schema import MIGRATIONS
from tests.fixtures.make import MODELS, contents, layered_features, probabilities

SAMPLES = sorted(file.parent for file in Path(__file__).parent.glob("fixtures/*/expected.json"))


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def sample(request, tmp_path, reads):
    return shutil.copytree(request.param, tmp_path / "sample")


@pytest.fixture
def expected(sample):
    return json.loads((sample / "expected.json").read_text(encoding="utf-8"))


def state_version(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_there_is_a_sample_of_every_version():
    states = {state_version(sample / "state" / "state.sqlite") for sample in SAMPLES}
    models = {read_arrays(sample / "auto.model", "model", MODEL_VERSION)[0] for sample in SAMPLES}
    assert states == set(range(1, len(MIGRATIONS) + 1))
    assert models == set(range(1, MODEL_VERSION + 1))


def test_a_state_opens_whole_and_still_knows_its_photos(sample, expected):
    with Collection(sample / "photos", sample / "state") as collection:
        assert contents(collection) == expected["state"]
        # Only the digest of its pixels can lead from the new name to its answers.
        (sample / "photos" / "001.png").rename(sample / "photos" / "renamed.png")
        given = {item.path: item.tags for item in collection.predict()}
    assert {tag.name for tag in given["renamed.png"] if tag.by_person} == {"red", "green"}


def test_a_state_comes_through_a_later_migration_with_a_backup(sample, expected, monkeypatch):
    version = state_version(sample / "state" / "state.sqlite")
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, "ALTER TABLE tags ADD colour TEXT"])
    with Collection(sample / "photos", sample / "state") as collection:
        assert contents(collection) == expected["state"]
    assert state_version(sample / "state" / "state.sqlite") == len(MIGRATIONS) + 1
    assert state_version(sample / "state" / f"state.v{version}.backup") == version


@pytest.mark.parametrize("method", MODELS)
def test_a_model_gives_the_probabilities_that_it_gave(sample, expected, method):
    tags, then = expected["models"][method]
    with Collection(sample / "photos", sample / "elsewhere") as collection:
        collection.load_model(sample / f"{method}.model")
        assert collection.tags == tags
        np.testing.assert_allclose(probabilities(collection), then, atol=0.01)


@pytest.mark.parametrize(
    "path", sorted(SAMPLES[0].parent.glob("*/layers.scorer")), ids=lambda path: path.parent.name
)
def test_the_experts_on_the_layers_give_the_probabilities_that_they_gave(path):
    arrays = read_arrays(path, "scorer", 1)[2]
    scorer = CombinedScorer.from_arrays(arrays)
    assert [expert.kind for expert in scorer.experts] == ["linear", "layers", "neighbours"]
    found = scorer.probabilities(layered_features()[0])
    np.testing.assert_allclose(found, arrays["expected"], atol=1e-3)
