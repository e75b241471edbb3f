"""Replacing a file while keeping what the system attaches to it: permissions, tags and streams."""

import ctypes
import errno
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

_COPYFILE_ACL, _COPYFILE_XATTR = 1, 4
_REPLACEFILE_IGNORE_ACL_ERRORS = 4


def replace_keeping_attributes(draft: Path, path: Path) -> None:
    """Move `draft` over the existing file `path`.

    Many shares refuse to set an owner, a mode or an ACL, because the server decides those. That
    is no error. If anything else cannot be kept, `OSError` is raised and `path` stays as it is.
    """
    if sys.platform == "win32":
        _replace_on_windows(draft, path)
        return
    status = path.stat()
    if sys.platform == "darwin":
        _copy_macos_attributes(path, draft)
    elif hasattr(os, "listxattr"):
        _copy_linux_attributes(path, draft)
    # Only the superuser may give a file away, but any member of its group may keep that.
    for owner in (-1, status.st_uid):
        with suppress(OSError):
            os.chown(draft, owner, status.st_gid)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(status.st_mode))
    draft.replace(path)


def _copy_linux_attributes(path: Path, draft: Path) -> None:
    names = []
    with suppress(OSError):
        names = os.listxattr(path)
    for name in names:
        try:
            os.setxattr(draft, name, os.getxattr(path, name))
        except OSError:
            if name.startswith("user."):  # The others are ACLs and security labels.
                raise


def _copy_macos_attributes(path: Path, draft: Path) -> None:
    """Finder's tags and comments are extended attributes, which Python cannot read on macOS."""
    system = ctypes.CDLL(None, use_errno=True)
    for flag, harmless in (
        (_COPYFILE_XATTR, [errno.ENOTSUP]),
        (_COPYFILE_ACL, [errno.ENOTSUP, errno.EPERM, errno.EACCES]),
    ):
        failed = system.copyfile(os.fsencode(path), os.fsencode(draft), None, flag) < 0
        if failed and (code := ctypes.get_errno()) not in harmless:
            raise OSError(code, os.strerror(code), str(path))
    # A time of change before a file's creation moves its creation back to that time.
    if created := getattr(path.stat(), "st_birthtime", None):
        with suppress(OSError):
            os.utime(draft, (created, created))
        with suppress(OSError):
            os.utime(draft)


def _replace_on_windows(draft: Path, path: Path) -> None:
    """ReplaceFile keeps the ACL, the named streams, the creation time and the encryption.

    It works in several steps, and without a backup a failure can lose the file. The backup is
    named like an ordinary file of its kind, so that no clean-up removes it after a kill.
    """
    if sys.platform != "win32":  # Unlike an assertion, this hides the rest from mypy elsewhere.
        raise NotImplementedError
    backup = path.with_name(f"original-{os.urandom(4).hex()}{path.suffix}")
    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    names = map(str, (path, draft, backup))
    if not kernel.ReplaceFileW(*names, _REPLACEFILE_IGNORE_ACL_ERRORS, None, None):
        error = ctypes.WinError(ctypes.get_last_error())
        if backup.exists() and not path.exists():
            backup.rename(path)
        raise error
    with suppress(OSError):
        backup.unlink()
