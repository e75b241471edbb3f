"""Where a folder's state is kept when the user does not say."""

import glob
import hashlib
import os
import shutil
import sys
from pathlib import Path

import platformdirs
import psutil

STATE_NAME = ".fewtag"
_NETWORK_SYSTEMS = (
    *("nfs", "cifs", "smb", "afpfs", "webdav", "davfs", "9p", "afs", "ceph", "lustre", "gpfs"),
    *("beegfs", "fuse.sshfs", "fuse.rclone", "fuse.gvfsd", "fuse.glusterfs", "fuse.s3fs"),
)


def default_state(folder: Path) -> tuple[Path, str | None]:
    """The state folder and, if there is anything unusual about it, what."""
    inside = folder / STATE_NAME
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]
    outside = Path(platformdirs.user_data_dir("fewtag")) / f"{folder.name}-{digest}"
    if outside.is_dir():
        reason = "earlier runs kept it there"
    elif is_on_network(folder):
        reason = "the folder is on a network drive, where SQLite is not safe"
    elif not _is_writable(folder):
        reason = "the folder is read-only"
    else:
        return inside, _sync_conflicts(inside)
    if inside.is_dir() and not outside.is_dir():
        _copy_state(inside, outside)
    if not outside.is_dir():
        # A drive can come back under another path, which has another digest.
        pattern = glob.escape(folder.name) + "-" + "?" * len(digest)
        if earlier := sorted(map(str, outside.parent.glob(pattern))):
            reason += (
                ". This is a new state. If the folder had another path before, its answers are in "
                f"{' or '.join(earlier)}: name that with --state"
            )
    if is_on_network(outside.resolve()):
        reason += (
            ". That place is on a network drive too, so use it from one computer at a time, "
            "or name a local one with --state"
        )
    return outside, reason


def _sync_conflicts(state: Path) -> str | None:
    """Dropbox, OneDrive, iCloud and Syncthing each add something to the stem of the losing copy."""
    if not (copies := sorted(path.name for path in state.glob("state?*.sqlite"))):
        return None
    return (
        f"it also holds '{copies[0]}', which a program that syncs files has set aside. Answers "
        "that are only there are not in use. To get them, move it to an empty folder as "
        "state.sqlite, run 'fewtag labels' with --state there, and pass the result to --labels"
    )


def _is_writable(folder: Path) -> bool:
    if sys.platform != "win32":
        return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & 0o222)
    # Windows marks a folder that has its own icon as read-only, and `os.access` ignores its
    # permissions. Only trying tells.
    probe = folder / f"{STATE_NAME}-{os.getpid()}.part"
    try:
        probe.mkdir(exist_ok=True)
        probe.rmdir()
    except OSError:
        return False
    return True


def is_on_network(folder: Path) -> bool:
    if folder.drive.startswith("\\\\"):
        return True
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and (
        nearest.fstype.startswith(_NETWORK_SYSTEMS) or "remote" in nearest.opts.split(",")
    )


def _copy_state(source: Path, target: Path) -> None:
    """Carry over the answers of a folder that was writable once. Its permissions stay behind."""
    draft = target.with_name(f"{target.name}.part")
    draft.mkdir(parents=True, exist_ok=True)
    for file in source.iterdir():
        if file.is_file():
            shutil.copyfile(file, draft / file.name)
    draft.rename(target)
