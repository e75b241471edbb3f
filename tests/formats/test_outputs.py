"""What fewtag writes, and that it reads back."""

import codecs
import csv
import json
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewtag.core.errors import InputError
from fewtag.core.records import Answer, Box, GivenTag, TaggedItem
from fewtag.core.tags import clean_tag, tag_key
from fewtag.formats.read.paths import LOCAL_FILES
from fewtag.formats.read.sources.label_files import read_labels, read_regions
from fewtag.formats.write import outputs
from fewtag.formats.write.exports import FORMATS, write_export
from fewtag.formats.write.updates import update_tags

AWKWARD = ["(none)", "['a']", "[]", "path", "tags", "x", "1", "no", "=A1", "'=A1", "a.jpg", "total"]
TEXT = st.text("=+-@'\";,\\|([]) \t\n\raé%?#", max_size=6) | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=6
)
TAGS = st.lists(
    (st.sampled_from(AWKWARD) | TEXT).map(clean_tag).filter(bool),
    min_size=1,
    max_size=5,
    unique_by=tag_key,
)
PATHS = TEXT.map(lambda stem: f"{stem}.jpg")
BOXES = st.tuples(*[st.integers(0, 2), st.integers(0, 2000)], *[st.integers(1, 999)] * 2).map(
    lambda n: Box(n[0], n[1], n[0] + n[2], n[1] + n[3])
)


@st.composite
def collections(draw):
    tags, regions = draw(TAGS), draw(st.booleans())
    keys = draw(
        st.lists(st.tuples(PATHS, BOXES if regions else st.none()), max_size=4, unique=True)
    )
    items = []
    for path, box in keys:
        names = draw(st.lists(st.sampled_from(tags), unique=True))
        given = [GivenTag(name, draw(st.floats(0, 1)), draw(st.booleans())) for name in names]
        items.append(TaggedItem(path, box, (3001, 3001), tuple(given)))
    return tags, items, regions


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("outputs") / "out"


def triples(labels):
    def path(text):
        return unquote(text.removeprefix(LOCAL_FILES)) if text.startswith(LOCAL_FILES) else text

    return {(path(r.path), r.box, t): value for r in labels.rows for t, value in r.answers.items()}


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def assert_no_formula(path):
    assert not [cell for row in cells(path) for cell in row if cell.startswith(tuple("=+-@\t\r"))]


@given(collections(), TEXT, st.booleans(), st.booleans())
def test_every_output_reads_back(out, collection, source, random, partial):
    assert_tags_read_back(out, *collection)
    assert_answers_read_back_without_loss(out, *collection, source, random, partial)
    for format in FORMATS:
        assert_an_export_gives_the_tags_that_people_gave(out, format, *collection)


@pytest.mark.parametrize("tags", [["cat", "image", "label"], ["a|file|species"]])
@pytest.mark.parametrize("path", ["a.jpg", "a, b.jpg"])
def test_tags_that_are_headings_too_are_not_taken_for_the_header(out, path, tags):
    given = tuple(GivenTag(name, 1, True) for name in tags)
    assert_tags_read_back(out, tags, [TaggedItem(path, None, (9, 9), given)], False)


def assert_tags_read_back(out, tags, items, regions):
    outputs.write_tags(out, iter(items), regions=regions)
    labels = read_labels(out, tag_names=tags)
    assert triples(labels) == {(i.path, i.box, tag.name): True for i in items for tag in i.tags}
    assert labels.problems == []
    assert_no_formula(out)


def assert_answers_read_back_without_loss(out, tags, items, regions, source, random, partial):
    answers = [
        Answer(item.path, item.box, tag.name, tag.by_person, source, random, partial)
        for item in items
        for tag in item.tags
    ]
    outputs.write_answers(out, iter(answers), regions=regions)
    labels = read_labels(out, tag_names=tags)
    assert triples(labels) == {answer[:3]: answer.value for answer in answers}
    assert all((row.random, row.partial) == (random, partial) for row in labels.rows)
    assert not labels.implies_no
    assert labels.problems == []
    assert_no_formula(out)


def assert_an_export_gives_the_tags_that_people_gave(out, format, tags, items, regions):
    if not items:
        items = [TaggedItem("a.jpg", Box(0, 0, 5, 5) if regions else None, (9, 9), ())]
    write_export(format, out, iter(items), tags, regions=regions)
    labels = read_labels(out, regions=regions)
    given = [(i.path, i.box, tag) for i in items for tag in i.tags]
    assert triples(labels) == {(path, box, t.name): True for path, box, t in given if t.by_person}
    assert not (labels.implies_no and labels.rows)
    predictions = sum(not tag.by_person for _, _, tag in given)
    counted = [f"predictions are not read as labels ({predictions} left out)"]
    assert [problem.reason for problem in labels.problems] == (counted if predictions else [])
    if format == "csv":
        assert_no_formula(out)


@given(st.lists(st.tuples(PATHS, BOXES), min_size=1, max_size=4, unique=True))
def test_suggestions_read_back_as_unlabelled(out, items):
    outputs.write_suggestions(out, items, regions=True)
    assert read_labels(out).rows == []
    assert [(row.path, row.box) for row in read_regions(out).rows] == items


def test_a_table_gets_a_byte_order_mark_with_its_first_accent(out):
    def item(path, tag):
        return TaggedItem(path, None, (9, 9), (GivenTag(tag, 0.5, False),))

    outputs.write_tags(out, [item("a.jpg", "fox")], regions=False)
    assert out.read_bytes() == b"path,tags\na.jpg,fox\n"
    for path in "b.jpg", "c.jpg":
        update_tags(out, [item(path, "Bär")])
    plain = "path,tags\na.jpg,fox\nb.jpg,Bär\nc.jpg,Bär\n".encode()
    assert out.read_bytes() == codecs.BOM_UTF8 + plain
    outputs.set_byte_order_mark(out, False)
    assert out.read_bytes() == plain


def test_suggestions_open_in_excel_with_their_accents(out):
    outputs.write_suggestions(out, [("a.jpg", None)], regions=False)
    assert out.read_bytes() == b"path,tags\na.jpg,\n"
    outputs.write_suggestions(out, [("ä.jpg", None)], regions=False)
    assert out.read_bytes() == "path,tags\nä.jpg,\n".encode("utf-8-sig")


def test_scores_keep_small_probabilities_apart(out):
    scores = np.array([[1.1e-9, 0.99999], [1.2e-9, 0.5]], dtype=np.float32)
    chunks = [([("a,b.jpg", None)], scores[:1]), ([("=c.jpg", None)], scores[1:])]
    outputs.write_scores(out, ["path", "-x"], iter(chunks), regions=False)
    assert cells(out) == [
        ["path", "path", "'-x"],
        ["a,b.jpg", "1.1e-09", "0.99999"],
        ["'=c.jpg", "1.2e-09", "0.5"],
    ]


def test_suspects_can_be_corrected_and_read(out):
    answer = Answer("a.jpg", None, "fox", True, "old.csv", False)
    outputs.write_suspects(out, [(answer, 0.9123)], regions=False)
    assert cells(out)[1] == ["a.jpg", "fox", "yes", "old.csv", "0.912", ""]
    out.write_text(out.read_text().replace("yes", "no"))
    assert triples(read_labels(out)) == {("a.jpg", None, "fox"): False}


ITEM = TaggedItem(
    "a b.jpg",
    None,
    (40, 30),
    (GivenTag("fox", 0.25, True), GivenTag("owl", np.float32(0.75), False)),
)


def test_exports_carry_confidences_and_who_gave_the_tag(out):
    def export(format):
        write_export(format, out, [ITEM], ["deer", "fox", "owl"], regions=False)
        return cells(out) if format == "csv" else json.loads(out.read_text())

    assert export("csv") == [
        ["path", "tag", "confidence", "given_by"],
        ["a b.jpg", "fox", "0.25", "person"],
        ["a b.jpg", "owl", "0.75", "model"],
    ]
    assert export("jsonl")["tags"][1] == {"name": "owl", "confidence": 0.75, "given_by": "model"}
    coco = export("coco")
    assert coco["images"] == [{"id": 1, "file_name": "a b.jpg", "width": 40, "height": 30}]
    assert [
        (a["category_id"], a["bbox"], a["score"], a["given_by"]) for a in coco["annotations"]
    ] == [
        (2, [0, 0, 40, 30], 0.25, "person"),
        (3, [0, 0, 40, 30], 0.75, "model"),
    ]
    (task,) = export("labelstudio")
    assert task["data"]["image"] == "/data/local-files/?d=a%20b.jpg"
    assert task["annotations"][0]["result"][0]["value"] == {"choices": ["fox"]}
    assert task["predictions"][0]["result"][0]["confidences"] == {"owl": 0.75}


def test_a_prediction_confirmed_in_the_csv_is_a_label(out):
    write_export("csv", out, [ITEM], ["fox", "owl"], regions=False)
    out.write_text(out.read_text().replace("model", "person"))
    assert read_labels(out).rows[0].answers == {"fox": True, "owl": True}


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_export_leaves_the_earlier_file(tmp_path, format):
    def items():
        yield ITEM
        raise OSError("the drive went away")

    (tmp_path / "out").write_text("earlier")
    with pytest.raises(OSError, match="went away"):
        write_export(format, tmp_path / "out", items(), ["fox", "owl"], regions=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_unknown_format(out):
    with pytest.raises(InputError, match="csv, jsonl, coco, labelstudio"):
        write_export("yolo", out, [], [], regions=False)
