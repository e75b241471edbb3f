"""COCO, VOC, Label Studio, JSON Lines, aPascal and Camtrap DP."""

import contextlib
import copy
import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewtag.core.errors import InputError
from fewtag.core.records import Box
from fewtag.formats.read.sources.label_files import read_labels, read_regions


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("annotations") / "labels"

    def read(content, reader=read_labels, **options):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        path.write_text(text, encoding="utf-8")
        return reader(path, **options)

    return read


def yeses(labels):
    return {row.path: sorted(t for t, yes in row.answers.items() if yes) for row in labels.rows}


def reasons(labels):
    return [problem.reason for problem in labels.problems]


COCO = {
    "images": [
        {"id": 0, "file_name": "a.jpg", "width": 100, "height": 80},
        {"id": 2**70, "file_name": "b.jpg"},
    ],
    "categories": [
        {"id": 0, "name": "_background_"},
        {"id": 7, "name": "fox"},
        {"id": 9, "name": "owl"},
    ],
    "annotations": [
        {"image_id": 0, "category_id": 7, "bbox": [1.2, 2, 30, 40]},
        {"image_id": "0", "category_id": 7, "bbox": [5, 5, 0, 0]},
        {"image_id": 2**70, "category_id": 0, "bbox": [0, 0, 9, 9]},
        {"image_id": 5, "category_id": 7},
    ],
}


def test_coco_for_whole_images(read):
    labels = read(COCO)
    assert yeses(labels) == {"a.jpg": ["fox"], "b.jpg": []}
    assert labels.tags == ["fox", "owl"]
    assert [row.size for row in labels.rows] == [(100, 80), None]
    assert reasons(labels) == ["annotation 4: its image_id 5 is not listed in the file"]


def test_coco_for_boxes(read):
    labels = read(COCO, regions=True)
    assert [(row.path, row.box) for row in labels.rows] == [("a.jpg", Box(1, 2, 31, 42))]
    assert "annotation 2: the box 5,5,5,5 is empty" in reasons(labels)


def test_a_file_says_no_only_about_its_own_classes(read):
    assert read(COCO, tag_names=["OWL", "sky"]).rows[1].answers == {"sky": None}


@pytest.mark.parametrize(
    "rest", [{}, {"annotations": []}, {"annotations": COCO["annotations"][2:3]}]
)
def test_coco_without_annotations_is_refused(read, rest):
    with pytest.raises(InputError, match="no annotation"):
        read({"images": COCO["images"], "categories": COCO["categories"], **rest})


def test_a_root_that_only_groups_categories_is_no_tag(read):
    categories = [
        {"id": 0, "name": "wildlife", "supercategory": "none"},
        {"id": 7, "name": "fox", "supercategory": "wildlife"},
        {"id": 9, "name": "owl", "supercategory": "owl"},
    ]
    assert read(
        {**COCO, "categories": categories, "annotations": COCO["annotations"][:1]}
    ).tags == ["fox", "owl"]


def test_scored_annotations_are_a_models_guesses(read):
    guess = {"image_id": 2**70, "category_id": 9, "bbox": [0, 0, 9, 9], "score": 0.8}
    labels = read({**COCO, "annotations": [COCO["annotations"][0], guess]})
    assert yeses(labels) == {"a.jpg": ["fox"]}
    assert reasons(labels) == ["predictions are not read as labels (1 left out)"]
    with pytest.raises(InputError, match="a model's guesses"):
        read({**COCO, "annotations": [guess]})


def test_boxes_point_at_the_tags_of_whole_images(read):
    other = {"image_id": 2**70, "category_id": 9, "bbox": [5, 6, 10, 10]}
    sized, unsized = read({**COCO, "annotations": [*COCO["annotations"], other]}).rows
    assert sized.pointers == {"fox": ((0.012, 0.025, 0.312, 0.525),)}
    assert unsized.pointers == {"owl": ((5, 6, 15, 16),)}


def test_coco_ids_that_clash_are_refused(read):
    with pytest.raises(InputError, match="image 1 and image 3 share the id 0"):
        read({**COCO, "images": [*COCO["images"], {"id": 0, "file_name": "c.jpg"}]})


def test_coco_sample(samples):
    labels = read_labels(samples / "copyleft" / "coco" / "annotations.json")
    assert yeses(labels) == {
        "JPEGImages/2011_000003.jpg": ["bottle", "person"],
        "JPEGImages/2011_000025.jpg": ["bus", "car"],
        "JPEGImages/2011_000006.jpg": ["chair", "person", "sofa"],
    }
    assert "_background_" not in labels.tags


def voc(name, tag, folder="VOC2012"):
    return (
        f"<annotation><folder>{folder}</folder><filename>{name}</filename>"
        f"<size><width>0</width><height>0</height></size><object><name>{tag}</name>"
        "<part><name>head</name></part>"
        "<bndbox><xmin>1.6</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
        "</object></annotation>"
    )


def test_a_voc_folder(tmp_path):
    entities = '<!DOCTYPE annotation [<!ENTITY tag "owl">]>' + voc("e.jpg", "&tag;")
    files = [
        voc("a.jpg", "fox"),
        voc("1.jpg", "owl", "n"),
        voc("1.jpg", "fox", "s"),
        "<a",
        entities,
    ]
    for number, content in enumerate(files):
        (tmp_path / f"{number}.xml").write_text(content)
    labels = read_labels(tmp_path)
    assert yeses(labels) == {"0": ["fox"], "1": ["owl"], "2": ["fox"]}
    assert [row.other_paths for row in labels.rows] == [("a.jpg",), ("n/1.jpg",), ("s/1.jpg",)]
    assert [problem.path for problem in labels.problems] == ["3.xml", "4.xml"]
    (row,) = read_regions(tmp_path / "0.xml").rows
    assert (row.box, row.size) == (Box(2, 2, 30, 40), None)


def test_a_folder_without_voc_files_is_refused(tmp_path):
    with pytest.raises(InputError, match="--labels folders"):
        read_labels(tmp_path)


def test_voc_sample(samples):
    folder = samples / "copyleft" / "voc"
    assert yeses(read_labels(folder)) == {
        "2011_000003": ["person"],
        "2011_000006": ["person"],
        "2011_000025": ["bus", "car"],
    }
    first = read_labels(folder, regions=True).rows[0]
    assert (first.box, first.size) == (Box(191, 107, 313, 329), (500, 338))


def task(image, *annotations):
    return {"data": {"image": image}, "annotations": list(annotations)}


def annotation(*values, **extra):
    size = {"original_width": 200, "original_height": 100}
    return {"result": [{**size, "value": value} for value in values], **extra}


FOX, OWL = {"choices": ["fox"]}, {"choices": ["owl"]}
RECTANGLE = {"x": 50, "y": 10, "width": 10, "height": 40, "rectanglelabels": ["fox"]}
TASKS = [
    task("/data/upload/3/0a1b2c3d-a.jpg", annotation(FOX, OWL), annotation(FOX)),
    task(
        "/data/local-files/?d=site%201/b.jpg", annotation(OWL, ground_truth=True), annotation(FOX)
    ),
    task("c.jpg", annotation({"taxonomy": [["bird", "heron"]]}, RECTANGLE)),
    task("empty.jpg", annotation()),
    task("skipped.jpg", annotation(FOX, was_cancelled=True)),
    {**task("waiting.jpg"), "predictions": [annotation(FOX), 17]},
]


def test_label_studio_for_whole_images(read):
    labels = read(TASKS)
    assert {row.path: row.answers for row in labels.rows} == {
        "/data/upload/3/0a1b2c3d-a.jpg": {"fox": True, "owl": None},
        "/data/local-files/?d=site%201/b.jpg": {"owl": True},
        "c.jpg": {"bird|heron": True, "fox": True},
        "empty.jpg": {},
    }
    assert reasons(labels) == [
        "record 1: its annotations disagree about 'owl', which stays unknown",
        "record 5: the task was skipped",
        "predictions are not read as labels (1 left out)",
    ]


@pytest.mark.parametrize(
    ("value", "box"),
    [
        (RECTANGLE, Box(100, 10, 120, 50)),
        ({**RECTANGLE, "rotation": 90}, Box(60, 10, 100, 30)),
        ({"points": [[10, 10], [30, 5], [20, 50]], "polygonlabels": ["fox"]}, Box(20, 5, 60, 50)),
    ],
)
def test_label_studio_boxes_are_percentages(read, value, box):
    (row,) = read([task("a.jpg", annotation(value))], regions=True).rows
    assert (row.box, row.answers, row.size) == (box, {"fox": True}, (200, 100))


def test_label_studio_samples(samples):
    folder = samples / "labelstudio"
    assert list(yeses(read_labels(folder / "data.json")).values()) == [
        ["parasites", "white"],
        ["white"],
    ]
    assert list(yeses(read_labels(folder / "csv_test.json")).values()) == [["Car"], ["Car"]]
    assert read_labels(folder / "csv_test.json", regions=True).rows[1].box.xmax > 768
    other = read_labels(folder / "csv_test2.json")
    assert other.rows == []
    assert "not an image task" in reasons(other)[0]


RECORDS = [
    {"path": "a.jpg", "tags": ["fox", 2019, "a;b"]},
    {"file_name": "b.jpg", "Labels": "fox; owl"},
    {"path": "c.jpg", "tags": {"fox": False, "owl": 1}},
    {"path": "d.jpg", "tags": []},
    {"path": "e.jpg", "tags": None},
    {"path": "f.jpg", "tags": ["fox"], "xmin": 1, "ymin": 2, "xmax": 3, "ymax": 4},
]


def test_json_lines_and_a_list_of_records_agree(read):
    for content in (RECORDS, "\r\n\r\n".join(map(json.dumps, RECORDS))):
        labels = read(content)
        assert {row.path: row.answers for row in labels.rows} == {
            "a.jpg": {"fox": True, "2019": True, "a;b": True},
            "b.jpg": {"fox": True, "owl": True},
            "c.jpg": {"fox": False, "owl": True},
            "d.jpg": {},
            "f.jpg": {"fox": True},
        }
        assert labels.rows[-1].box == Box(1, 2, 3, 4)
        assert labels.problems == []


def test_a_bad_line_is_listed_and_the_rest_are_read(read):
    labels = read('{"path": "a.jpg", "ta\n{"tags": ["fox"]}\n{"path": "b.jpg", "tags": ["owl"]}')
    assert yeses(labels) == {"b.jpg": ["owl"]}
    assert [reason[:22] for reason in reasons(labels)] == [
        "line 1: not valid JSON",
        "line 2: the row names ",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"images": [\n{"id": 1,]}', "not valid JSON at line 3"),
        ("[" * 100_000, "nested more deeply"),
        ('{"version": 3}', "not COCO"),
        ('<?xml version="1.0"?><dataset/>', "not Pascal VOC"),
        ("<annotations><track/></annotations>", "CVAT for video"),
    ],
    ids=lambda value: value[:16],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def slots(value):
    """Every place in a JSON document, as its container and key."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@settings(max_examples=300)
@given(st.data(), st.sampled_from([COCO, TASKS, RECORDS]), st.booleans())
def test_a_wrong_value_anywhere_gives_a_result_or_a_refusal(read, data, document, regions):
    document = copy.deepcopy(document)
    places = list(slots(document))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    wrong = [None, True, -1, 1e308, float("nan"), "", "\ud800", [], [[]], [None], {}, {"a": []}]
    container[key] = data.draw(st.sampled_from(wrong))
    with contextlib.suppress(InputError):
        labels = read(document, regions=regions)
        assert all(set(row.answers) <= set(labels.tags) for row in labels.rows)
        assert "\ud800" not in "".join([*labels.tags, *(row.path for row in labels.rows)])


APASCAL = "a.jpg cat 1 2 30 40 0 1\na.jpg dog 5 6 70 80 1 1\nb.jpg dog 5 6 70 80 1\n"


def test_apascal(read):
    labels = read(APASCAL, tag_names=["Furry", "Tail"])
    assert [(row.box, row.answers) for row in labels.rows] == [
        (Box(1, 2, 30, 40), {"Furry": False, "Tail": True}),
        (Box(5, 6, 70, 80), {"Furry": True, "Tail": True}),
    ]
    assert reasons(labels) == ["line 3: it has 7 fields, and the first line has 8"]
    assert [row.box for row in read(APASCAL, read_regions).rows] == [r.box for r in labels.rows]
    with pytest.raises(InputError, match="2 attributes, so --tags must name as many"):
        read(APASCAL)


def test_camtrap_events_cover_the_images_without_observations(tmp_path):
    (tmp_path / "observations.csv").write_text(
        "deploymentID,mediaID,eventID,eventStart,eventEnd,observationType,scientificName\n"
        "d,NA,e,2020-01-01T10:00:00Z,2020-01-01T10:00:03Z,animal,Vulpes vulpes\n"
        "d,2,e,,,blank,\nd,3,e,,,unclassified,\nd,9,e,,,vehicle,\n"
    )
    with pytest.raises(InputError, match=r"media\.csv beside them"):
        read_labels(tmp_path)
    (tmp_path / "media.csv").write_text(
        "mediaID,deploymentID,timestamp,filePath,fileName\n"
        + "".join(
            f"{n},d,2020-01-01T12:00:0{n}+02:00,https://example.invalid/{n},{n}.jpg\n"
            for n in (1, 2, 3, 4)
        )
    )
    labels = read_labels(tmp_path / "observations.csv")
    assert [(row.path, row.answers, row.none_apply) for row in labels.rows] == [
        ("1.jpg", {"Vulpes vulpes": True}, False),
        ("2.jpg", {}, True),
    ]
    assert [reason[:5] for reason in reasons(labels)] == ["row 4", "row 5"]


def test_fewtags_own_package_gives_only_the_yeses_that_people_gave(tmp_path):
    media = "".join(f"fewtag-m{n},d,2020-01-01T10:00:0{n},{n}.jpg\n" for n in range(4))
    (tmp_path / "media.csv").write_text(f"mediaID,deploymentID,timestamp,filePath\n{media}")
    second = "2020-01-01T10:00:0{}".format
    (tmp_path / "observations.csv").write_text(
        "observationID,deploymentID,mediaID,eventStart,eventEnd,observationType,scientificName,"
        "classificationMethod,classificationProbability\n"
        f"fewtag-1,d,,{second(0)},{second(2)},animal,fox,human,\n"
        "fewtag-2,d,fewtag-m0,,,animal,fox,human,\n"
        "fewtag-3,d,fewtag-m1,,,animal,fox,machine,0.9\n"
        "fewtag-4,d,fewtag-m2,,,human,Homo sapiens,human,\n"
        f"fewtag-5,d,,{second(3)},{second(3)},blank,,human,0.7\n"
    )
    rows = read_labels(tmp_path, vocabulary=["fox", "person"]).rows
    assert [(row.path, row.answers, row.partial, row.none_apply) for row in rows] == [
        ("0.jpg", {"fox": True}, True, False),
        ("2.jpg", {"person": True}, True, False),
        ("3.jpg", {}, False, True),
    ]


@pytest.mark.parametrize("name", ["", "observations.csv", "datapackage.json"])
def test_camtrap_sample(samples, name):
    labels = read_labels(samples / "camtrap" / name)
    with (samples / "camtrap" / "observations.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["classificationMethod"] == "human"]
    seen = {
        row["mediaID"] for row in rows if row["mediaID"] and row["observationType"] != "unknown"
    }
    assert len(labels.rows) == len(seen)
    # A model named the heron in the sample's own images.
    assert "Ardea" not in labels.tags
    assert reasons(labels)[-1] == "predictions are not read as labels (22 left out)"
    assert sum(row.none_apply for row in labels.rows) == 112
    assert not {"blank", "unknown", "unclassified"} & set(labels.tags)


def test_voc_files_that_state_the_same_image_go_by_where_they_lie(tmp_path):
    for place, tag in {"north/0": "fox", "south/0": "owl", "south/renamed": "elk"}.items():
        (tmp_path / place).parent.mkdir(exist_ok=True)
        (tmp_path / f"{place}.xml").write_text(voc("0.jpg", tag, "images"))
    expected = {"north/0": ["fox"], "south/0": ["owl"], "south/renamed": ["elk"]}
    assert yeses(read_labels(tmp_path)) == expected


def test_a_flat_record_is_read_as_a_tables_row(read):
    box = {"x1": 1, "y1": 2, "x2": 30, "y2": 40}
    records = [
        {"path": "a.jpg", "tag": "fox", "answer": "no", **box},
        {"path": "b.jpg", "tag": "fox", "given_by": "model"},
    ]
    (row,) = read(records).rows
    assert (row.path, row.answers, row.box) == ("a.jpg", {"fox": False}, (1, 2, 30, 40))
