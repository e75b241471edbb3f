import json

import numpy as np
import pytest
from PIL import Image

from fewtag import Collection
from tests.support import picture, read_csv, true_tags, write_csv

BOX = ("xmin", "ymin", "xmax", "ymax")


@pytest.fixture
def sheets(tmp_path):
    """Six sheets of four pictures each, and the rows that label them all."""
    folder = tmp_path / "sheets"
    folder.mkdir()
    rows = []
    for sheet in range(6):
        image = Image.new("RGB", (192, 128))
        for cell in range(4):
            number, (x, y) = 4 * sheet + cell, (cell % 2 * 96, cell // 2 * 64)
            image.paste(picture(number), (x, y))
            rows.append((f"{sheet}.png", x, y, x + 96, y + 64, ";".join(true_tags(number))))
        image.save(folder / f"{sheet}.png")
    return folder, rows


def tag(cli, tmp_path, folder, labels, boxes, encoder="picsom"):
    write_csv(tmp_path / "labels.csv", labels, ("path", *BOX, "tags"))
    write_csv(tmp_path / "boxes.csv", [row[:5] for row in boxes], ("path", *BOX))
    flags = ["--labels", "labels.csv", "--regions", "boxes.csv", "--encoder", encoder, "--json"]
    return json.loads(cli("tag", folder, *flags).out), read_csv(tmp_path / "tags.csv")


@pytest.mark.parametrize("encoder", ["picsom", "attributes"])
def test_boxes_are_tagged_from_one_reading_of_each_image(cli, tmp_path, sheets, reads, encoder):
    folder, rows = sheets
    summary, given = tag(cli, tmp_path, folder, rows[:16], rows[16:], encoder)
    assert (summary["images"], summary["regions"], summary["labelled"]) == (6, 8, 16)
    assert len(reads) == 6
    found = {(r["path"], *(int(r[edge]) for edge in BOX)): set(r["tags"].split(";")) for r in given}
    assert found.keys() == {row[:5] for row in rows[16:]}
    assert sum(row[5].split(";")[0] in found[row[:5]] for row in rows[16:]) >= 7


def test_an_overhang_is_clipped_and_an_empty_box_reported(cli, tmp_path, sheets):
    folder, rows = sheets
    boxes = [("0.png", 96, 64, 500, 500), ("5.png", 300, 0, 400, 50)]
    summary, given = tag(cli, tmp_path, folder, rows[:16], boxes)
    assert [[row[edge] for edge in BOX] for row in given] == [["96", "64", "192", "128"]]
    assert set(given[0]["tags"].split(";")) == set(true_tags(3))
    (skipped,) = summary["skipped"]
    assert skipped["path"] == "5.png" and "empty" in skipped["reason"]


def test_boxes_follow_a_renamed_file(cli, tmp_path, sheets):
    folder, rows = sheets
    tag(cli, tmp_path, folder, rows[:16], rows)
    (folder / "5.png").rename(folder / "last.png")
    assert json.loads(cli("tag", folder, "--json").out)["encoded"] == 0
    assert [row["path"] for row in read_csv(tmp_path / "tags.csv")].count("last.png") == 4


def test_a_stated_size_that_disagrees_is_reported(cli, tmp_path, sheets):
    coco = {
        "images": [{"id": 0, "file_name": "0.png", "width": 128, "height": 192}],
        "categories": [{"id": 0, "name": "red"}],
        "annotations": [{"id": 0, "image_id": 0, "category_id": 0, "bbox": [0, 0, 96, 64]}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    said = cli("tag", sheets[0], "--labels", "coco.json", "--encoder", "picsom").err
    assert "says 128 x 192, but upright it is 192 x 128" in said


def test_regions_are_set_and_unset_from_python(tmp_path, sheets, reads):
    folder, rows = sheets
    collection = Collection(folder, encoder="picsom")
    boxes = write_csv(tmp_path / "boxes.csv", [row[:5] for row in rows[:3]], ("path", *BOX))
    assert collection.set_regions(boxes) == []
    assert set(collection.vectors()[0]) == {(row[0], row[1:5]) for row in rows[:3]}
    collection.set_regions(None)
    assert collection.vectors()[0] == [(f"{sheet}.png", None) for sheet in range(6)]


def test_labelling_suggested_boxes_keeps_the_other_boxes(cli, tmp_path, sheets):
    folder, rows = sheets
    tag(cli, tmp_path, folder, rows[:12], rows)
    for answered in ([], rows[12:14]):
        write_csv(tmp_path / "next.csv", [*answered, (*rows[20][:5], "")], ("path", *BOX, "tags"))
        assert json.loads(cli("tag", folder, "--labels", "next.csv", "--json").out)["regions"] == 24


def test_a_detectors_box_is_rounded_to_whole_pixels(tmp_path, sheets):
    folder, rows = sheets
    with Collection(folder, encoder="picsom") as collection:
        collection.set_regions(write_csv(tmp_path / "b.csv", [rows[0][:5]], ("path", *BOX)))
        collection.answer("0.png", {"red": True}, box=np.float32([0.2, 0, 95.8, 64]))
        assert [answer.box for answer in collection.labels()] == [(0, 0, 96, 64)]
