"""Reading the same label file again changes no answer, whatever fewtag has written meanwhile."""

import csv
import io
from pathlib import Path

import pytest

from fewtag.pipeline.discovering import Atlas
from tests.support import read_csv, write_csv, write_labels

pytestmark = pytest.mark.usefixtures("untuned")


@pytest.fixture
def tag(cli, photos):
    """Run `tag`, and give each image's yeses."""

    def tag(*flags):
        cli("tag", photos, "--encoder", "picsom", *flags)
        yeses = {}
        for row in csv.DictReader(io.StringIO(cli("labels", photos).out.lstrip("\ufeff"))):
            if row["answer"] == "yes":
                yeses.setdefault(row["path"], []).append(row["tag"])
        return yeses

    write_labels(Path("labels.csv"), range(12))
    return tag


def corrected():
    rows = {row["path"]: row["tags"] for row in read_csv(Path("tags.csv"))}
    return list((rows | {"020.png": "owl"}).items())


def test_a_correction_outlives_the_tables_that_repeat_it(tag):
    expected = tag("--labels", "labels.csv") | {"020.png": ["owl"]}
    write_csv(Path("tags.csv"), corrected())
    assert [tag("--labels", "tags.csv") for _ in range(3)] == [expected] * 3


def test_changed_rows_takes_back_an_excerpts_guesses_and_spares_other_files(tag):
    expected = tag("--labels", "labels.csv") | {"020.png": ["owl"]}
    write_csv(Path("part.csv"), corrected()[19:23])
    assert len(tag("--labels", "part.csv")) == 16
    assert tag("--labels", "part.csv", "--changed-rows") == expected
    both = "--labels", "labels.csv", "--labels", "part.csv"
    assert tag(*both, "--changed-rows") == tag(*both) == expected


def test_an_image_that_is_listed_as_unsure_again_keeps_its_answer(tag):
    tag("--labels", "labels.csv", "--min-precision", "0.99", "--unsure", "unsure.csv")
    path = read_csv(Path("unsure.csv"))[0]["path"]
    write_csv(Path("unsure.csv"), [(path, "owl")])
    for _ in range(2):
        assert tag("--labels", "unsure.csv", "--unsure", "unsure.csv")[path] == ["owl"]
        assert {"path": path, "tags": ""} in read_csv(Path("unsure.csv"))


@pytest.mark.parametrize(
    ("text", "flag", "value"),
    [
        ("path,tags\n000.png,červená\n001.png,b", "--encoding", "cp1250"),
        ("path,tags\n000.png,a/b\n001.png,b", "--separator", "/"),
        ("path,tags,mine\n000.png,a,c\n001.png,b,d", "--columns", "tags=mine"),
        ("path,tags\n000.png,100\n001.png,010\n002.png,001", "--tags", "a\nb\nc"),
        ("path,tags,night\n000.png,fox,1\n001.png,deer,0", "--tags", "night"),
    ],
)
def test_a_file_is_read_as_it_was_before(cli, tag, photos, text, flag, value):
    Path("own.csv").write_bytes(text.encode("cp1250"))
    Path("tags.txt").write_text(value)
    first = tag("--labels", "own.csv", flag, "tags.txt" if flag == "--tags" else value)
    assert tag("--labels", "own.csv") == first
    assert tag("--labels", Path("own.csv").rename(photos / "own.csv")) == first
    if flag != "--tags":
        assert f"own.csv is read with {flag} {value}" in cli("status", photos).err
        assert tag("--labels", photos / "own.csv", flag, "") != first


def test_listed_tags_hold_for_later_files(tag):
    Path("tags.txt").write_text("blank\nFox, red")
    tag("--labels", "labels.csv", "--tags", "tags.txt")
    write_csv(
        Path("next.csv"), [("020.png", "blank"), ("021.png", "Fox, red")], ("File", "Species")
    )
    yeses = tag("--labels", "next.csv")
    assert (yeses["020.png"], yeses["021.png"]) == (["blank"], ["Fox\\, red"])


def test_proposed_names_are_no_labels_in_any_columns(cli, tag, photos, monkeypatch):
    monkeypatch.setattr(Atlas, "names", lambda *_: ["owl", "fox", None])
    cli("discover", photos, "--encoder", "picsom", "-n", 3)
    rows = [(row["path"], row["name"]) for row in read_csv(Path("clusters.csv"))]
    for heading, its_rows in ("name", rows[:2]), ("tags", [(rows[0][0], "cat"), *rows[1:]]):
        write_csv(Path("named.csv"), its_rows, ("path", heading))
        assert "--all-rows" in cli("tag", photos, "--labels", "named.csv", status=2).err
    assert len(tag("--labels", write_csv(Path("own.csv"), rows[:5]))) == 5
    named = sum(bool(name) for _, name in rows)
    assert len(tag("--labels", "named.csv", "--all-rows")) == named
    assert len(tag("--labels", "named.csv")) == named
