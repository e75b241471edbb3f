"""What labelling tools and camera-trap programs export, read and matched with a folder."""

import json

import pytest

from fewtag.core.errors import InputError
from fewtag.core.records import Problem
from fewtag.formats.read.matching import PathMatcher
from fewtag.formats.read.sources.label_files import read_labels, read_regions


@pytest.fixture
def put(tmp_path):
    def put(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / next(iter(files))

    return put


@pytest.fixture
def yeses(tmp_path):
    def yeses(source, images="a.jpg b.jpg c.jpg", **options):
        """By image of the folder `photos`. Rows that match none are under None."""
        labels, base = read_labels(source, **options), source if source.is_dir() else source.parent
        found = PathMatcher(images.split(), tmp_path / "photos").match_rows(labels.rows, base)
        return {
            None if isinstance(path, Problem) else path: " ".join(
                t for t in row.answers if row.answers[t]
            )
            for path, row in zip(found, labels.rows, strict=True)
        }

    return yeses


BOX = "0.5 0.5 0.5 0.25"


@pytest.mark.parametrize("source", ["data.yaml", ".", "train/labels"])
@pytest.mark.parametrize("names", ["names: [fox, no]", "names:\n  0: fox\n  1: no"])
def test_yolo_in_splits_that_repeat_names(put, yeses, source, names):
    folder = put(
        {
            "photos/data.yaml": f"train: ../train/images\n{names}\n",
            "photos/README.roboflow.txt": "Exported today",
            "photos/train/labels/1.txt": f"0 {BOX}\n1 0.1 0.1 0.3 0.1 0.2 0.4\n",
            "photos/train/labels/2.txt": "",
            "photos/train/labels/3.txt": f"0 {BOX}",
        }
    ).parent
    images = "train/images/1.jpg train/images/2.jpg val/images/1.jpg val/images/3.jpg"
    expected = {"train/images/1.jpg": "fox no", "train/images/2.jpg": "", None: "fox"}
    assert yeses(folder / source, images) == expected
    assert read_labels(folder / source).rows[0].pointers == {
        "fox": ((0.25, 0.375, 0.75, 0.625),),
        "no": ((0.1, 0.1, 0.3, 0.4),),
    }


def test_yolo_from_label_studio_labels_the_originals(put, yeses):
    folder = put(
        {
            "out/classes.txt": "fox\nowl\n",
            "out/labels/0a1b2c3d-a.txt": f"1 {BOX}",
            "out/labels/9f1b2c3d__b.txt": f"0 {BOX}",
        }
    ).parent
    assert yeses(folder) == {"a.jpg": "owl", "b.jpg": "fox"}


def test_yolo_needs_names_and_a_persons_boxes(put, yeses):
    folder = put(
        {
            "x/y/photos/a.txt": f"1 {BOX}",
            "x/y/photos/b.txt": f"0 {BOX} 0.87",
            "x/y/photos/c.txt": f"7 {BOX}",
        }
    ).parent
    with pytest.raises(InputError, match="list them with --tags"):
        read_labels(folder)
    labels = read_labels(folder, tag_names=["fox", "owl"])
    assert [(row.path, row.answers) for row in labels.rows] == [("a", {"owl": True})]
    assert [problem.reason[:27] for problem in labels.problems] == [
        "the whole file: class 7 is ",
        "predictions are not read as",
    ]
    assert len(read_regions(folder).rows) == 3


def voc(stated, name):
    found = f"<object><name>{name}</name></object>"
    return f"<annotation><filename>{stated}</filename>{found}</annotation>"


def test_a_voc_files_own_name_outranks_a_stale_one(put, yeses):
    files = {
        "v/a.xml": voc("b.jpg", "fox"),
        "v/b.xml": voc("a.jpg", "owl"),
        "v/gone.xml": voc("c.jpg", "elk"),
    }
    assert yeses(put(files).parent) == {"a.jpg": "fox", "b.jpg": "owl", None: "elk"}


def test_a_voc_file_of_another_name_goes_by_the_stated_one(put, yeses):
    files = {"v/a.xml": voc("a.png", "fox"), "v/0002.xml": voc("b.jpg", "owl")}
    assert yeses(put(files).parent, "a.jpg a.png b.jpg") == {"a.png": "fox", "b.jpg": "owl"}


def test_a_voc_data_set_labels_its_photographs_and_not_its_masks(put, yeses):
    folder = put({"photos/Annotations/a.xml": voc("a.jpg", "fox")}).parent
    assert yeses(folder, "JPEGImages/a.jpg SegmentationClass/a.png") == {"JPEGImages/a.jpg": "fox"}


def test_cvat(put, yeses):
    def export(*images):
        labels = "".join(f"<label><name>{name}</name></label>" for name in ("fox", "owl", "elk"))
        meta = f"<meta><job><labels>{labels}</labels></job></meta>"
        frames = "".join(
            f'<image name="{n}.jpg" width="200" height="100">{x}</image>'
            for n, x in zip("abc", images, strict=True)
        )
        return put({"annotations.xml": f"<annotations>{meta}{frames}</annotations>"})

    tagged = export('<tag label="fox" source="manual"/>', '<tag label="owl" source="auto"/>', "")
    assert yeses(tagged) == {"a.jpg": "fox"}
    assert read_labels(tagged).tags == ["fox", "owl", "elk"]
    drawn = export(
        '<box label="fox" xtl="20" ytl="10" xbr="100" ybr="50"/>',
        '<polygon label="owl" points="2,4;30,8;9,40"/>',
        "",
    )
    assert yeses(drawn) == {"a.jpg": "fox", "b.jpg": "owl", "c.jpg": ""}
    assert read_labels(drawn).rows[0].pointers == {"fox": ((0.1, 0.1, 0.5, 0.5),)}
    assert [row.box for row in read_labels(drawn, regions=True).rows] == [
        (20, 10, 100, 50),
        (2, 4, 30, 40),
    ]


def test_captions_are_lists_of_tags_and_never_prose(put, yeses):
    folder = put(
        {"photos/a.txt": "fox, snow\n", "photos/x/b.jpg.txt": "owl", "photos/c.txt": ""}
    ).parent
    assert yeses(folder, "a.jpg b.jpg x/b.jpg c.jpg") == {"a.jpg": "fox snow", "x/b.jpg": "owl"}
    put({"prose/a.txt": "A fox that runs across a field."})
    with pytest.raises(InputError, match="holds sentences"):
        read_labels(folder.parent / "prose")


@pytest.mark.parametrize("name", ["photos/train", "photos/train/metadata.jsonl"])
def test_hugging_face_metadata_is_relative_to_its_split(put, yeses, tmp_path, name):
    records = [
        {"file_name": f"{n}.jpg", "label": tag} for n, tag in enumerate(("fox", "owl", "elk"))
    ]
    put({"photos/train/metadata.jsonl": "\n".join(map(json.dumps, records))})
    images = "0.jpg train/0.jpg train/1.jpg test/0.jpg test/2.jpg"
    assert yeses(tmp_path / name, images) == {
        "train/0.jpg": "fox",
        "train/1.jpg": "owl",
        None: "elk",
    }


def test_create_ml_boxes_are_centred(put):
    found = {"label": "fox", "coordinates": {"x": 50, "y": 40, "width": 20, "height": 10}}
    path = put({"a.json": [{"image": "a.jpg", "annotations": [found]}]})
    assert read_labels(path).rows[0].pointers == {"fox": ((40, 35, 60, 45),)}
    assert read_labels(path, regions=True).rows[0].box == (40, 35, 60, 45)


def test_fiftyone(put, yeses):
    labels = {
        "a": 1,
        "b": None,
        "c": [{"label": 0, "bounding_box": [0.1, 0.2, 0.3, 0.4]}],
        "d": {"label": 0, "confidence": 0.6},
    }
    path = put({"labels.json": {"classes": ["fox", "owl"], "labels": labels}})
    assert yeses(path) == {"a.jpg": "owl", "c.jpg": "fox"}
    assert read_labels(path).rows[1].pointers == {"fox": ((0.1, 0.2, 0.4, 0.6),)}


def test_a_vector_in_fiftyones_labels_is_refused(put):
    with pytest.raises(InputError, match="entry 1 is a vector"):
        read_labels(put({"labels.json": {"classes": None, "labels": {"a": [1, 0, 0]}}}))


def test_label_studio_csv_and_json_min(put, yeses):
    own = "annotation_id,annotator,id,image,lead_time"
    both = '"{""choices"": [""fox"", ""owl""]}"'
    rows = [
        "1,1,1,/data/upload/1/12345678-a.jpg,2.5,fox,Yes,north",
        f"2,1,2,/data/local-files/?d=mount/b.jpg,2.5,{both},No,south",
        ",,3,/data/upload/1/0a1b2c3d-c.jpg,,,,east",
    ]
    expected = {"a.jpg": "wet fox", "b.jpg": "fox owl"}
    assert yeses(put({"p.csv": "\n".join([f"{own},animal,wet,region", *rows])})) == expected
    record = {
        "image": "a.jpg",
        "id": 1,
        "annotation_id": 1,
        "lead_time": 2,
        "animal": "fox",
        "region": "north",
    }
    with pytest.raises(InputError, match="--columns tags=animal,tags=region"):
        read_labels(put({"p.json": [record]}))
    assert yeses(put({"p.json": [record]}), columns="tags=animal") == {"a.jpg": "fox"}


def choice(name, *choices, **more):
    return {"from_name": name, "type": "choices", "value": {"choices": list(choices)}, **more}


def test_label_studio_questions_are_tags(put):
    results = [[choice("wet", "Yes"), choice("cold", "No")], [choice("wet", "Not sure")]]
    tasks = [
        {"data": {"image": f"{n}.jpg"}, "annotations": [{"result": x}]}
        for n, x in enumerate(results)
    ]
    assert [row.answers for row in read_labels(put({"p.json": tasks})).rows] == [
        {"wet": True, "cold": False},
        {"wet": None, "cold": None},
    ]


def test_our_annotation_stays_yeses_alone_until_a_reviewer_answers(put):
    # As the server gives it back: without our own keys, and marked as ground truth.
    ours = {"result": [choice("tags", "fox", confidences={"fox": 0.9})], "ground_truth": True}
    review = {"result": [choice("tags", "owl")], "lead_time": 4.2}
    versions = [[ours], [ours, review], [review], [{**ours, "lead_time": 3}]]
    tasks = [
        {"data": {"image": f"{n}.jpg", "fewtag_answers": "fox"}, "annotations": x}
        for n, x in enumerate(versions)
    ]
    assert [(row.answers, row.partial) for row in read_labels(put({"p.json": tasks})).rows] == [
        ({"fox": True}, True),
        ({"fox": False, "owl": True}, False),
        ({"fox": False, "owl": True}, False),
        ({"fox": True}, False),
    ]


@pytest.mark.parametrize(
    "images", ["{}.JPG", "deployment/7/id-{}.jpg", "id-{}.jpg", "Ridge/{}.JPG"]
)
def test_wildlife_insights(put, yeses, images):
    rows = {
        "a": "0,Ann,Ursus,americanus,Black Bear",
        "b": "0,Ann,Lepus,americanus,",
        "c": "1,Ann,,,Blank",
        "d": "0,Computer vision,Lynx,rufus,Bobcat",
        "e": "0,Ann,,,No CV Result",
    }
    lines = [
        f"Ridge,{n}.JPG,gs://bucket/deployment/7/id-{n}.jpg,t,{rest}" for n, rest in rows.items()
    ]
    header = "deployment_id,filename,location,wi_taxon_id,"
    header += "is_blank,identified_by,genus,species,common_name"
    found = yeses(
        put({"images.csv": "\n".join([header, *lines])}), " ".join(map(images.format, rows))
    )
    assert found == dict(
        zip(map(images.format, "abc"), ["Black Bear", "Lepus americanus", ""], strict=True)
    )


def test_addaxai_labels_are_the_verified_detections(put, yeses):
    header = "absolute_path,relative_path,label,confidence,human_verified,"
    header += "bbox_left,bbox_top,bbox_right,bbox_bottom"
    path = put(
        {
            "results.csv": f"{header}\nC:/x,a.jpg,fox,1.0,True,2,3,60,70\n"
            "C:/x,b.jpg,owl,0.3,False,2,3,9,9"
        }
    )
    assert yeses(path) == {"a.jpg": "fox"}
    (whole,), (region,) = read_labels(path).rows, read_labels(path, regions=True).rows
    assert (whole.box, whole.pointers, region.box) == (None, {"fox": (region.box,)}, (2, 3, 60, 70))
    assert [len(read_regions(path, min_confidence=cut).rows) for cut in (None, 0.5)] == [2, 1]


def test_camtrap_before_version_1_joins_by_sequence(put, yeses):
    media = "mediaID,sequenceID,filePath\n1,s1,a.jpg\n2,s1,b.jpg\n3,s2,c.jpg"
    header = "sequenceID,mediaID,observationType,scientificName,classificationMethod"
    observations = f"{header}\ns1,,animal,Sus scrofa,human\ns2,,animal,Meles meles,machine"
    folder = put({"dp/media.csv": media, "dp/observations.csv": observations}).parent
    assert yeses(folder) == {"a.jpg": "Sus scrofa", "b.jpg": "Sus scrofa"}


def test_megadetector_gives_regions_and_no_answers(put, yeses):
    def image(name, *confidences, **more):
        boxes = [
            {"category": "1", "conf": conf, "bbox": [0.1, 0.2, 0.5, 0.5]} for conf in confidences
        ]
        return {"file": name, "detections": boxes, **more}

    images = [
        image("a.jpg", 0.9),
        image("b.jpg", 0.1),
        image("c.jpg"),
        {"file": "d.jpg", "failure": "corrupt"},
    ]
    results = {"detection_categories": {"1": "animal"}, "images": images}
    path = put({"md.json": results})
    regions = read_regions(path)
    assert [(row.path, row.area, row.answers) for row in regions.rows] == [
        ("a.jpg", (0.1, 0.2, 0.6, 0.7), {})
    ]
    assert [row.path for row in regions.blanks] == ["b.jpg", "c.jpg"]
    assert [problem.path for problem in regions.problems] == ["d.jpg"]
    assert len(read_regions(path, min_confidence=0.05).rows) == 2
    with pytest.raises(InputError, match="pass it to --regions"):
        read_labels(path)
    images[1] = image("b.jpg", 1.0, manually_checked=True)
    assert yeses(put({"md.json": results})) == {"b.jpg": "animal"}
