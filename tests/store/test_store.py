import sqlite3
from collections import namedtuple
from contextlib import closing

import numpy as np
import pytest

from fewtag import InputError
from fewtag.store import database, location
from fewtag.store.arrays import read_arrays, write_arrays
from fewtag.store.database import Database
from fewtag.store.vectors import VectorCache


def test_a_migration_is_preceded_by_a_backup_and_an_older_release_refuses_it(tmp_path, monkeypatch):
    path, released = tmp_path / "state.sqlite", database.MIGRATIONS
    with closing(Database(path)) as old:
        old.remember("kept", 1)
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", [*released, "UPDATE settings SET value = '2'"])
        with closing(Database(path)) as new:
            assert new.setting("kept") == 2
    with closing(Database(tmp_path / f"state.v{len(released)}.backup")) as backup:
        assert backup.setting("kept") == 1
    with pytest.raises(InputError, match="newer fewtag"):
        Database(path).setting("kept")


def test_a_failed_transaction_leaves_nothing(tmp_path):
    with closing(Database(tmp_path / "state.sqlite")) as state:
        with pytest.raises(KeyboardInterrupt), state.transaction():
            state.remember("half", True)
            raise KeyboardInterrupt
        assert state.setting("half") is None


@pytest.fixture
def cache(tmp_path):
    cache = VectorCache(tmp_path, "encoder")
    cache.put({bytes([n]): np.full(768, n) for n in range(200)})
    return cache


def test_the_cache_gives_vectors_in_the_order_asked_and_apart_by_encoder(cache, tmp_path):
    found, vectors = cache.get([b"\x07", b"absent", b"\x02"])
    assert found.tolist() == [True, False, True]
    assert vectors.dtype == np.float16 and vectors[:, 0].tolist() == [7, 2]
    assert not VectorCache(tmp_path, "other").get([b"\x07"])[0].any()


def test_a_changed_vector_counts_as_absent(cache):
    with closing(sqlite3.connect(cache.path)) as sql, sql:
        sql.execute("UPDATE vectors SET vector = zeroblob(1536) WHERE key = x'07'")
    assert cache.get([b"\x07", b"\x02"])[0].tolist() == [False, True]


@pytest.mark.parametrize("kept", [0, 100, 9000, 100_000])
def test_a_damaged_cache_starts_again(cache, kept):
    data = cache.path.read_bytes()
    cache.path.write_bytes(data[:kept] + b"\xff" * (len(data) - kept))
    keys = [bytes([n]) for n in range(200)]
    found, vectors = cache.get(keys)
    assert not found.all() and vectors[:, :1].ravel().tolist() == np.flatnonzero(found).tolist()
    cache.put({key: np.ones(768) for key in keys})
    assert cache.get(keys)[0].all()


def test_a_file_of_arrays_is_refused_if_damaged_or_newer(tmp_path):
    path, weights = tmp_path / "model", np.arange(12.0).reshape(3, 4).T
    write_arrays(path, "model", 2, {"tags": ["é"]}, {"weights": weights})
    version, description, arrays = read_arrays(path, "model", 2)
    assert (version, description) == (2, {"tags": ["é"]}) and (arrays["weights"] == weights).all()
    with pytest.raises(InputError, match="newer fewtag"):
        read_arrays(path, "model", 1)
    data = path.read_bytes()
    for damaged in (data[:-9], data[:-1] + b"\x01", data.replace(b"tags", b"tugs"), b""):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_arrays(path, "model", 2)


def test_a_network_folder_keeps_its_state_on_this_machine(tmp_path, monkeypatch):
    mount = namedtuple("mount", "mountpoint fstype opts")
    mounts = [mount(tmp_path.anchor, "ext4", "rw"), mount(str(tmp_path / "nas"), "nfs4", "rw")]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    monkeypatch.setattr("platformdirs.user_data_dir", lambda _: str(tmp_path / "data"))
    state, reason = location.default_state(tmp_path / "nas" / "photos")
    assert state.parent == tmp_path / "data" and "network" in reason
    assert location.default_state(tmp_path) == (tmp_path / ".fewtag", None)
