"""A later Camtrap DP export keeps what a person did to the package."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from fewtag import Collection, Progress
from fewtag.export.registry import FORMATS
from fewtag.export.runner import run_export
from fewtag.project import workspace
from fewtag.review.live.activity import Activity
from fewtag.review.web.downloads import OFFERS, download
from tests.small_things import PatchColours, square_in
from tests.support import read_csv, write_csv
from tests.trap_photos import built_once, take


@pytest.fixture
def survey(tmp_path, monkeypatch, reads, own_cache):
    """Files 0 to 23 are labelled. 100 (red), 101 (green) and 103 (empty) are guessed."""
    monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: PatchColours())
    monkeypatch.chdir(tmp_path)
    built_once(exported_survey, tmp_path)
    with Collection("traps", jobs=1) as collection:
        yield collection


def exported_survey(tmp_path):
    for number in (*range(24), 100, 101, 103):
        take(tmp_path / f"traps/north/{number}.jpg", number, 600 * number)
    with Collection("traps", jobs=1) as collection:
        answer(collection, {n: square_in(n)[0] for n in range(24)})
        collection.export("camtrap-dp", "package")


def answer(survey, tags):
    colours = ("red", "green", "blue")
    rows = [(f"{n}.jpg", x, int(x == tag)) for n, tag in tags.items() for x in colours]
    survey.import_labels(write_csv(Path(f"{len(tags)}.csv"), rows, ["path", "tag", "answer"]))


def export(survey, **options):
    survey.scan()
    run_export(
        survey.workspace, survey.pipeline.predictions, "camtrap-dp", Path("package"), options
    )


def table(name):
    return read_csv(Path(f"package/{name}.csv"))


def save(name, rows, folder="package"):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    write_csv(
        Path(f"{folder}/{name}.csv"), [[x.get(c, "") for c in columns] for x in rows], columns
    )


def medium(number):
    return next(x["mediaID"] for x in table("media") if x["fileName"] == f"{number}.jpg")


def edit(number, **cells):
    own = medium(number)
    save("observations", [x | cells if x["mediaID"] == own else x for x in table("observations")])


def seen(number, *columns):
    own = medium(number)
    return [tuple(map(x.get, columns)) for x in table("observations") if x["mediaID"] == own]


def backups():
    return sorted(path.name for path in Path("package").glob("*backup*"))


def test_cells_rows_and_columns_outlive_renames_and_a_time_zone(survey):
    edit(100, count="3", weather="NA")
    edit(101, scientificName="Meles meles")
    gone, empty, rows = medium(1), medium(103), table("observations")
    added = next(x for x in rows if x["mediaID"] == empty)
    added = added | {"observationID": "mine", "observationType": "animal", "scientificName": "owl"}
    save("observations", [added, *(x for x in reversed(rows) if x["mediaID"] != gone)])
    save("media", [x | {"filePublic": "TRUE"} for x in table("media") if x["fileName"] != "2.jpg"])
    save("deployments", [table("deployments")[0] | {"latitude": "51", "longitude": "4"}])
    described = json.loads(Path("package/datapackage.json").read_text())
    described["taxonomic"].append({"scientificName": "Lynx lynx"})
    Path("package/datapackage.json").write_text(json.dumps(described | {"title": "Foxes"}))
    Path("traps/north").rename("traps/ridge")
    Path("traps/ridge/100.jpg").rename("traps/ridge/200.jpg")
    take(Path("traps/north/100.jpg"), 104, 0)
    for _ in range(2):
        export(survey, timezone="+02:00")
        assert seen(200, "scientificName", "count", "weather") == [("red", "3", "NA")]
        assert seen(101, "scientificName", "classificationMethod") == [("Meles meles", "machine")]
        assert seen(103, "observationID") == [("mine",)] and seen(1) == []
        assert seen(100, "count", "deploymentID") == [("", "north-2")]
        assert seen(200, "eventStart") == [("2024-05-07T14:40:00+02:00",)]
        assert "2.jpg" not in {x["fileName"] for x in table("media")}
        assert {x["mediaID"] for x in table("observations")} <= {
            "",
            *(x["mediaID"] for x in table("media")),
        }
        sites = [(x["locationName"], x["latitude"]) for x in table("deployments")]
        assert sites == [("ridge", "51"), ("north", "")]
        described = json.loads(Path("package/datapackage.json").read_text())
        assert described["title"] == "Foxes"
        assert {"scientificName": "Lynx lynx"} in described["taxonomic"]
    assert backups() == []


def test_edits_follow_a_corrected_label_and_outrank_a_new_guess(survey):
    edit(100, count="3")
    edit(101, observationComments="dim")
    edit(0, count="2")
    edit(1, count="5")
    edit(2, count="7")
    survey.set_threshold("red", 1.0)
    survey.set_threshold("green", 1.0)
    answer(survey, {0: "blue", 1: None})
    Path("traps/north/2.jpg").unlink()
    for _ in range(2):
        export(survey)
        assert seen(100, "scientificName", "count") == [("red", "3")]
        assert seen(101, "observationType", "observationComments") == [("unknown", "dim")]
        assert seen(0, "scientificName", "count") == [("blue", "2")]
        assert seen(1, "observationType", "count") == [("blank", "")]
        assert seen(2, "count") == [("7",)]
    assert backups() == ["observations.backup-1.csv"]
    assert "5" in {x["count"] for x in table("observations.backup-1")}


def test_counts_of_events_and_a_persons_deployments_outlive_another_gap(survey):
    rows = table("observations")
    save("observations", [x | {"count": "2"} if x["scientificName"] == "red" else x for x in rows])
    late = [x | {"deploymentID": "late"} if len(x["fileName"]) < 7 else x for x in table("media")]
    save("media", late)
    for _ in range(2):
        export(survey, gap=700)
        events = [x for x in table("observations") if x["observationLevel"] == "event"]
        assert len({x["eventID"] for x in events}) == 3
        assert sum(x["count"] == "2" for x in events) == 7
        assert table("media") == late
        assert [x["deploymentID"] for x in table("deployments")] == ["north", "late"]


def test_times_that_a_spreadsheet_has_respelled_are_no_edits(survey):
    save("media", [x | {"timestamp": x["timestamp"].replace("T", " ")} for x in table("media")])
    edit(100, eventStart="5/7/2024 14:40", count="3")
    export(survey, timezone="+02:00")
    assert seen(100, "eventStart", "count") == [("2024-05-07T14:40:00+02:00", "3")]
    assert backups() == ["observations.backup-1.csv"]


def test_a_package_without_a_record_keeps_its_cells_and_is_backed_up(survey):
    edit(100, count="3", classificationMethod="human")
    edit(101, scientificName="Meles meles")
    save("deployments", [table("deployments")[0] | {"deploymentEnd": "2024-06-01T00:00:00Z"}])
    Path("package/.fewtag-record.json").unlink()
    Path("traps/north").rename("traps/ridge")
    export(survey, timezone="+02:00")
    assert seen(100, "count", "eventStart") == [("3", "2024-05-07T14:40:00+02:00")]
    assert seen(100, "classificationMethod") + seen(101, "scientificName") == [
        ("human",),
        ("Meles meles",),
    ]
    [deployment] = table("deployments")
    assert deployment["deploymentStart"] == "2024-05-06T22:00:00+02:00"
    assert deployment["deploymentEnd"] == "2024-06-01T00:00:00Z"
    assert len(backups()) == 3


def test_a_completed_copy_keeps_its_edits_and_follows_its_source(survey):
    edit(101, scientificName="Meles meles")
    shutil.move("package", "theirs")
    survey.import_labels("theirs")
    export(survey)
    edit(0, count="2")
    edit(100, count="3")
    described = json.loads(Path("package/datapackage.json").read_text())
    Path("package/datapackage.json").write_text(json.dumps(described | {"title": "Ours"}))
    described["project"]["title"] = "Foxes"
    Path("theirs/datapackage.json").write_text(json.dumps(described | {"title": "Theirs"}))
    save("deployments", [table("deployments")[0] | {"habitat": "wood"}], "theirs")
    save("deployments", [table("deployments")[0] | {"setupBy": "Ana"}])
    answer(survey, {1: "red"})
    export(survey)
    assert (seen(0, "count"), seen(100, "count")) == ([("2",)], [("3",)])
    assert seen(101, "scientificName") == [("Meles meles",)]
    assert seen(1, "scientificName") == [("red",)]
    assert [(x["habitat"], x["setupBy"]) for x in table("deployments")] == [("wood", "Ana")]
    described = json.loads(Path("package/datapackage.json").read_text())
    assert (described["title"], described["project"]["title"]) == ("Ours", "Foxes")
    assert backups() == []


def test_the_page_offers_every_format_and_a_package_as_a_zip(survey):
    session = SimpleNamespace(
        workspace=survey.workspace,
        validated_predictions=survey.pipeline.predictions,
        activity=Activity(Progress()),
    )
    assert {offer.format for offer in OFFERS} >= FORMATS.keys() - {"xmp"}
    reply = download(session, "camtrap-dp", {})
    with ZipFile(reply.path) as zipped:
        assert zipped.read("media.csv") == Path("package/media.csv").read_bytes()
    reply.background.func()


def test_a_deployment_whose_files_joined_another_goes_to_the_backup(survey):
    Path("traps/card").mkdir()
    Path("traps/north/100.jpg").rename("traps/card/100.jpg")
    export(survey)
    save("deployments", [x | {"latitude": "48.1"} for x in table("deployments")])
    Path("traps/card/100.jpg").rename("traps/north/100.jpg")
    export(survey)
    assert [(x["deploymentID"], x["latitude"]) for x in table("deployments")] == [("north", "48.1")]
    assert len(table("deployments.backup-1")) == 2
