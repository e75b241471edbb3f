"""An export's temporary files, and removing those that a killed export left."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from fewtag.core.open_files import OpenFiles

_IMAGE_DRAFT = re.compile(r"\..*\.fewtag-[0-9a-f]{8}", re.DOTALL)
_OTHER_DRAFT = re.compile(r"\.fewtag-[0-9a-f]+\.part")
_PREFIX, _LOCK = "fewtag-", "packets.lock"


@contextmanager
def work_folder() -> Iterator[Path]:
    """A temporary folder for packets, locked while it is in use."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name, FileLock(Path(name, _LOCK)):
        (Path(name) / "packets").mkdir()
        yield Path(name)


def remove_work_folders() -> None:
    """Remove the temporary folders of every export that is no longer running."""
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "?" * 8):
        with suppress(OSError):  # It is locked, or another user's.
            if (folder / "packets").is_dir() and not folder.is_symlink():
                with FileLock(folder / _LOCK, blocking=False):
                    pass
                shutil.rmtree(folder)


def remove_drafts(folder: Path, names: Iterable[str]) -> None:
    """Remove those of the named files that are unfinished copies of an image or a sidecar."""
    open_files = OpenFiles()
    for name in names:
        with suppress(OSError):
            # Another command may be writing its output here, through a draft of the second kind.
            if _IMAGE_DRAFT.fullmatch(name) or (
                _OTHER_DRAFT.fullmatch(name) and not open_files.is_being_written(folder / name)
            ):
                (folder / name).unlink()
