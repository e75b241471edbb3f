"""Collections of listed files, and labels and tags as DataFrames and dicts."""

import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from fewtag import Collection, InputError
from fewtag.project import workspace
from tests.review.serving import Colours
from tests.support import name_of, picture, true_tags, write_labels

PATHS = [name_of(n) for n in range(12)]
TAGS = [true_tags(n) for n in range(12)]
WIDE = {tag: [tag in tags for tags in TAGS] for tag in ("red", "green", "blue", "striped")}
FORMS = {
    "texts": pd.DataFrame({"path": PATHS, "tags": [";".join(tags) for tags in TAGS]}),
    "lists": pd.DataFrame({"file": list(map(Path, PATHS)), "labels": TAGS}, range(5, 17)),
    "long": pd.DataFrame({"path": PATHS, "tag": TAGS}).explode("tag"),
    "index": pd.DataFrame(WIDE, PATHS),
    "polars": pl.DataFrame({"path": PATHS, "tags": TAGS}),
    "lazy": pl.LazyFrame({"image": PATHS, **WIDE}),
    "columns": {"path": PATHS, "tags": TAGS},
    "by path": dict(zip(PATHS, TAGS, strict=True)),
    "answers": {path: {tag: WIDE[tag][n] for tag in WIDE} for n, path in enumerate(PATHS)},
}


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path, reads):
    monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: Colours())
    monkeypatch.setattr("platformdirs.user_data_dir", lambda _: tmp_path / "data")
    monkeypatch.chdir(tmp_path)


def answers(collection):
    return {(x.path, x.tag): x.value for x in collection.labels()}


def scattered(root, count=24):
    """Files in three folders whose names repeat, beside others that are not listed."""
    paths = [root / ("a", "b", "c/deep")[n % 3] / name_of(n // 3) for n in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        picture(number).save(path)
    picture(99).save(root / "a" / "unlisted.png")
    return [path.as_posix() for path in paths]


@pytest.mark.parametrize("form", FORMS)
def test_labels_in_memory_are_those_of_a_file(form, photos, tmp_path):
    with Collection(photos, "one") as from_file, Collection(photos, "other") as from_memory:
        from_file.import_labels(write_labels(tmp_path / "labels.csv", range(12)))
        assert from_memory.import_labels(FORMS[form]) == []
        assert answers(from_memory) == answers(from_file)


def test_gaps_stay_unlabelled_and_lost_rows_are_listed(collection):
    table = pd.DataFrame({"path": [*PATHS[:3], "lost.png"], "label": [1, None, 0, 1]})
    assert [row.path for row in collection.import_labels(table)] == ["lost.png"]
    assert {key for key, yes in answers(collection).items() if yes} == {
        ("000.png", "1"),
        ("002.png", "0"),
    }


def test_a_table_replaces_the_one_of_its_name(collection):
    collection.import_labels({"000.png": "blue", "001.png": "green"})
    collection.import_labels({"000.png": "red", "001.png": "green"})
    collection.import_labels({"000.png": {"a, b": True, "c": None}}, name="second")
    yeses = {tag for (path, tag), yes in answers(collection).items() if yes and path == "000.png"}
    assert yeses == {"red", "a, b"}
    collection.forget("table")
    assert answers(collection) == {("000.png", "a, b"): True}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["000.png"], "not a list"),
        ({"path": PATHS, "tags": ["red"]}, "differ in length"),
        ({"000.png": "red", "001.png": {"red": True}}, "every image"),
        (pd.DataFrame([["000.png", "a", "b"]], columns=["path", "tag", "tag"]), "same name"),
        (pd.DataFrame({"x": [1], "y": [2]}), "the table"),
    ],
)
def test_bad_labels_are_refused(collection, labels, message):
    with pytest.raises(InputError, match=message):
        collection.import_labels(labels)


@pytest.mark.parametrize("kind", ["absolute", "relative", "above"])
def test_listed_files_keep_their_paths_from_labels_to_frame(kind, tmp_path, monkeypatch):
    if kind == "above":
        Path("empty").mkdir()
        monkeypatch.chdir("empty")
    paths = scattered({"absolute": tmp_path, "relative": Path(), "above": Path("..")}[kind])
    truth = pd.DataFrame({"path": paths, "tag": [true_tags(n)[0] for n in range(24)]})
    with Collection.from_files(pd.Series([*paths, "lost.png"])) as collection:
        assert [problem.path for problem in collection.scan().skipped] == ["lost.png"]
        assert collection.import_labels(truth[:12]) == []
        frame = collection.to_frame()
        assert list(frame) == ["path", "tag", "confidence", "given_by"]
        assert len(frame.merge(truth)) == len(frame) == 24
        assert set(frame.path[frame.given_by == "person"]) == set(paths[:12])
        assert collection.to_frame("polars").rows() == list(map(tuple, frame.values))
        result = collection.evaluate(truth)
        assert (result.items, result.measures.micro_f1) == (12, 1)
        assert paths[0] not in [match.path for match in collection.search(like=paths[0])]
        refused = collection.export("xmp", include=collection.tags).sidecars.problems
        written = {sidecar.with_suffix("") for sidecar in tmp_path.rglob("*.xmp")}
        if kind == "above":
            assert not written
            assert "leads out of the folder" in refused[0].reason
        else:
            assert written == {Path(path).resolve() for path in paths}
        collection.undo_export()
        assert not [*tmp_path.rglob("*.xmp"), *tmp_path.rglob(".fewtag")]
    with Collection.from_files(["lost.png", *reversed(paths)]) as again:
        assert again.status().labelled == 12


def test_answers_follow_listed_files_that_move(tmp_path):
    paths = scattered(Path("old"))
    with Collection.from_files(paths[:15], state="state") as collection:
        collection.import_labels({Path(paths[n]).resolve(): true_tags(n) for n in range(12)})
        given = collection.to_frame()
    shutil.move("old", "new")
    moved = [tmp_path / path.replace("old", "new") for path in paths]
    with Collection.from_files(moved, state="state") as collection:
        frame = collection.to_frame()
        assert set(frame.path) == {path.as_posix() for path in moved}
        assert sum(frame.given_by == "person") == sum(given.given_by == "person") == 18
        collection.import_labels(frame, name="result")
        assert collection.status().labelled == 12


@pytest.mark.parametrize("paths", ["photos", [], [picture(0)], pd.DataFrame({"path": PATHS})])
def test_what_is_no_list_of_paths_is_refused(paths):
    with pytest.raises(InputError):
        Collection.from_files(paths)


def test_regions_have_their_boxes(photos):
    boxes = {"xmin": 0, "ymin": 2, "xmax": 40, "ymax": 30}
    with Collection(photos) as collection:
        collection.import_labels(pd.DataFrame({"path": PATHS, **boxes, "tags": TAGS}))
        assert collection.to_frame()[list(boxes)].drop_duplicates().to_dict("records") == [boxes]
        with pytest.raises(InputError, match="use pandas or polars"):
            collection.to_frame("excel")
