"""Whatever fewtag exports can be passed to --labels, and then turns no guess into an answer."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from fewtag import Collection, InputError
from fewtag.project import workspace
from tests.small_things import PatchColours, square_in
from tests.support import read_csv, write_csv
from tests.trap_photos import take

LABELS = {f"north/{n}.jpg": square_in(n)[0] or "(none)" for n in range(12)}
GUESSED = "north/100.jpg"
EXPORTS = {
    "csv": "export.csv",
    "jsonl": "export.jsonl",
    "coco": "coco.json",
    "labelstudio": "tasks.json",
    "camtrap-dp": "package",
    "events": "events.csv",
    "megadetector": "detections.json",
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return tmp_path_factory.mktemp("exported")


@pytest.fixture
def survey(exported, tmp_path, monkeypatch, reads, own_cache):
    """A collection with each export beside it. The first test makes it, and all get a copy."""
    monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: PatchColours())
    monkeypatch.chdir(exported)
    if not Path("traps").exists():
        for number in (*range(12), 100, 101, 103):
            take(exported / f"traps/north/{number}.jpg", number, 600 * number)
        with Collection("traps", jobs=1) as collection:
            collection.import_labels(write_csv(Path("labels.csv"), LABELS.items()))
            for format, name in EXPORTS.items():
                collection.export(format, name)
    monkeypatch.chdir(shutil.copytree(exported, tmp_path / "copy"))
    with Collection("traps", jobs=1) as collection:
        yield collection


def yeses(collection):
    return {(answer.path, answer.tag) for answer in collection.labels() if answer.value}


def rewritten(name, change):
    document = json.loads(Path(name).read_text())
    change(document)
    Path(f"new-{name}").write_text(json.dumps(document))
    return f"new-{name}"


def convert_predictions(tasks):
    for task in (task for task in tasks if "predictions" in task):
        results = task["predictions"][0]["result"]
        task["annotations"] = [{"result": results, "parent_prediction": 1, "lead_time": None}]


def test_exports_give_only_peoples_answers_however_they_were_saved(survey):
    expected, table = yeses(survey), pd.read_csv("export.csv").sort_values("tag")
    table.to_excel("sorted.xlsx", index=False)
    table.to_csv("semicolons.csv", sep=";", decimal=",")
    observations = Path(shutil.copytree("package", "cut"), "observations.csv")
    rows = pd.read_csv(observations).replace({"classificationMethod": {"machine": ""}})
    rows.to_csv(observations, index=False)
    sources = [*list(EXPORTS.values())[:5], table, "sorted.xlsx", "semicolons.csv", "cut"]
    sources += [rewritten("coco.json", lambda document: document.pop("info"))]
    sources += [rewritten("tasks.json", convert_predictions)]
    survey.forget("labels.csv")
    for source in sources:
        survey.import_labels(source)
        assert yeses(survey) == expected, source
        assert {answer.path for answer in survey.labels()} <= LABELS.keys(), source
        survey.forget(survey.workspace.log.sources()[0].name)
    records = pd.read_json("export.jsonl", lines=True)
    records.to_csv("records.csv")
    for source in "events.csv", "detections.json", records, "records.csv":
        with pytest.raises(InputError, match=r"labels none|no labels|JSON file itself"):
            survey.import_labels(source)


def test_an_export_neither_undoes_a_correction_nor_outlives_one(survey):
    first, second = {"north/0.jpg": "owl", "north/3.jpg": "owl"}, {"north/1.jpg": "owl"}
    survey.import_labels(write_csv(Path("labels.csv"), (LABELS | first).items()))
    for name in EXPORTS.values():
        with suppress(InputError):
            survey.import_labels(name)
    corrected = LABELS | first | second
    survey.import_labels(write_csv(Path("labels.csv"), corrected.items()))
    assert yeses(survey) == {pair for pair in corrected.items() if pair[1] != "(none)"}


def test_a_guess_that_a_person_takes_over_in_an_export_is_an_answer(survey):
    before, rows = yeses(survey), read_csv(Path("export.csv"))
    rows = [row | {"given_by": "person"} if row["path"] == GUESSED else row for row in rows]
    survey.import_labels(write_csv(Path("seen.csv"), map(dict.values, rows), rows[0]))
    assert yeses(survey) == before | {(GUESSED, "red")}


@pytest.mark.parametrize("name", ["export.csv", "export.jsonl", "package"])
def test_an_export_without_news_leaves_the_answers_exactly_as_they_were(survey, name):
    survey.answer("north/0.jpg", {"asked of one image": True})
    before = list(survey.labels())
    survey.import_labels(name)
    assert list(survey.labels()) == before
