import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from fewtag import Box, Collection, FewtagError
from fewtag.encode.base.encoder import Encoder
from fewtag.pipeline import predicting
from fewtag.pipeline.fitting import load_summary
from fewtag.pipeline.searching import patch_query
from fewtag.project import workspace
from tests.small_things import SIZE, NamedPatchColours, PatchColours, make_small_things, square_in
from tests.support import COLOURS, name_of, read_given, write_csv

COUNT, LABELLED = 80, 36


@pytest.fixture
def photos(tmp_path, monkeypatch, reads, own_cache):
    use(monkeypatch, PatchColours())
    rows = [(name_of(n), square_in(n)[0] or "(none)") for n in range(LABELLED)]
    write_csv(tmp_path / "labels.csv", rows)
    return make_small_things(tmp_path / "photos", COUNT)


def use(monkeypatch, encoder):
    monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: encoder)


def share_right(path):
    given = read_given(path)
    return np.mean(
        [given[name_of(n)] == {square_in(n)[0]} - {None} for n in range(LABELLED, COUNT)]
    )


def holds_centre(box, where):
    x, y = (where[0] + where[2]) / 2, (where[1] + where[3]) / 2
    return box.xmin <= x <= box.xmax and box.ymin <= y <= box.ymax


@pytest.mark.parametrize("detail", ["patches", "tiles"])
def test_a_small_thing_with_no_name_is_learned_and_located(cli, photos, tmp_path, detail):
    cli("tag", photos, "--labels", "labels.csv", "--detail", "whole")
    assert share_right(tmp_path / "tags.csv") < 0.5
    cli("tag", photos, "--detail", detail)
    assert share_right(tmp_path / "tags.csv") > 0.9
    cli("export", photos, "--format", "jsonl")
    lines = map(json.loads, (tmp_path / "export.jsonl").read_text().splitlines())
    tags = [(number, tag) for number, line in enumerate(lines) for tag in line["tags"]]
    assert all(("where" in tag) == (tag["given_by"] == "model") for _, tag in tags)
    found = [holds_centre(square_in(n)[1], tag["where"]) for n, tag in tags if "where" in tag]
    assert np.mean(found) > 0.9


def test_the_quality_estimate_describes_the_combined_score(cli, photos):
    whole, patches = (
        json.loads(cli("tag", photos, "--labels", "labels.csv", "--detail", x, "--json").out)
        for x in ("whole", "patches")
    )
    assert whole["agreement"] < 0.6 < 0.9 < patches["agreement"]


def test_the_number_of_threads_changes_no_score(photos, tmp_path, monkeypatch):
    use(monkeypatch, NamedPatchColours())
    monkeypatch.setattr(predicting, "_ROWS_PER_THREAD", 16)

    def scores(jobs):
        with Collection(photos, tmp_path / f"state {jobs}", jobs=jobs) as collection:
            collection.import_labels(tmp_path / "labels.csv")
            return next(collection.scores())[1]

    assert np.array_equal(scores(1), scores(3))


def test_names_and_searches_find_small_things(photos, monkeypatch):
    use(monkeypatch, NamedPatchColours())
    with Collection(photos) as collection:
        found = [int(match.path[:3]) for match in collection.search("red", n=15)]
        # A quarter are red, and the whole images' scores, which count too, are noise here.
        assert np.mean([square_in(number)[0] == "red" for number in found]) > 0.7
        table = collection.pipeline.table
        row = [file.path for file in table.files].index(name_of(1))
        x, y = (np.array(square_in(1)[1][:2]) + 8) / SIZE
        query = patch_query(table, load_summary(collection.workspace, table), row, (x, y, x, y))
        scores = query.score(np.arange(COUNT))
        alike = [int(table.files[row].path[:3]) for row in np.argsort(-scores)[:15]]
        assert {square_in(number)[0] for number in alike} == {"green"}


def test_a_saved_model_brings_its_detail_and_scores_a_lone_image(cli, photos, tmp_path):
    cli("tag", photos, "--labels", "labels.csv", "--detail", "tiles", "--save-model", "m.model")
    with Collection(photos) as collection:
        assert collection.status().detail == "tiles"
        ((_, expected),) = collection.scores()
    (tmp_path / "other").mkdir()
    (photos / name_of(41)).rename(tmp_path / "other" / "lone.png")
    with Collection(tmp_path / "other") as other:
        other.load_model(tmp_path / "m.model")
        ((_, found),) = other.scores()
    np.testing.assert_allclose(found[0], expected[41], atol=1e-4)


def test_evidence_for_a_region_lies_inside_it_in_the_photos_pixels(cli, photos, tmp_path):
    def around(number):
        x, y, right, bottom = square_in(number)[1]
        return max(x - 50, 0), max(y - 30, 0), min(right + 20, SIZE[0]), min(bottom + 20, SIZE[1])

    header = ("path", "xmin", "ymin", "xmax", "ymax", "tags")
    rows = [(name_of(n), *around(n), square_in(n)[0] or "(none)") for n in range(COUNT)]
    write_csv(tmp_path / "labelled.csv", rows[:LABELLED], header)
    write_csv(tmp_path / "boxes.csv", [row[:5] for row in rows], header[:5])
    cli("tag", photos, "--labels", "labelled.csv", "--regions", "boxes.csv")
    with Collection(photos) as collection:
        items = list(collection.predict(evidence=True))[LABELLED:]
    found = [holds_centre(square_in(int(x.path[:3]))[1], t.where) for x in items for t in x.tags]
    assert len(found) > 30
    assert np.mean(found) > 0.9


def test_a_collection_from_before_patches_encodes_nothing_and_says_how_to_move(cli, photos, reads):
    cli("tag", photos, "--labels", "labels.csv", "--detail", "whole")
    with Collection(photos) as collection:
        database = collection.workspace.database
        options = database.setting("options")
        del options["detail"]
        database.remember("options", options)
    reads.clear()
    for _ in range(2):
        assert "--detail patches" in cli("tag", photos).err
    assert reads == []
    assert "--detail patches" not in cli("tag", photos, "--detail", "whole").err
    assert "--detail patches" not in cli("tag", photos).err


def test_an_encoder_without_patches_stays_whole(cli, photos, monkeypatch):
    monkeypatch.setattr(PatchColours, "kinds", Encoder.kinds)
    assert (
        "whole images only" in cli("tag", photos, "--labels", "labels.csv", "--detail", "tiles").err
    )
    with Collection(photos) as collection:
        assert {t.where for item in collection.predict(evidence=True) for t in item.tags} == {None}


def test_damaged_patches_are_named_and_then_encoded_again(photos, tmp_path):
    with Collection(photos) as collection:
        collection.import_labels(tmp_path / "labels.csv")
        collection.encode()
        cache = collection.workspace.cache.blocks["patches"]
        with closing(sqlite3.connect(cache.path)) as sql, sql:
            sql.execute("UPDATE vectors SET crc = crc + 1 WHERE rowid = 3")
        with pytest.raises(FewtagError, match="damaged"):
            collection.fit()
    with Collection(photos) as collection:
        assert collection.encode().encoded == 1
        assert sorted(collection.tags) == sorted(COLOURS)
        assert collection.fit().agreement > 0.9


def test_a_box_in_a_label_file_says_which_of_two_things_is_meant(photos, tmp_path):
    """The one yes shows a red and a blue square, and only the box tells them apart."""
    with Image.open(photos / name_of(0)) as image:
        red, blue = square_in(0)[1], Box(0, 0, 16, 16)
        image.paste(COLOURS["blue"], blue)
        image.save(photos / name_of(0))
    for colour, (x, y, right, bottom) in ("red", red), ("blue", blue):
        images = [
            {"id": n, "file_name": name_of(n), "width": 168, "height": 112} for n in (0, 3, 7)
        ]
        box = {"id": 1, "image_id": 0, "category_id": 1, "bbox": [x, y, right - x, bottom - y]}
        coco = {"images": images, "categories": [{"id": 1, "name": "thing"}], "annotations": [box]}
        (tmp_path / "coco.json").write_text(json.dumps(coco))
        with Collection(photos, tmp_path / colour) as collection:
            collection.import_labels(tmp_path / "coco.json")
            ((_, scores),) = collection.scores()
        best = [square_in(number + 1)[0] for number in np.argsort(-scores[1:, 0])[:5].tolist()]
        assert best == [colour] * 5


def test_tiles_leave_the_other_details_vectors_as_they_were(tmp_path, photos):
    with Image.open(photos / name_of(0)) as image:
        image.resize((1680, 1120)).save(photos / "large.jpg")

    def vectors(detail):
        with Collection(photos, detail=detail) as collection:
            return collection.vectors()[1]

    before, tiled, after = map(vectors, ("patches", "tiles", "patches"))
    assert (before != tiled).any()
    np.testing.assert_array_equal(before, after)
