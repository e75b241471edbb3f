import json
import shutil
from contextlib import nullcontext
from operator import itemgetter

import numpy as np
import pytest

from fewtag import Box, Collection, InputError
from fewtag.core.records import GivenTag, TaggedItem
from fewtag.export.registry import FORMATS
from fewtag.export.runner import run_export
from fewtag.formats.read.sources.label_files import read_labels
from fewtag.formats.write.megadetector import kind_of, write_megadetector
from fewtag.learn.events import pool_event
from fewtag.project import workspace
from tests.made_clips import visit, write_clip
from tests.small_things import SIZE, PatchColours, square_in
from tests.support import read_csv, write_csv
from tests.trap_photos import built_once, take

# A picture's number gives its colour: red, green, blue or none.
NORTH = {100: 0, 103: 2, 107: 62, 111: 123, 115: 124, 101: 900, 102: 901, 104: None}


@pytest.fixture
def traps(tmp_path, monkeypatch, reads, own_cache):
    monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: PatchColours())
    built_once(two_sites, tmp_path)
    return tmp_path / "traps"


def two_sites(tmp_path):
    folder = tmp_path / "traps"
    for number in range(36):
        take(folder / f"south/{number}.jpg", number, 600 * number)
    for number, seconds in NORTH.items():
        take(folder / f"north/{number}.jpg", number, seconds)
    rows = [(f"south/{n}.jpg", square_in(n)[0] or "(none)") for n in range(36)]
    with Collection(folder, jobs=1) as survey:
        survey.import_labels(write_csv(tmp_path / "labels.csv", rows))
        survey.fit()


def events_at(tmp_path, site):
    rows = [row for row in read_csv(tmp_path / "events.csv") if row["site"] == site]
    return sorted(
        (x["start"][11:], x["end"][11:], x["files"], x["tag"], x["given_by"]) for x in rows
    )


def test_events_by_folder_and_time(cli, traps, tmp_path):
    write_clip(traps / "west/a.mp4", visit(200, 3), taken_at="2024-05-06T22:00:00")
    take(traps / "west/b.jpg", 203, 65)
    cli("tag", traps, "--labels", "labels.csv")
    assert "north/104.jpg: it has no capture time" in cli("export", traps, "--format", "events").err
    header = (tmp_path / "events.csv").read_text().splitlines()[0]
    assert header == "site,event,start,end,files,tag,confidence,given_by"
    assert events_at(tmp_path, "north") == [
        ("22:00:00", "22:01:02", "3", "red", "model"),
        ("22:02:03", "22:02:04", "2", "", "model"),
        ("22:15:00", "22:15:01", "2", "blue", "model"),
        ("22:15:00", "22:15:01", "2", "green", "model"),
    ]
    assert ("22:30:00", "22:30:00", "1", "", "person") in events_at(tmp_path, "south")
    assert events_at(tmp_path, "west") == [("22:00:00", "22:01:05", "2", "red", "model")]

    rows = [("north/100.jpg", "(none)"), ("north/103.jpg", "(none)"), ("north/115.jpg", "blue")]
    cli("tag", traps, "--labels", write_csv(tmp_path / "more.csv", rows), "--no-partial")
    cli("export", traps, "--format", "events", "--gap", "30")
    found = events_at(tmp_path, "north")
    assert found[0] == ("22:00:00", "22:00:02", "2", "", "person")
    assert ("22:02:03", "22:02:04", "2", "blue", "person") in found
    cli("export", traps, "--format", "csv", "--gap", "30", status=2)
    cli("export", traps, "--format", "events", "--gap", "nan", status=2)


def test_the_table_of_images_says_who_found_one_empty(cli, traps, tmp_path):
    cli("tag", traps, "--labels", "labels.csv")
    cli("export", traps, "--format", "csv")
    empty = {x["path"]: x["given_by"] for x in read_csv(tmp_path / "export.csv") if not x["tag"]}
    assert (empty["south/3.jpg"], empty["north/103.jpg"]) == ("person", "model")
    cli("tag", traps, "--labels", "export.csv")
    cli("labels", traps, "-o", "answers.csv")
    assert {row["path"][:5] for row in read_csv(tmp_path / "answers.csv")} == {"south"}


def test_a_doubtful_frame_among_many_counts_for_less_than_a_clear_one():
    frames = np.array([[0.99, 0.6, 0.7], *[[0.01, 0.01, 0.7]] * 9])
    assert pool_event(frames) == pytest.approx([0.908, 0.137, 0.7], abs=0.001)


def detections(number):
    colour, (x, y, right, bottom) = square_in(number)
    box = np.array([x, y, right - x, bottom - y]) / (SIZE * 2)
    return [{"category": "1", "conf": 0.9 if colour else 0.05, "bbox": box.tolist()}]


def test_labels_of_whole_images_teach_a_detectors_boxes(cli, traps, tmp_path):
    images = [
        {"file": path.relative_to(traps).as_posix(), "detections": detections(int(path.stem))}
        for path in traps.rglob("*.jpg")
    ]
    # Two species in two boxes, and one that the detector missed.
    next(x for x in images if x["file"] == "north/101.jpg")["detections"] += detections(100)
    more = write_csv(
        tmp_path / "more.csv", [("north/101.jpg", "green;red"), ("north/111.jpg", "red")]
    )
    found = {"detection_categories": {"1": "animal"}, "images": images}
    (tmp_path / "found.json").write_text(json.dumps(found))
    labels = ("--labels", "labels.csv", "--labels", more, "--regions", "found.json")
    take(traps / "later/0.jpg", 300, 0)
    assert "Not listed, and so not tagged: 1." in cli("tag", traps, *labels).err
    (traps / "later/0.jpg").unlink()
    assert json.loads(cli("tag", traps, "--json").out)["images"] == len(images)
    assert f"{len(images) + 2} items" in cli("export", traps, "--format", "csv").err
    lines = {(x["path"], bool(x["xmin"])): x["tags"] for x in read_csv(tmp_path / "tags.csv")}
    assert (lines["north/100.jpg", True], lines["north/102.jpg", True]) == ("red", "blue")
    assert (lines["north/103.jpg", False], lines["north/111.jpg", False]) == ("", "red")
    assert set(lines["north/101.jpg", False].split(";")) == {"green", "red"}
    assert ("south/0.jpg", False) not in lines
    cli("export", traps, "--format", "events")
    assert events_at(tmp_path, "north")[:2] == [
        ("22:00:00", "22:01:02", "3", "red", "model"),
        ("22:02:03", "22:02:04", "2", "red", "person"),
    ]
    assert ("22:30:00", "22:30:00", "1", "", "person") in events_at(tmp_path, "south")
    missed = [x for x in read_csv(tmp_path / "events.csv") if x["start"].endswith("22:02:03")]
    assert float(missed[0]["confidence"]) == 1
    cli("export", traps, "--format", "megadetector")
    written = json.loads((tmp_path / "export-megadetector.json").read_text())
    of_file = {image["file"]: image["detections"] for image in written["images"]}
    assert len(of_file) == len(images) and of_file["north/103.jpg"] == []
    assert of_file["north/100.jpg"][0]["bbox"] == pytest.approx(
        detections(100)[0]["bbox"], abs=1e-5
    )


def test_megadetectors_format_has_classes_frames_and_failures(cli, traps, tmp_path):
    write_clip(traps / "a.mp4", visit(200, 2.5))
    (traps / "broken.jpg").write_text("no picture")
    cli("tag", traps, "--labels", "labels.csv")
    cli("export", traps, "--format", "megadetector")
    written = json.loads((tmp_path / "export-megadetector.json").read_text())
    images = {image["file"]: image for image in written["images"]}
    (guess,), (answer,) = (images[x]["detections"] for x in ("north/101.jpg", "south/1.jpg"))
    assert written["classification_categories"][guess["classifications"][0][0]] == "green"
    assert guess["conf"] < answer["conf"] == 1 and guess["bbox"][2] < answer["bbox"][2] == 1
    assert images["north/103.jpg"]["detections"] == []
    assert images["broken.jpg"]["detections"] is None and images["broken.jpg"]["failure"]
    assert (images["a.mp4"]["frame_rate"], images["a.mp4"]["detections"][0]["frame_number"]) == (
        5,
        15,
    )


def test_a_package_is_written_and_keeps_what_a_person_filled_in(cli, traps, tmp_path):
    take(traps / "north/a..jpg", 120, 0)
    cli("tag", traps, "--labels", "labels.csv")
    told = cli("export", traps, "--format", "camtrap-dp").err
    assert all(x in told for x in ("latitude", "contributors", "samplingDesign", "north/a..jpg"))
    package = tmp_path / "camtrap-dp"
    media = {row["filePath"]: row for row in read_csv(package / "media.csv")}
    assert media["north/103.jpg"]["timestamp"] == "2024-05-06T22:00:02" and "--timezone" in told
    rows = read_csv(package / "observations.csv")
    assert len({row["observationID"] for row in rows}) == len(rows)
    said = {
        x["mediaID"]: (x["observationType"], x["scientificName"], x["classificationMethod"])
        for x in rows
    }
    assert said[media["north/100.jpg"]["mediaID"]] == ("animal", "red", "machine")
    assert said[media["south/3.jpg"]["mediaID"]] == ("blank", "", "human")
    assert sum(x["observationLevel"] == "event" and x["deploymentID"] == "north" for x in rows) == 4
    deployments = package / "deployments.csv"
    deployments.write_text(
        deployments.read_text().replace("north,,north,,", 'north,,north,"51,5",4')
    )
    rows[0]["count"] = "2"
    write_csv(package / "observations.csv", [row.values() for row in rows], rows[0])
    edited = (package / "media.csv").read_text().replace("false", "true").replace(",", "; ")
    (package / "media.csv").write_text(f"sep=;\n{edited.replace('mediaID', 'MediaID')} \n")
    cli("export", traps, "--format", "camtrap-dp")
    assert read_csv(deployments)[0]["latitude"] == "51.5"
    assert read_csv(package / "observations.csv") == rows
    assert {row["filePublic"] for row in read_csv(package / "media.csv")} == {"true"}
    described = json.loads((package / "datapackage.json").read_text())
    assert described["spatial"]["bbox"] == [4, 51.5, 4, 51.5]
    assert described["temporal"] == {"start": "2024-05-06", "end": "2024-05-07"}
    for site in ("north", "south"):
        (traps / site).rename(traps / f"{site}-2")
    cli("tag", traps)
    cli("export", traps, "--format", "camtrap-dp")
    sites = [(x["deploymentID"], x["locationName"], x["latitude"]) for x in read_csv(deployments)]
    assert sites == [("north", "north-2", "51.5"), ("south", "south-2", "")]
    assert read_csv(package / "observations.csv") == rows
    (package / "datapackage.json").write_text(json.dumps(described | {"project": "Foxes"}))
    assert "'project' must be" in cli("export", traps, "--format", "camtrap-dp", status=2).err
    (package / "datapackage.json").write_text("{}")
    assert "another program" in cli("export", traps, "--format", "camtrap-dp", status=2).err


def test_an_imported_package_is_completed(cli, traps, tmp_path):
    cli("tag", traps, "--labels", "labels.csv")
    cli("export", traps, "--format", "camtrap-dp", "-o", "theirs")
    shutil.rmtree(traps / ".fewtag")
    observations, theirs = tmp_path / "theirs/observations.csv", []
    for number, row in enumerate(read_csv(observations)):
        if row["classificationMethod"] == "machine":
            row |= {"observationType": "unclassified", "scientificName": ""}
            row |= {"classificationMethod": "", "cameraSetupType": "NA"}
        theirs.append(row | {"observationID": f"o{number}", "count": "2"})
    write_csv(observations, [row.values() for row in theirs], theirs[0])
    described = json.loads((tmp_path / "theirs/datapackage.json").read_text())
    described["resources"][2] |= {"hash": "0", "encoding": "latin-1"}
    described["resources"].append({"name": "baits", "path": "baits.csv"})
    (tmp_path / "theirs/datapackage.json").write_text(json.dumps(described))
    (tmp_path / "theirs/baits.csv").write_text("bait")
    cli("tag", traps, "--labels", observations)
    cli("export", traps, "--format", "camtrap-dp", "-o", "theirs", status=2)
    cli("export", traps, "--format", "camtrap-dp")
    rows = read_csv(tmp_path / "camtrap-dp/observations.csv")
    kept = [row for row in theirs if row["deploymentID"] == "south"]
    assert rows[: len(kept)] == kept
    assert {(x["deploymentID"], x["classifiedBy"]) for x in rows[len(kept) :]} == {
        ("north", "fewtag")
    }
    assert len(rows) == len(theirs)
    table = json.loads((tmp_path / "camtrap-dp/datapackage.json").read_text())["resources"][2]
    assert table["encoding"] == "utf-8" and "hash" not in table
    assert (tmp_path / "camtrap-dp/baits.csv").read_text() == "bait"


def test_the_standards_own_example_loses_nothing(cli, samples, tmp_path):
    source = shutil.copytree(samples / "camtrap", tmp_path / "source")
    labels = write_csv(tmp_path / "labels.csv", [("20210531082538-RCNX0031.JPG", "Ardea cinerea")])
    flags = ("--labels", labels, "--encoder", "picsom", "--state", "state")
    cli("tag", source / "media", *flags)
    cli("export", source / "media", "--format", "camtrap-dp", "--state", "state")
    for name in ("deployments.csv", "media.csv"):
        assert read_csv(tmp_path / "camtrap-dp" / name) == read_csv(source / name)
    *kept, new = read_csv(tmp_path / "camtrap-dp/observations.csv")
    assert kept == read_csv(source / "observations.csv")
    assert (new["mediaID"], new["scientificName"]) == ("7ab33b3a", "Ardea cinerea")


def test_timelapse_keeps_every_detection_and_does_not_warn(tmp_path):
    tags = ["animal", "person"]
    items = [TaggedItem(f"{x}.jpg", None, (9, 9), (GivenTag(x, 0.001, False),)) for x in tags]
    items.append(TaggedItem("box.jpg", Box(0, 0, 5, 5), (9, 9), ()))
    write_megadetector(tmp_path / "out", items, tags, [], lambda _: None, {items[2][:2]})
    written = json.loads((tmp_path / "out").read_text())
    classes = written["classification_categories"]
    assert classes[min(classes)] not in written["detection_categories"].values()
    (animal,), (person,), found_empty = (image["detections"] for image in written["images"])
    assert (animal["category"], person["category"], found_empty) == ("1", "2", [])
    assert "classifications" not in animal and classes[person["classifications"][0][0]] == "person"
    assert min(animal["conf"], person["conf"], person["classifications"][0][1]) >= 0.03


def test_people_and_vehicles_are_no_animals():
    tags = ["People", "human|Ana", "hikers", "Car", "vehicle|quad", "carp", "bird|heron"]
    assert list(map(kind_of, tags)) == ["human"] * 3 + ["vehicle"] * 2 + ["animal"] * 2


@pytest.mark.parametrize("is_renamed_first", [False, True])
def test_an_excluded_tag_stays_out_of_every_format_under_a_new_name(
    traps, tmp_path, is_renamed_first
):
    with Collection(traps, jobs=1) as survey:
        if is_renamed_first:
            survey.rename_tag("red", "Lynx")
        survey.export("csv", tmp_path / "first.csv", exclude_tags=["red"])
        if not is_renamed_first:
            survey.rename_tag("red", "Lynx")
        for format in FORMATS.keys() - {"xmp"}:
            (folder := tmp_path / format).mkdir()
            survey.export(format, folder / "out")
            written = b"".join(x.read_bytes() for x in folder.rglob("*") if x.is_file())
            assert b"green" in written and b"Lynx" not in written, format


@pytest.mark.parametrize("cause", ["precision", "threshold", "excluded"])
def test_a_guess_that_is_held_back_is_unsure_in_every_format(traps, tmp_path, cause):
    with Collection(traps, jobs=1) as survey:
        if cause == "precision":
            survey.fit(min_precision=0.99999)
        elif cause == "threshold":
            survey.set_threshold("red", 1.0)

        def export(format):
            options = {"exclude_tags": ["RED"] if cause == "excluded" else ()}
            run_export(survey.workspace, lambda: predictions, format, tmp_path / format, options)
            return tmp_path / format

        def red_and_empty(records, key):
            return (next(x for x in records if name in key(x)) for name in ("/100.", "/103."))

        predictions, name = (
            survey.pipeline.predictions(),
            "(unsure)" if cause == "excluded" else "red",
        )
        events = [row["tag"] for row in read_csv(export("events")) if row["site"] == "north"]
        assert events[:2] == ["(unsure)", ""]
        red, empty = red_and_empty(read_csv(export("csv")), lambda x: x["path"])
        assert (red["tag"], empty["tag"]) == ("(unsure)", "")
        assert not any("unsure" in tag for tag in read_labels(tmp_path / "csv").tags)
        for format, records, key in (
            ("jsonl", lambda text: list(map(json.loads, text.splitlines())), "path"),
            ("coco", lambda text: json.loads(text)["images"], "file_name"),
            ("labelstudio", lambda text: [task["data"] for task in json.loads(text)], "image"),
        ):
            text = export(format).read_text()
            red, empty = red_and_empty(records(text), itemgetter(key))
            assert name in red["unsure"] and "unsure" not in empty
            assert ('"red"' in text) == (cause != "excluded")
        written = json.loads(export("megadetector").read_text())
        red, empty = red_and_empty(written["images"], itemgetter("file"))
        [[number, _]] = red["detections"][0]["classifications"]
        assert written["classification_categories"][number] == "(unsure)"
        assert empty["detections"] == []
        rows = read_csv(export("camtrap-dp") / "observations.csv")
        kinds = [x["observationType"] for x in rows if x["deploymentID"] == "north"]
        # The first event, its one red and two empty frames, and then an empty event.
        assert kinds[:5] == ["unknown", "unknown", "blank", "blank", "blank"]
        folders = [file.parent.name for file in export("folders").rglob("*100.jpg")]
        assert folders == ([] if cause == "excluded" else ["(unsure)"])


def test_files_are_on_one_clock_in_the_zone_that_is_known(traps, tmp_path):
    for number, (site, zone, clip) in enumerate(
        [
            ("utc", "-07:00", "2024-05-07T05:00:10Z"),
            ("local", "-07:00", "2024-05-06T22:00:10Z"),
            ("plain", None, "2024-05-06T22:00:10Z"),
        ]
    ):
        take(traps / f"{site}/DCIM/100MEDIA/a.jpg", 300 + number, 0, zone)
        frames = visit(200 + number, 0, seconds=1)
        write_clip(traps / f"{site}/DCIM/101MEDIA/b.mp4", frames, taken_at=clip)
    with Collection(traps, jobs=1) as survey:
        survey.scan()
        predictions, package = survey.pipeline.predictions(), tmp_path / "package"
        for zone, offset in ((None, ""), ("Europe/Madrid", "+02:00"), ("UTC-3", "-03:00")):
            options = {"timezone": zone}
            run_export(survey.workspace, lambda: predictions, "camtrap-dp", package, options)
            found = {
                x["deploymentID"]: (x["deploymentStart"], x["deploymentEnd"], x["timestampIssues"])
                for x in read_csv(package / "deployments.csv")
            }
            for site, its in (("utc", "-07:00"), ("local", "-07:00"), ("plain", offset)):
                span = f"2024-05-06T22:00:00{its}", f"2024-05-06T22:00:11{its}"
                assert found[site] == (*span, "" if its else "true")
        with pytest.raises(InputError, match="no time zone 'Mars'"):
            run_export(
                survey.workspace, lambda: predictions, "events", package / "e", {"timezone": "Mars"}
            )


def test_review_takes_regions(cli, traps, tmp_path, monkeypatch):
    monkeypatch.setattr("fewtag.review.web.server.serve", lambda *_: None)
    monkeypatch.setattr("fewtag.review.live.session.Session", lambda *_: nullcontext())
    images = [{"file": f"south/{n}.jpg", "detections": detections(n)} for n in range(4)]
    (tmp_path / "found.json").write_text(json.dumps({"images": images}))
    for cut, boxes in (("0.5", 3), ("0.01", 4)):
        cli("review", traps, "--regions", "found.json", "--region-confidence", cut)
        with Collection(traps) as collection:
            assert [box for _, box in collection.vectors()[0]] == [
                square_in(n)[1] for n in range(boxes)
            ]
