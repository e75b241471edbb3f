"""The camera-trap exports, checked by megadetector-utils and frictionless.

VALIDATORS names a Python that has both. Camtrap DP's schemas are fetched from the standard's
repository, unless CAMTRAP_DP names a folder that holds them.
"""

import json
import os
import subprocess

import pytest

from fewtag import Collection
from tests.made_clips import visit, write_clip
from tests.support import read_csv, write_csv
from tests.trap_photos import take

PYTHON = os.environ.get("VALIDATORS", "")
pytestmark = pytest.mark.skipif(not PYTHON, reason="VALIDATORS is not set: run make interop")

CHECK_RESULTS = """
import sys
from megadetector.postprocessing.validate_batch_results import validate_batch_results
found = validate_batch_results(sys.argv[1])["validation_results"]
sys.exit("\\n".join(found["errors"] + found["warnings"]) or 0)
"""


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traps")
    for number in range(12):
        take(folder / f"site {number % 2}/{number}.jpg", number, 20 * number)
    write_clip(folder / "site 0/clip.mp4", visit(0, 2), taken_at="2024-05-07T03:00:00")
    (folder / "broken.avi").write_text("no clip")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWTAG_CACHE", str(tmp_path_factory.mktemp("cache")))
        with Collection(folder, encoder="picsom", jobs=1) as collection:
            tags = ["bird|Corvus corax", "Vulpes vulpes", "person", "(none)"]
            rows = [(f"{number}.jpg", tags[number % 4]) for number in range(8)]
            collection.import_labels(write_csv(folder / "labels.csv", rows))
            yield collection


def check(*arguments):
    result = subprocess.run([PYTHON, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_megadetectors_validator_accepts_the_results(survey, tmp_path):
    survey.export("megadetector", tmp_path / "results.json")
    check("-c", CHECK_RESULTS, tmp_path / "results.json")


def test_the_tables_pass_camtrap_dps_schemas_once_the_cameras_have_places(survey, tmp_path):
    survey.export("camtrap-dp", tmp_path)
    rows = [x | {"latitude": 51, "longitude": 4} for x in read_csv(tmp_path / "deployments.csv")]
    write_csv(tmp_path / "deployments.csv", [row.values() for row in rows], rows[0])
    resources = json.loads((tmp_path / "datapackage.json").read_text())["resources"]
    if schemas := os.environ.get("CAMTRAP_DP"):
        for resource in resources:
            resource["schema"] = f"{schemas}/{resource['name']}-table-schema.json"
    (tmp_path / "tables.json").write_text(json.dumps({"resources": resources}))
    check("-m", "frictionless", "validate", "--trusted", tmp_path / "tables.json")
