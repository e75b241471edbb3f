"""Replacing a file on each system. The calls of macOS and Windows are mocked from their manuals."""

import ctypes
import errno
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from fewtag.core.files import replacing


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.jpg").write_text("old")
    return tmp_path / "a.jpg"


def replace(file):
    with replacing(file) as draft:
        draft.write_text("new")


def left(file):
    return {path.name: path.read_text() for path in file.parent.iterdir()}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's extended attributes")
def test_linux_keeps_extended_attributes(file):
    try:
        os.setxattr(file, "user.xdg.tags", b"holiday")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    replace(file)
    assert (left(file), os.getxattr(file, "user.xdg.tags")) == ({"a.jpg": "new"}, b"holiday")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX owners")
class TestPosix:
    def test_a_share_that_refuses_modes_and_owners(self, file, monkeypatch):
        def refuse(*_arguments, **_options):
            raise PermissionError(errno.EPERM, "Operation not permitted")

        monkeypatch.setattr(os, "chmod", refuse)
        monkeypatch.setattr(os, "chown", refuse)
        replace(file)
        assert left(file) == {"a.jpg": "new"}

    @pytest.mark.parametrize("error", [0, errno.ENOTSUP, errno.ENOSPC])
    def test_macos_copies_finder_tags_and_acls_or_leaves_the_file(self, file, monkeypatch, error):
        calls = []

        def copyfile(source, target, _state, flags):
            calls.append((*(Path(os.fsdecode(x)).read_text() for x in (source, target)), flags))
            ctypes.set_errno(error)
            return -bool(error)

        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: SimpleNamespace(copyfile=copyfile))
        if error == errno.ENOSPC:
            with pytest.raises(OSError, match="No space"):
                replace(file)
            assert left(file) == {"a.jpg": "old"}
        else:
            replace(file)
            # COPYFILE_XATTR and COPYFILE_ACL, and never COPYFILE_DATA.
            assert calls == [("old", "new", 1 << 2), ("old", "new", 1 << 0)]
            assert left(file) == {"a.jpg": "new"}


@pytest.mark.parametrize("fails", [False, True])
def test_windows_uses_replacefile_and_survives_its_failing_halfway(file, monkeypatch, fails):
    def replace_file(replaced, replacement, backup, *_flags):
        Path(replaced).rename(backup)
        return not fails and bool(Path(replacement).rename(replaced))

    kernel = SimpleNamespace(ReplaceFileW=replace_file)
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(ctypes, "WinDLL", lambda *_, **__: kernel, raising=False)
    monkeypatch.setattr(ctypes, "get_last_error", lambda: 1177, raising=False)
    monkeypatch.setattr(ctypes, "WinError", OSError, raising=False)
    if fails:
        with pytest.raises(OSError, match="1177"):
            replace(file)
    else:
        replace(file)
    assert left(file) == {"a.jpg": "old" if fails else "new"}
