"""Against a real `dask scheduler` and two `dask worker` processes, on loopback.

The tests share one cluster and run in order: the last ones take it apart.
"""

import json
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from fewtag import Collection
from fewtag.core.errors import FewtagError, InputError
from fewtag.core.progress import Progress
from fewtag.index import cluster
from fewtag.index.pool import run_tasks
from fewtag.project import workspace
from tests.collection import fake_encoders as fake
from tests.encode.tiny_models import write_tiny_siglip
from tests.images.made import scene, tiff
from tests.made_clips import visit, write_clip
from tests.small_things import PatchColours, make_small_things
from tests.support import make_photos, name_of, write_labels

distributed = pytest.importorskip("distributed")


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        deadline = time.monotonic() + 120
        while not hasattr(self, "address"):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.1)
            with suppress(FileNotFoundError, ValueError):
                self.address = json.loads((folder / "scheduler.json").read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False, timeout=120)

    def start(self, *arguments):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        modules = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
        own = {"PYTHONPATH": modules, "FEWTAG_CACHE": str(self.folder)}
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, "-m", "dask", *arguments, *loopback]
            options = {"cwd": self.folder, "env": os.environ | own, "stdout": log, "stderr": log}
            self.processes.append(psutil.Popen(command, **options))

    def start_workers(self):
        """Under a nanny, a worker is a daemon process; without one, it stays dead when killed."""
        for nanny in ("--nanny", "--no-nanny"):
            self.start("worker", self.address, "--nthreads", "1", nanny, "--local-directory", ".")
        self.client.wait_for_workers(2, timeout=120)


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("dask"))
    yield started
    started.client.close()
    for process in started.processes:
        kill(process)


@pytest.fixture
def dask(scheduler):
    if len(scheduler.processes) == 1:
        scheduler.start_workers()
    return scheduler


def batches_from(address, folder, encoder=None):
    job = fake.job_for(folder, encoder or fake.MeanColour())
    return run_tasks(job, fake.tasks_in(folder), scheduler=address)


def test_an_unreachable_scheduler_is_explained(photos, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(FewtagError, match=r"no Dask scheduler answers at tcp://127\.0\.0\.1"):
            next(batches_from(f"tcp://127.0.0.1:{deaf.getsockname()[1]}", photos))
    with pytest.raises(InputError, match="as a scheduler's address"):
        next(batches_from("nonsense://127.0.0.1", photos))


def test_a_scheduler_without_workers_is_explained(scheduler, photos, monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0.3)
    with pytest.raises(FewtagError, match="has no workers"):
        next(batches_from(scheduler.address, photos))


def test_an_interrupted_client_resumes_and_ends_like_a_local_run(dask, tmp_path, monkeypatch):
    class Interrupting(Progress):
        def advance(self, steps):
            raise KeyboardInterrupt

    photos = make_photos(tmp_path / "photos", 48)
    labels = write_labels(tmp_path / "labels.csv", range(18))
    model = write_tiny_siglip(tmp_path / "model")

    def tag(place, progress=None, **where):
        monkeypatch.setenv("FEWTAG_CACHE", str(tmp_path / place / "cache"))
        options = {"model_folder": model, "device": "cpu", "jobs": 1, "progress": progress}
        with Collection(photos, tmp_path / place / "state", **options) as collection:
            collection.scan()
            collection.import_labels(labels)
            outcome = collection.encode(**where)
            collection.fit(names=False)
            return outcome, np.concatenate([chunk for _, chunk in collection.scores()])

    with pytest.raises(KeyboardInterrupt):
        tag("remote", Interrupting(), scheduler=dask.address)
    outcome, remote = tag("remote", scheduler=dask.address)
    assert 0 < outcome.encoded < 48 == outcome.encoded + outcome.cached
    assert remote == pytest.approx(tag("local")[1], abs=0.01)
    assert not (dask.folder / "vectors").exists()


@pytest.mark.parametrize("detail", ["patches", "tiles"])
def test_patches_of_photos_and_clips_are_those_of_a_local_run(dask, tmp_path, monkeypatch, detail):
    monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: PatchColours())
    card = make_small_things(tmp_path / "card", 3)
    write_clip(card / "a.mp4", visit(100, 1.4, seconds=3))
    (card / "broken.avi").write_text("no clip")
    for number in range(2):
        stack = np.array([scene(n) for n in range(2)], "f4") * (number + 1) - 900
        (card / f"{number}.tif").write_bytes(tiff(stack))

    def encoded(place, **where):
        monkeypatch.setenv("FEWTAG_CACHE", str(tmp_path / place / "cache"))
        with Collection(card, tmp_path / place / "state", detail=detail, jobs=1) as collection:
            outcome, table = collection.encode(**where), collection.pipeline.table
            assert (outcome.encoded, [x.path for x in outcome.skipped]) == (6, ["broken.avi"])
            assert [len(table.frame_times(row)) for row in table.line_rows] == [2, 0, 0, 0, 2, 2]
            return table.vectors.tobytes(), table.features.read("patches").views.tobytes()

    assert encoded("remote", scheduler=dask.address) == encoded("local")


def test_a_crashing_file_is_skipped_and_no_dask_worker_dies(dask, photos):
    before = dask.client.run(os.getpid)
    batches = batches_from(dask.address, photos, fake.CrashingDecoder(name_of(10)))
    results = [result for batch in batches for result in batch]
    assert [result.path for result in results if not result.encoded] == [name_of(10)]
    assert len(results) == 36
    assert dask.client.run(os.getpid) == before
    models = [child for pid in before.values() for child in psutil.Process(pid).children()]
    assert psutil.wait_procs(models, timeout=30)[1] == [], "a run should free its models"


def test_a_worker_with_another_version_is_named(dask, photos, tmp_path):
    (tmp_path / "fewtag-99.dist-info").mkdir()
    (tmp_path / "fewtag-99.dist-info" / "METADATA").write_text("Name: fewtag\nVersion: 99\n")
    one, place = [min(dask.client.nthreads())], str(tmp_path)
    dask.client.run(lambda: sys.path.insert(0, place), workers=one)
    try:
        with pytest.raises(FewtagError, match=f"worker {one[0]} has fewtag 99"):
            next(batches_from(dask.address, photos))
    finally:
        dask.client.run(lambda: sys.path.remove(place), workers=one)


@pytest.mark.skipif(
    not Path("/proc/self/cwd").exists(), reason="needs a path that differs by process"
)
def test_a_worker_that_sees_an_empty_mount_point_is_refused(dask, photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    (dask.folder / "photos").mkdir()
    with pytest.raises(FewtagError, match=r"cannot see .*000\.png.*same path on every worker"):
        next(batches_from(dask.address, Path("/proc/self/cwd/photos")))


def test_a_worker_killed_midway_loses_nothing(dask, tmp_path):
    photos = make_photos(tmp_path / "photos", 96)
    batches = batches_from(dask.address, photos, fake.MeanColour(0.1))
    results = next(batches)
    kill(dask.processes[2])
    results += [result for batch in batches for result in batch]
    assert sorted(r.path for r in results if r.encoded) == [name_of(n) for n in range(96)]
    processes = {(*vector[3:],) for vector in fake.vectors_of(results)}
    assert len(processes) <= 2, "a worker should load the model once"


def test_losing_every_worker_or_the_scheduler_ends_the_run(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.5)
    photos = make_photos(tmp_path / "photos", 96)
    both = [batches_from(dask.address, photos, fake.MeanColour(0.1)) for _ in range(2)]
    assert all(next(batches) for batches in both)
    kill(dask.processes[1])
    with pytest.raises(FewtagError, match="all workers have left"):
        list(both[0])
    dask.client.close()
    kill(dask.processes[0])
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 300)
    with pytest.raises(FewtagError, match="lost the Dask cluster"):
        list(both[1])
