"""The last step: counts, and pass, fail or ask."""

import io
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fewtag import Collection, load_model
from fewtag.project import workspace
from fewtag.standalone import tagger
from tests.small_things import PatchColours, make_small_things, square_in
from tests.support import (
    make_photos,
    name_of,
    read_csv,
    read_given,
    true_tags,
    write_csv,
    write_labels,
)

OWN = "--encoder", "picsom"
STRICT = "--min-precision", "0.99999", "--min-recall", "0.9"


def sorted_into(folder, place_of, count=48):
    make_photos(folder, count)
    for number in range(count):
        (folder / place_of(number)).mkdir(exist_ok=True, parents=True)
        (folder / name_of(number)).rename(folder / place_of(number) / name_of(number))
    return folder


def test_the_table_of_counts(cli, tmp_path):
    def place_of(n):
        return "=seen" if n < 24 else "reds/DCIM/100MEDIA" if n % 3 == 0 else ""

    folder = sorted_into(tmp_path / "net", place_of)
    rows = [(f"=seen/{name_of(n)}", "colour|" + ";".join(true_tags(n))) for n in range(24)]
    labels = write_csv(tmp_path / "labels.csv", rows)
    cli("tag", folder, *OWN, "--labels", labels, "--one-of", "colour", "--report", "report.html")
    assert "The intervals rest on 24 labelled" in cli("export", folder, "--format", "counts").err
    table = read_csv(Path("counts.csv"))
    assert list(table[0]) == ["folder", "tag", "images", "count", "low", "high"]
    found = {(x["folder"], x["tag"]): [float(y) for y in list(x.values())[2:]] for x in table}
    assert found["'=seen", "colour|red"] == [24, 8, 8, 8]
    truth = {"": (48, 16), "reds": (8, 8), ".": (16, 0)}
    for place, (images, reds) in truth.items():
        size, count, low, high = found[place, "colour|red"]
        assert size == images and low <= reds <= high and count == pytest.approx(reds, abs=1)
        classes = sum(found[place, f"colour|{x}"][1] for x in ("red", "green", "blue"))
        assert classes == pytest.approx(found[place, "colour"][1], abs=0.2)
    with Collection(folder) as net:
        assert [list(row[2:]) for row in net.counts()] == list(found.values())
    assert "reds<br>8 images" in Path("report.html").read_text()
    cli("export", folder, "--format", "counts", "--exclude-tag", "colour")
    assert {row["tag"] for row in read_csv(Path("counts.csv"))} == {"striped"}


def test_boxes_are_counted_in_their_images(collection, tmp_path):
    boxes = [(name_of(n), x, 0, x + 48, 64) for n in range(20) for x in (0, 48)]
    header = "path", "xmin", "ymin", "xmax", "ymax"
    collection.set_regions(write_csv(tmp_path / "boxes.csv", boxes, header))
    collection.import_labels({name_of(n): true_tags(n)[:1] for n in range(15)})
    red = next(row for row in collection.counts() if row.tag == "red")
    assert red.images == 20 and 10 <= red.low <= 14 <= red.high


def test_images_without_a_box_count_only_where_a_person_saw_something(collection, tmp_path):
    box = {"category": "1", "conf": 0.9, "bbox": [0, 0, 0.8, 1]}
    images = [{"file": name_of(n), "detections": [box] * (n < 27)} for n in range(36)]
    found = {"images": images, "detection_categories": {"1": "animal"}, "info": {}}
    (tmp_path / "found.json").write_text(json.dumps(found))
    collection.set_regions(tmp_path / "found.json")
    collection.import_labels({name_of(n): true_tags(n)[:1] for n in [*range(21), 30]})
    collection.set_single_label()
    counts = {row.tag: row.count for row in collection.counts() if row.images == 36}
    assert counts == pytest.approx({"red": 10, "green": 9, "blue": 9}, abs=0.5)


def test_the_unsure_list_is_filled_in_and_written_anew(cli, photos, tmp_path):
    labels, unsure = write_labels(tmp_path / "labels.csv", range(24)), Path("unsure.csv")
    ran = cli("tag", photos, *OWN, "--labels", labels, *STRICT, "--unsure", unsure, "--json")
    said, rest = json.loads(ran.out), list(map(name_of, range(24, 36)))
    assert "A precision of 99.999% is not proven" in ran.err and "false alarms" in ran.err
    assert said["unsure"] == 12 and not said["promise"]["is_proven"]
    assert read_csv(unsure) == [{"path": path, "tags": ""} for path in rest]
    assert not any(read_given(Path("tags.csv"))[path] for path in rest)
    assert "is not proven" in cli("status", photos).err

    write_csv(unsure, [(name_of(n), ";".join(true_tags(n)) * (n < 30)) for n in range(24, 36)])
    assert "not imported yet" in cli("tag", photos, "--unsure", unsure, status=2).err
    ran = cli("tag", photos, "--labels", unsure, "--unsure", unsure)
    assert "leaves out 6 of the labelled images, since a model picked them" in ran.err
    assert [row["path"] for row in read_csv(unsure)] == rest[6:]

    write_csv(unsure, [(name_of(30), "red")])
    cli("tag", photos, "--labels", unsure, "--unsure", unsure)
    cli("tag", photos, "--unsure", unsure)
    given = read_given(Path("tags.csv"))
    assert given[name_of(25)] == {"green", "striped"} and given[name_of(30)] == {"red"}
    assert len(read_csv(unsure)) == 5

    before = labels.read_bytes()
    for more in (), ("--labels", labels):
        cli("tag", photos, "--unsure", labels, *more, status=2)
    cli("tag", photos, *OWN, "--state", "new", "--unsure", labels, "--labels", labels, status=2)
    assert labels.read_bytes() == before


def test_a_precision_from_yeses_alone_asks_for_noes(cli, photos, tmp_path):
    labels = write_labels(tmp_path / "labels.csv", range(24))
    said = cli("tag", photos, *OWN, "--labels", labels, "--partial", "--min-precision", 0.9).err
    assert "It needs noes" in said


def test_rivals_of_the_likeliest_class_are_unsure(collection):
    collection.import_labels({name_of(n): true_tags(n)[:1] for n in range(12)})
    collection.set_single_label()
    collection.fit(min_recall=0.9999)
    items = list(collection.predict())
    assert all(len(item.tags) == 1 for item in items)
    assert not any(item.unsure for item in items[:12]) and any(item.unsure for item in items)
    collection.set_threshold("red", 0.9)
    assert collection.status().promise.statements[-1].endswith("by hand: red.")


def test_a_saved_model_is_not_checked_by_what_it_learned_from(cli, photos, tmp_path):
    old, new = (write_labels(tmp_path / f"{x}.csv", range(x, x + 24)) for x in (0, 24))
    make_photos(photos, 60)
    cli("tag", photos, *OWN, "--labels", old, "--min-recall", 0.8, "--save-model", "m")
    flags = "--model", "m", "--min-precision", 0.8
    said = cli("tag", photos, *flags).err
    assert "labels from where the model was fitted" in said and "80% of the true tags" in said
    assert "labels from where" not in cli("tag", photos, *flags, "--labels", new).err
    cli("tag", photos, "--state", "next", "--model", "m")
    said = cli("export", photos, "--state", "next", "--format", "counts").err
    assert "from where the model was fitted" in said
    counts = {row["tag"]: float(row["count"]) for row in read_csv(Path("counts.csv"))}
    assert counts == pytest.approx({"red": 20, "green": 20, "blue": 20, "striped": 30}, abs=1)


def test_predict_answers_each_path_before_it_reads_the_next(cli, tmp_path, monkeypatch, capsys):
    for module in (workspace, tagger):
        monkeypatch.setattr(module, "open_encoder", lambda *_, **__: PatchColours())
    folder = make_small_things(tmp_path / "parts", 40)
    labels = write_csv(
        tmp_path / "l.csv", [(name_of(n), square_in(n)[0] or "(none)") for n in range(32)]
    )
    cli("tag", folder, "--labels", labels, "--save-model", "plain")
    cli("tag", folder, *STRICT, "--save-model", "strict")
    number = next(n for n in range(32, 40) if square_in(n)[0])
    tag, path, answers = square_in(number)[0], f"parts/{name_of(number)}", []

    def lines():
        for line in f"\ufeff{path}\r\n", "\n", "lost.png\n":
            yield line.encode()
            answers.append(capsys.readouterr().out)

    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=lines(), isatty=lambda: False))
    cli("predict", "plain", "--json", status=2)
    first, bad = json.loads(answers[0]), json.loads(answers[2])
    item = load_model("plain").tagged(path)
    assert [(x["name"], x["where"]) for x in first["tags"]] == [(tag, list(item.tags[0].where))]
    with Collection(folder) as parts:
        parts.clear_options("min_precision", "min_recall")
        assert list(parts.predict(evidence=True))[number].tags[0].where == item.tags[0].where
    assert (first["unsure"], answers[1], bad["path"]) == ([], "", "lost.png") and bad["problem"]

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{path}\nparts\n".encode())))
    printed = cli("predict", "strict", "-", status=2).out
    assert printed.splitlines() == ["path,tags", f"{path},(unsure)", "parts,(unsure)"]
    assert tag in json.loads(cli("predict", "strict", path, "--json").out)["images"][0]["unsure"]


def test_evaluate_counts_the_misses_that_no_person_is_asked_about(cli, photos, monkeypatch):
    def first_five(_model, probabilities, _answers=None):
        return np.broadcast_to(np.arange(len(probabilities))[:, None] < 5, probabilities.shape)

    cli("tag", photos, *OWN, "--labels", write_labels(Path("labels.csv"), range(24)), *STRICT)
    monkeypatch.setattr("fewtag.pipeline.model.Model.unsure", first_five)
    truth = write_labels(Path("truth.csv"), range(24, 36))
    found = json.loads(cli("evaluate", photos, "--truth", truth, "--json").out)
    assert (found["untagged"]["had_something"], found["passed"]["had_something"]) == (12, 7)
    assert "Of the 7 of them that are not unsure" in cli("evaluate", photos, "--truth", truth).out
