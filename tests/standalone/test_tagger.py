"""`load_model` and `fewtag predict` give what `fewtag tag` gives, for images in any form."""

import io
import json
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import ExifTags, Image

from fewtag import Collection, InputError, load_model
from fewtag.project import workspace
from fewtag.standalone import tagger as tagger_module
from tests.fixtures.make import MODELS
from tests.made_clips import visit, write_clip
from tests.review.serving import NamedColours
from tests.small_things import NamedPatchColours, make_small_things, square_in
from tests.support import make_photos, name_of, picture, read_csv, true_tags, write_labels

RELEASED = Path(__file__).parents[1] / "fixtures" / "v1"


def use(monkeypatch, encoder):
    for module in (workspace, tagger_module):
        monkeypatch.setattr(module, "open_encoder", lambda *_, **__: encoder)


def assert_same(collection, path):
    collection.save_model(path)
    tagger, (items, scores) = load_model(path), next(collection.scores())
    files = [collection.folder / name for name, _ in items]
    assert tagger.tags == collection.tags
    np.testing.assert_allclose(tagger.predict_proba(files), scores, atol=1e-4)
    labelled = {answer.path for answer in collection.labels()}
    for item, given in zip(collection.predict(), tagger.predict(files), strict=True):
        assert item.path in labelled or given == [tag.name for tag in item.tags]
    return tagger


@pytest.fixture
def tagger(photos, tmp_path, monkeypatch, reads, own_cache):
    use(monkeypatch, NamedColours())
    with Collection(photos) as collection:
        collection.import_labels(write_labels(tmp_path / "labels.csv", range(18)))
        collection.save_model(tmp_path / "saved.model")
    monkeypatch.delattr(NamedColours, "encode_texts")
    shutil.rmtree(own_cache)
    return load_model(tmp_path / "saved.model", jobs=2)


@pytest.mark.parametrize("detail", ["whole", "patches", "tiles"])
def test_photos_and_clips_get_what_a_collection_gives(detail, tmp_path, monkeypatch, reads):
    use(monkeypatch, NamedPatchColours())
    folder = make_small_things(tmp_path / "photos", 36)
    clips = [
        write_clip(folder / f"clip.{x}", visit(1, 1, seconds=3)) for x in ("mp4", "avi", "mts")
    ]
    with Collection(folder, detail=detail) as collection:
        collection.import_labels({name_of(n): square_in(n)[0] or [] for n in range(28)})
        tagger = assert_same(collection, tmp_path / "saved.model")
    assert detail in repr(tagger)
    in_memory = tagger.predict_proba([clip.read_bytes() for clip in clips])
    np.testing.assert_array_equal(in_memory, tagger.predict_proba(clips))


def test_groups_nested_tags_and_own_thresholds_hold(photos, tmp_path, monkeypatch, reads):
    use(monkeypatch, NamedColours())
    labels = {name_of(n): [f"colour|{true_tags(n)[0]}", *true_tags(n)[1:]] for n in range(18)}
    with Collection(photos) as collection:
        collection.import_labels(labels)
        collection.set_one_of("colour")
        collection.set_threshold("striped", 0)
        tagger = assert_same(collection, tmp_path / "saved.model")
    assert sorted(tagger.predict(picture(42))) == ["colour", "colour|red", "striped"]


def test_a_model_brings_its_codebook(tmp_path, reads):
    with Collection(make_photos(tmp_path / "few", 9), encoder="sift") as collection:
        collection.import_labels(write_labels(tmp_path / "labels.csv", range(6)))
        tagger = assert_same(collection, tmp_path / "saved.model")
    copy = pickle.loads(pickle.dumps(tagger))
    np.testing.assert_array_equal(copy.predict_proba(picture(7)), tagger.predict_proba(picture(7)))


@pytest.mark.parametrize("method", MODELS)
def test_a_released_model_gives_what_it_gave(method):
    tags, then = json.loads((RELEASED / "expected.json").read_text("utf-8"))["models"][method]
    tagger = load_model(RELEASED / f"{method}.model")
    assert tagger.tags == tags
    files = sorted((RELEASED / "photos").glob("*.png"))
    np.testing.assert_allclose(tagger.predict_proba(files), then, atol=0.01)


def test_every_form_of_an_image_gives_the_same(tagger, photos):
    path, pixels = photos / "021.png", np.asarray(picture(21))
    data, expected = path.read_bytes(), tagger.predict_proba(path)
    assert expected.shape == (4,)
    assert sorted(tagger.predict(path)) == ["red", "striped"]
    with path.open("rb") as file:
        np.testing.assert_array_equal(tagger.predict_proba(file), expected)
    forms = [str(path), data, bytearray(data), io.BytesIO(data), {"bytes": data, "path": None}]
    forms += [Image.open(path), picture(21).convert("RGBA")]
    forms += [pixels, pixels / 255, pixels.astype(float), pixels.astype(int)]
    for form in forms:
        np.testing.assert_array_equal(tagger.predict_proba(form), expected)
    column = {"file": [str(path)] * 2}
    for many in (
        *(forms, iter(forms), np.stack([pixels] * 3), np.array(column["file"])),
        *(pd.Series(column["file"], [7, 8]), pd.DataFrame(column), pl.DataFrame(column)["file"]),
    ):
        found = tagger.predict_proba(many)
        assert len(found) > 1
        np.testing.assert_allclose(found, [expected] * len(found), atol=1e-5)
    assert tagger.predict([]) == []
    assert tagger.predict_proba([]).shape == (0, 4)


def test_a_pil_image_is_turned_upright_and_left_as_it_was(tagger, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture(21).rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    expected = tagger.predict_proba(tmp_path / "turned.jpg")
    with Image.open(tmp_path / "turned.jpg") as image:
        np.testing.assert_array_equal(tagger.predict_proba(image), expected)
        image.load()
        np.testing.assert_array_equal(tagger.predict_proba(image), expected)
    plain = picture(21)
    plain.info["comment"] = "kept"
    tagger.predict(plain)
    assert plain.info == {"comment": "kept"}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("lost.jpg", "lost.jpg: cannot be read"),
        (b"text", r"images\[1\]: not an image"),
        (b"", r"images\[1\]: the file is empty"),
        (b"\0\0\0 ftypisom", r"images\[1\]: not a clip"),
        (None, r"images\[1\]: NoneType is no image"),
        (np.zeros((3, 20, 20)), r"images\[1\]: .* channels last"),
        (np.full((20, 20, 3), -1.5), r"images\[1\]: pixels run from 0"),
        (np.full((20, 20, 3), np.nan), r"images\[1\]: pixels run from 0"),
        (Image.new("RGB", (0, 0)), r"images\[1\]: "),
    ],
)
def test_a_bad_image_is_named(bad, message):
    with pytest.raises(InputError, match=message):
        load_model(RELEASED / "auto.model").predict([picture(0), bad])


def test_it_is_shared_by_threads_and_pickled_and_leaves_no_trace(tagger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(subprocess, "Popen")
    before, images = set(tmp_path.rglob("*")), [picture(n) for n in range(40, 80)]
    expected = tagger.predict_proba(images)
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(tagger.predict_proba, images))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(tagger)).predict_proba(images), expected
    )
    assert type(pickle.loads(pickle.dumps(tagger.predict(images)))) is list
    assert set(tmp_path.rglob("*")) == before


def test_the_command_prints_the_tags_and_names_a_bad_file(tagger, cli, tmp_path):
    shutil.copy("photos/021.png", "=a,b.png")
    Path("out.csv").write_text(cli("predict", "saved.model", "photos/020.png", "=a,b.png").out)
    assert [(x["path"], set(x["tags"].split(";"))) for x in read_csv(Path("out.csv"))] == [
        ("photos/020.png", {"blue"}),
        ("'=a,b.png", {"red", "striped"}),
    ]
    ended = cli("predict", "saved.model", "labels.csv", "photos/020.png", "--json", status=2)
    assert "labels.csv: not an image" in ended.err
    (image,) = json.loads(ended.out)["images"]
    assert image["tags"] == [{"name": "blue", "confidence": image["probabilities"]["blue"]}]
    assert list(image["probabilities"].values()) == tagger.predict_proba("photos/020.png").tolist()
    assert "is a folder" in cli("predict", "saved.model", "photos", status=2).err
    assert "not a fewtag model" in cli("predict", "labels.csv", "=a,b.png", status=2).err
