"""Real processes, killed or hindered: the next run must end as an undisturbed one does."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest
from lxml import etree

from fewtag import Collection
from tests.cli import children
from tests.support import (
    make_photos,
    name_of,
    picture,
    read_csv,
    read_given,
    write_labels,
)

pytestmark = pytest.mark.usefixtures("untuned")
IMAGES = 96
TAG = ("tag", "photos", "--labels", "labels.csv", "--encoder", "picsom", "--scores", "scores.csv")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# Runs a command, which stops once its first vectors are stored, says so, and waits for a line.
HELD = """
import sys
from fewtag.cli import main
from fewtag.index import encoding
from fewtag.learn.model import fitting
fitting.make_splits = lambda *_: []
store = encoding._store
def held(*arguments):
    store(*arguments)
    encoding._store = store
    print("held", flush=True)
    sys.stdin.readline()
encoding._store = held
main()
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    place = tmp_path_factory.mktemp("undisturbed")
    make_photos(place / "photos", IMAGES)
    write_labels(place / "labels.csv", range(30))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWTAG_CACHE", str(place / "cache"))
        patch.chdir(place)
        assert children.status_of(children.start(TAG)) == 0
    return place


@pytest.fixture
def place(undisturbed, tmp_path, monkeypatch, own_cache):
    """The same inputs, with no state, cache or output."""
    shutil.copytree(undisturbed / "photos", tmp_path / "photos", ignore=lambda *_: [".fewtag"])
    shutil.copy(undisturbed / "labels.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def finish(place, undisturbed, cli):
    """The run after the fault, which is quicker in this process."""

    def finish(*flags):
        result = cli(*TAG, "--json", *flags)
        for output in ("tags.csv", "scores.csv"):
            assert (place / output).read_bytes() == (undisturbed / output).read_bytes()
        return json.loads(result.out)

    return finish


def kill_at(owner, name, call, *arguments):
    child = children.start(arguments, partial(children.kill_at, owner, name, call))
    assert children.status_of(child) in (-9, 9)


def start_encoding(*flags):
    """A run that has stored its first vectors. It does the rest on `communicate`."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    arguments = [sys.executable, "-c", HELD, *TAG, "--jobs", "1", *flags]
    process = psutil.Popen(arguments, text=True, **pipes)
    assert process.stdout.readline() == "held\n", process.stderr.read()
    return process


def complaints(stderr):
    """Its lines, but for those that say how the labels were read."""
    return [line for line in stderr.splitlines() if not line.startswith(("Read ", "  Labelled "))]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_kills_while_scanning_importing_encoding_and_writing_lose_nothing(place, finish):
    lot = random.Random(0)
    kill_at("fewtag.store.catalogue", "_record_file", lot.randrange(2, IMAGES), *TAG)
    kill_at("fewtag.store.log", "box_text", lot.randrange(2, 30), *TAG)
    with Collection("photos") as collection:
        assert list(collection.labels()) == []
    stored = lot.randrange(50, 90)
    kill_at("fewtag.store.catalogue:Catalogue", "identify", stored, *TAG)
    with Collection("photos") as collection:
        status = collection.status()
    assert status.labelled == 30 and status.encoded >= stored - 16 * os.cpu_count()
    kill_at("fewtag.pipeline.predicting", "TaggedItem", lot.randrange(2, IMAGES), *TAG)
    assert not (place / "tags.csv").exists()
    assert finish()["encoded"] == 0


def test_a_kill_from_outside_leaves_no_worker_behind(place, finish):
    process = start_encoding()
    workers = process.children(recursive=True)
    process.kill()
    process.communicate(timeout=60)
    psutil.wait_procs(workers, timeout=30, callback=None)
    assert workers and all(map(has_ended, workers))
    assert finish()["cached"] > 0


@posix_only
def test_ctrl_c_ends_in_one_line_and_the_next_run_goes_on(place, finish):
    process = start_encoding()
    process.send_signal(signal.SIGINT)
    _, said = process.communicate(timeout=60)
    assert (process.returncode, len(complaints(said))) == (1, 1) and "interrupted" in said
    assert finish()["cached"] > 0


def test_a_kill_during_an_export_leaves_whole_sidecars(place, finish, cli):
    finish()
    export = ("export", "photos", "--format", "xmp")
    kill_at("os", "fsync", random.Random(1).randrange(20, 80), *export)
    written = list((place / "photos").glob("*.xmp"))
    assert 0 < len(written) < IMAGES
    for sidecar in written:
        etree.parse(sidecar)
    cli(*export)
    given = read_given(place / "tags.csv")
    assert len(list((place / "photos").glob("*.xmp"))) == sum(map(bool, given.values()))
    assert "Would change 0 sidecars" in cli(*export, "--dry-run").err


@posix_only
@pytest.mark.parametrize("room", [20_000, 200_000])
def test_a_full_disk_is_one_line_and_spares_earlier_outputs(place, finish, room):
    (place / "tags.csv").write_text("earlier")
    status = children.status_of(children.start(TAG, partial(children.limit_files_to, room)))
    said = (place / "said.txt").read_text()
    assert (status, len(complaints(said))) == (1, 1), said
    assert (place / "tags.csv").read_text() == "earlier"
    finish()


def test_two_commands_at_once(place, undisturbed, finish):
    runs = [children.start([*TAG, "-o", f"{name}.csv"]) for name in "ab"]
    assert list(map(children.status_of, runs)) == [0, 0]
    expected = (undisturbed / "tags.csv").read_bytes()
    assert (place / "a.csv").read_bytes() == (place / "b.csv").read_bytes() == expected
    assert finish()["labelled"] == 30


def test_a_damaged_cache_and_model_cost_only_time(place, own_cache, finish):
    finish()
    for file in [*own_cache.rglob("*.sqlite"), *place.glob("photos/.fewtag/*.safetensors")]:
        data = file.read_bytes()
        file.write_bytes(data[: len(data) // 2] + random.Random(2).randbytes(len(data) // 2))
    assert finish()["encoded"] > 0


@posix_only
def test_files_that_change_during_a_run_are_put_right_by_the_next(place, undisturbed, finish):
    process = start_encoding()
    for number in range(60, 70):
        picture(number + 1000).save(place / "edited.png")
        (place / "edited.png").replace(place / "photos" / name_of(number))
    (place / "photos" / name_of(80)).unlink()
    _, said = process.communicate(timeout=300)
    assert process.returncode == 0, said
    assert len(read_csv(place / "tags.csv")) >= IMAGES - 1
    for number in [*range(60, 70), 80]:
        shutil.copy(undisturbed / "photos" / name_of(number), place / "photos")
    finish()


@posix_only
def test_a_drive_that_goes_away_fails_the_run_and_spares_earlier_outputs(place, finish):
    (place / "tags.csv").write_text("earlier")
    process = start_encoding("--state", "state")
    (place / "photos").rename(place / "unplugged")
    _, said = process.communicate(timeout=60)
    assert process.returncode == 1 and "went away" in said
    assert (place / "tags.csv").read_text() == "earlier"
    (place / "unplugged").rename(place / "photos")
    assert finish("--state", "state")["skipped"] == []
