"""Whether a program has a file open for writing."""

import ctypes
import signal
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

_GENERIC_READ, _FILE_SHARE_READ, _OPEN_EXISTING, _ERROR_SHARING_VIOLATION = 0x80000000, 1, 3, 32


class OpenFiles:
    """For a few checks in quick succession: the processes are listed at most once."""

    def is_being_written(self, path: Path, closed_neighbour: Path | None = None) -> bool:
        """`closed_neighbour` is a file in the same folder that nobody has open.

        NFS and SMB mounts can refuse every lease, and that file shows whether they do.
        """
        if sys.platform == "win32":
            return _has_writer_on_windows(path)
        is_leased = _gets_read_lease(path)
        if is_leased is False and closed_neighbour and _gets_read_lease(closed_neighbour):
            return True
        return not is_leased and _identity(path) in self._held_by_processes

    @cached_property
    def _held_by_processes(self) -> set[tuple[int, int]]:
        """macOS does not give the mode of an open file, so there a reader counts too."""
        held = set()
        for process in psutil.process_iter(["open_files"]):
            for file in process.info["open_files"] or ():
                if getattr(file, "mode", "w") != "r":
                    with suppress(OSError):
                        held.add(_identity(Path(file.path)))
        return held


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _gets_read_lease(path: Path) -> bool | None:
    """Linux refuses one while any user, container or file server has the file open for writing.

    None where there are no leases, as on another user's file.
    """
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        with path.open("rb") as file:
            # A writer who comes during the lease would send us SIGIO, which ends the process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return False if isinstance(error, BlockingIOError) else None
    return True


def _has_writer_on_windows(path: Path) -> bool:
    """A file with a writer cannot be opened for readers alone. That holds across SMB too."""
    if sys.platform != "win32":  # Unlike an assertion, this hides the rest from mypy elsewhere.
        raise NotImplementedError
    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateFileW.restype = ctypes.c_ssize_t
    access = ctypes.c_uint32(_GENERIC_READ)
    handle = kernel.CreateFileW(str(path), access, _FILE_SHARE_READ, None, _OPEN_EXISTING, 0, None)
    if handle == -1:
        return ctypes.get_last_error() == _ERROR_SHARING_VIOLATION
    kernel.CloseHandle(ctypes.c_void_p(handle))
    return False
