"""Where the state goes on other systems, as far as their answers can be played here."""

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


def test_a_data_folder_on_nfs_is_named_and_gets_no_write_ahead_log(
    tmp_path, data_folder, monkeypatch
):
    mount = SimpleNamespace(mountpoint=str(tmp_path), fstype="nfs4", opts="rw")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [mount])
    state, reason = location.default_state(tmp_path / "photos")
    assert state.parent == data_folder and "network drive too" in reason and "--state" in reason
    assert Database(state / "state.sqlite").query("PRAGMA journal_mode") == [("delete",)]
