from contextlib import closing

import numpy as np
import psutil
import pytest

from fewtag.core.errors import FewtagError
from fewtag.core.records import Box
from fewtag.encode.extractor import Extractor
from fewtag.index import local_workers, pool, reading
from fewtag.index.pool import BATCH_SIZE, run_tasks
from fewtag.index.reading import FileTask, Job, process_files
from fewtag.store.vectors import FeatureCache
from tests.collection import fake_encoders as fake
from tests.collection.fake_encoders import vectors_of
from tests.support import name_of, picture


def run(folder, encoder, jobs=1):
    batches = run_tasks(fake.job_for(folder, encoder), fake.tasks_in(folder), jobs=jobs)
    return sorted((result for batch in batches for result in batch), key=lambda r: r.path)


def mean_colours(numbers):
    return pytest.approx(np.array([np.mean(picture(n), axis=(0, 1)) for n in numbers]), abs=0.2)


def test_each_file_gets_its_own_vector_from_one_of_the_workers(photos, capfd):
    (photos / "notes.png").write_text("not a picture")
    *results, broken = run(photos, fake.MeanColour(), jobs=2)
    assert vectors_of(results)[:, :3] == mean_colours(range(36))
    assert len(np.unique(vectors_of(results)[:, 3:], axis=0)) == 2
    assert (broken.path, broken.identity, bool(broken.problem)) == ("notes.png", None, True)
    assert capfd.readouterr().out == ""


def test_a_file_that_crashes_the_decoder_is_the_only_one_skipped(photos):
    results = run(photos, fake.CrashingDecoder(name_of(10)))
    assert [(r.path, r.problem) for r in results if r.problem] == [
        (name_of(10), "it crashes the decoder")
    ]
    assert vectors_of(results)[:, :3] == mean_colours(n for n in range(36) if n != 10)


def test_a_worker_that_dies_once_costs_no_file(photos, tmp_path):
    results = run(photos, fake.CrashingDecoder(name_of(10), marker=tmp_path / "died"))
    assert (tmp_path / "died").exists()
    assert vectors_of(results)[:, :3] == mean_colours(range(36))


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (fake.CrashingModel(), r"ends on any image \(exit status 132\)"),
        (fake.Refusing(), "no weights"),
    ],
)
def test_a_failing_encoder_is_not_blamed_on_the_files(photos, encoder, message):
    with pytest.raises(FewtagError, match=message):
        run(photos, encoder)


def test_tasks_are_drawn_as_needed_and_closing_ends_the_workers(photos):
    before = set(psutil.Process().children())
    endless = (FileTask(name_of(n % 36), (None,)) for n in range(10**6))
    with closing(
        run_tasks(fake.job_for(photos, fake.MeanColour(0.05)), endless, jobs=1)
    ) as batches:
        next(batches)
        assert len(set(psutil.Process().children()) - before) == 1
    assert set(psutil.Process().children()) == before
    assert int(next(endless).path[:3]) <= 4 * BATCH_SIZE


def test_a_clip_ends_its_batch_so_that_progress_is_told_after_each():
    paths = ["a.mp4", "b.MOV", "c.jpg", "d.mp4", *map(name_of, range(BATCH_SIZE + 1))]
    batches = list(pool._batched(FileTask(path, (None,)) for path in paths))
    assert list(map(len, batches)) == [1, 1, 2, BATCH_SIZE, 1]
    assert [task.path for batch in batches for task in batch] == paths


def test_with_a_gpu_the_workers_prepare_and_this_process_encodes(photos):
    results = run(photos, fake.OnGpu())
    vectors = vectors_of(results)
    assert vectors[:, :3] == mean_colours(range(36))
    assert (vectors[:, 5:] == fake.process_mark()).all()
    assert (vectors[:, 3:5] != fake.process_mark()).any(axis=1).all()
    assert not any(result.prepared for result in results)


def test_only_what_the_cache_lacks_is_encoded_however_much_is_held(photos, tmp_path, monkeypatch):
    extractor = Extractor.of(fake.MeanColour())
    job = Job(photos, extractor, FeatureCache(tmp_path, extractor.kinds, extractor.cache_names))
    tasks = [FileTask(name_of(n), (None, Box(0, 0, 9, 9))) for n in range(5)]
    job.cache.put(process_files(job, [FileTask(name_of(2), (None,))])[0].encoded)
    together = process_files(job, tasks)
    assert [len(result.encoded) for result in together] == [2, 2, 1, 2, 2]
    monkeypatch.setattr(reading, "_PIXELS_HELD", 10_000)
    assert np.array_equal(vectors_of(process_files(job, tasks)), vectors_of(together))


@pytest.mark.parametrize(("free", "workers"), [(100e9, 16), (3e9, 4), (1e6, 1)])
def test_little_memory_means_fewer_workers(monkeypatch, free, workers):
    memory = psutil.virtual_memory()._replace(available=int(free))
    monkeypatch.setattr(local_workers.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(local_workers.joblib, "cpu_count", lambda: 16)
    assert local_workers.default_worker_count() == workers
