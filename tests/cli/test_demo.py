import csv
import json
import os
import subprocess
import sys

import pytest

from tests.support import write_labels


@pytest.fixture
def shared_cache():
    """Named before `cli`, it notes the cache in which the tests compile each encoder once."""
    return os.environ["FEWTAG_CACHE"]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "fewtag", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}


def test_the_demo_tags_real_photographs_and_a_second_run_encodes_nothing(
    shared_cache, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("FEWTAG_CACHE", shared_cache)

    def demo():
        return json.loads(cli("demo", "--json").out)

    def tags(name):
        with (tmp_path / "fewtag-demo" / name).open() as file:
            return {row["path"]: set(row["tags"].split(";")) for row in csv.DictReader(file)}

    first = demo()
    assert (first["images"], first["labelled"], first["skipped"]) == (96, 24, [])
    truth, given = tags("truth.csv"), tags("tags.csv")
    assert sum(given[path] == truth[path] for path in truth) >= 85
    rest = truth.keys() - tags("labels.csv").keys()
    hits = sum(len(given[path] & truth[path]) for path in rest)
    total = sum(len(given[path]) + len(truth[path]) for path in rest)
    assert abs(first["estimate"]["micro_f1"] - 2 * hits / total) < 1e-9
    report = (tmp_path / "fewtag-demo" / "report.html").read_text("utf-8")
    assert first["estimate"]["basis"] in report
    second = demo()
    assert (second["encoded"], second["cached"]) == (0, 96)


def test_a_run_with_a_kept_summary_does_not_wait_for_scikit_learn(cli, photos, tmp_path):
    cli(
        "tag", photos, "--labels", write_labels(tmp_path / "l.csv", range(9)), "--encoder", "picsom"
    )
    assert not imported_by("tag", photos) & {"sklearn", "pandas", "torch", "faiss"}


def test_help_imports_no_numerical_library():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "sklearn", "onnxruntime", "PIL", "torch"}
