"""Where the state goes on other systems, as far as their answers can be played here."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from fewtag.store import location
from fewtag.store.database import Database


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_dir", lambda _: str(tmp_path / "home"))
    (tmp_path / "photos").mkdir()
    return tmp_path / "home"


def test_on_windows_a_folder_with_its_own_icon_is_writable(tmp_path, data_folder, monkeypatch):
    folder, plain_stat = tmp_path / "photos", location.Path.stat

    def marked_read_only(path, **options):
        return SimpleNamespace(st_mode=0o40555) if path == folder else plain_stat(path, **options)

    monkeypatch.setattr(location.Path, "stat", marked_read_only)
    assert location.default_state(folder)[1] == "the folder is read-only"
    monkeypatch.setattr(location, "sys", SimpleNamespace(platform="win32"))
    assert location.default_state(folder) == (folder / ".fewtag", None)
    assert list(folder.iterdir()) == []


def test_a_data_folder_on_nfs_is_named(tmp_path, data_folder, monkeypatch):
    mount = SimpleNamespace(mountpoint=str(tmp_path), fstype="nfs4", opts="rw")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [mount])
    state, reason = location.default_state(tmp_path / "photos")
    assert state.parent == data_folder and "network drive too" in reason and "--state" in reason
    assert Database(state / "state.sqlite").query("PRAGMA journal_mode") == [("delete",)]


def test_a_read_only_folder_that_has_moved_is_told_where_its_answers_are(tmp_path, data_folder):
    for mount in ("first", "second"):
        (tmp_path / mount).mkdir()
        (tmp_path / mount / "photos [1]").mkdir(0o555)
    state, reason = location.default_state(tmp_path / "first/photos [1]")
    assert reason == "the folder is read-only"
    state.mkdir(parents=True)
    assert f"answers are in {state}:" in location.default_state(tmp_path / "second/photos [1]")[1]


def test_a_copy_of_the_one_file_has_every_commit(tmp_path):
    database = Database(tmp_path / "state.sqlite")
    database.remember("answer", 42)
    assert not list(tmp_path.glob("*.sqlite-*"))
    assert Database(shutil.copy(database.path, tmp_path / "synced.sqlite")).setting("answer") == 42


def test_commits_in_a_write_ahead_log_are_kept(tmp_path):
    database = Database(tmp_path / "running/state.sqlite")
    database.remember("answer", 1)
    database.close()
    with closing(sqlite3.connect(database.path)) as old:
        old.executescript("PRAGMA journal_mode = WAL; REPLACE INTO settings VALUES ('answer', 42)")
        assert database.setting("answer") == 42
        shutil.copytree(tmp_path / "running", tmp_path / "killed")
    assert (tmp_path / "killed/state.sqlite-wal").stat().st_size
    # A folder in its place stands for a drive that has no shared memory.
    (tmp_path / "killed/state.sqlite-shm").unlink()
    (tmp_path / "killed/state.sqlite-shm").mkdir()
    killed = Database(tmp_path / "killed/state.sqlite")
    assert (killed.setting("answer"), killed.query("PRAGMA journal_mode")) == (42, [("delete",)])
    assert not (tmp_path / "killed/state.sqlite-wal").exists()


def test_a_copy_that_a_sync_conflict_has_left_is_named(tmp_path):
    (state := tmp_path / ".fewtag").mkdir()
    for name in ("state.sqlite", "state.v2.backup"):
        (state / name).touch()
    assert location.default_state(tmp_path) == (state, None)
    (state / "state (conflicted copy).sqlite").touch()
    assert "'state (conflicted copy).sqlite'" in location.default_state(tmp_path)[1]
