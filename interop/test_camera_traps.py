"""The camera-trap exports, checked by megadetector-utils and frictionless.

VALIDATORS names a Python that has both. Camtrap DP's schemas are fetched from the standard's
repository, unless CAMTRAP_DP names a folder that holds the three of its tables and its profile.
The profile wants "1.0" in a schema's address, and so in that folder's path.
"""

import json
import os
import shutil
import subprocess

import pytest

from benchmarks.common import DATA
from fewtag import Collection
from tests.made_clips import visit, write_clip
from tests.support import read_csv, write_csv
from tests.trap_photos import take

PYTHON = os.environ.get("VALIDATORS", "")
pytestmark = pytest.mark.skipif(not PYTHON, reason="VALIDATORS is not set: run make interop")

EXAMPLE = DATA.parent / "samples" / "camtrap"
PROJECT = {
    "title": "Foxes",
    "samplingDesign": "targeted",
    "captureMethod": ["activityDetection"],
    "individualAnimals": False,
}
CHECK_RESULTS = """
import sys
from megadetector.postprocessing.validate_batch_results import validate_batch_results
found = validate_batch_results(sys.argv[1])["validation_results"]
sys.exit("\\n".join(found["errors"] + found["warnings"]) or 0)
"""


@pytest.fixture(scope="module", autouse=True)
def scratch_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWTAG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traps")
    for number in range(12):
        take(folder / f"site {number % 2}/{number}.jpg", number, 20 * number)
    take(folder / "site 0/two dots..jpg", 12, 0)
    write_clip(folder / "site 0/clip.mp4", visit(0, 2), taken_at="2024-05-07T03:00:00")
    write_clip(folder / "clip.mkv", visit(1, 2), taken_at="2024-05-07T04:00:00")
    (folder / "broken.avi").write_text("no clip")
    with Collection(folder, encoder="picsom", jobs=1) as collection:
        tags = ["bird|Corvus corax", "Vulpes vulpes", "person", "(none)"]
        rows = [(f"{number}.jpg", tags[number % 4]) for number in range(8)]
        collection.import_labels(write_csv(folder / "labels.csv", rows))
        yield collection


def check(*arguments):
    result = subprocess.run([PYTHON, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def check_package(folder):
    text = (folder / "datapackage.json").read_text()
    if schemas := os.environ.get("CAMTRAP_DP"):
        text = text.replace(json.loads(text)["profile"].rpartition("/")[0], schemas)
    (folder / "checked.json").write_text(text)
    check("-m", "frictionless", "validate", "--trusted", folder / "checked.json")


def test_megadetectors_validator_accepts_the_results(survey, tmp_path):
    survey.export("megadetector", tmp_path / "results.json")
    check("-c", CHECK_RESULTS, tmp_path / "results.json")


def test_a_package_is_valid_once_a_person_has_filled_in_what_it_asks_for(survey, tmp_path):
    survey.export("camtrap-dp", tmp_path, timezone="Europe/Brussels")
    with pytest.raises(AssertionError, match="error"):
        check_package(tmp_path)
    rows = [x | {"latitude": 51, "longitude": 4} for x in read_csv(tmp_path / "deployments.csv")]
    write_csv(tmp_path / "deployments.csv", [row.values() for row in rows], rows[0])
    described = json.loads((tmp_path / "datapackage.json").read_text())
    described["project"] |= PROJECT
    described["contributors"].append({"title": "A. Fox"})
    (tmp_path / "datapackage.json").write_text(json.dumps(described))
    survey.export("camtrap-dp", tmp_path, timezone="Europe/Brussels")
    check_package(tmp_path)


@pytest.mark.skipif(not EXAMPLE.is_dir(), reason="the standard's example lies beside FEWTAG_DATA")
def test_the_standards_example_is_valid_when_it_is_completed(tmp_path):
    source, output = tmp_path / "source", tmp_path / "completed"
    shutil.copytree(EXAMPLE, source, copy_function=shutil.copyfile)
    theirs = read_csv(source / "observations.csv")
    theirs = [row for row in theirs if not row["eventStart"].startswith("2021-04-11")]
    write_csv(source / "observations.csv", [row.values() for row in theirs], theirs[0])
    first, second, _ = sorted(path.name for path in (source / "media").iterdir())
    with Collection(source / "media", tmp_path / "state", encoder="picsom", jobs=1) as collection:
        collection.import_labels({first: ["Ardea cinerea"], second: ["Anas crecca"]})
        collection.export("camtrap-dp", output)
    added = read_csv(output / "observations.csv")[len(theirs) :]
    assert {row["observationLevel"] for row in added} == {"media", "event"}
    check_package(output)
