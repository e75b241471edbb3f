"""Stopping where `--exclude` no longer keeps out what it did, or is misspelt.

Excluded files are never read. A few of each match are known by their names, sizes and times, so
that they are recognised if their folder is renamed.
"""

import difflib
import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from fewtag.core.errors import InputError
from fewtag.core.records import FoundFile, Problem
from fewtag.core.wording import listed
from fewtag.images import kinds
from fewtag.images.find import excluder
from fewtag.project.settings import EXCLUDED
from fewtag.project.workspace import Workspace

_CHECKED_GLOBS = "checked_globs"
_FILES_MARKED, _FOLDERS_WALKED = 32, 100


def find_included(workspace: Workspace) -> tuple[list[FoundFile], list[Problem]]:
    """`find_files` without the excluded ones. Raises if some that are new may be those."""
    globs, database, matches = workspace.options.exclude, workspace.database, list[str]()
    found, skipped = workspace.find_files(globs, matches)
    if workspace.listed is not None or not found:
        return found, skipped
    idle = [glob for glob in globs if not any(map(excluder([glob]), matches))]
    for glob in set(idle).difference(database.setting(_CHECKED_GLOBS, [])):
        _refuse_misspelt(glob, found)
    now = {path: marks for path in matches if (marks := _marks_below(workspace, path))}
    _refuse_moved(workspace, found, now, [glob for glob in globs if glob not in idle])
    for glob in idle:
        workspace.progress.note(f"--exclude '{glob}' leaves out nothing in {workspace.folder}.")
    with database.transaction():
        database.remember(EXCLUDED, now)
        database.remember(_CHECKED_GLOBS, globs)
    return found, skipped


def check_arrivals(workspace: Workspace) -> None:
    """Raises as `find_included` does, but walks the folder only if what is excluded has changed."""
    before = workspace.database.setting(EXCLUDED, {})
    if any(_marks_below(workspace, path) != marks for path, marks in before.items()):
        find_included(workspace)


def _refuse_misspelt(glob: str, found: Sequence[FoundFile]) -> None:
    name = PurePosixPath(glob.replace("\\", "/").rstrip("/*")).name.casefold()
    paths = {file.path.rpartition("/")[0] for file in found}
    folders = {part.casefold(): part for path in paths for part in path.split("/") if part}
    if not re.search(r"[*?]", name) and (close := difflib.get_close_matches(name, folders, 1, 0.8)):
        raise InputError(
            f"--exclude '{glob}' matches nothing; did you mean '{folders[close[0]]}'? "
            "If it is meant for a later folder, make that folder first"
        )


def _refuse_moved(
    workspace: Workspace, found: Sequence[FoundFile], now: dict[str, list[int]], used: list[str]
) -> None:
    """Taking files out of an excluded folder that stays is a choice, and passes."""
    is_excluded, is_in_use = excluder(workspace.options.exclude), excluder(used)
    gone = {
        path: set(marks)
        for path, marks in workspace.database.setting(EXCLUDED, {}).items()
        if is_excluded(path) and set(marks).isdisjoint(now.get(path, ()))
    }
    if not gone:
        return
    kept_out, known = set[int]().union(*now.values()), set(workspace.catalogue.paths())
    new = [file for file in found if file.path not in known]
    by_mark = {mark: file for file in new for mark in _marks(file)}
    for path, marks in gone.items():
        suspects = [by_mark[mark] for mark in marks - kept_out if mark in by_mark]
        is_file = kinds.extension(path) in kinds.IMAGES
        if not (suspects or is_file or is_in_use(path) or marks & kept_out):
            suspects = new  # Its files may have been renamed and edited too.
        if places := sorted({file.path.rpartition("/")[0] or file.path for file in suspects}):
            if workspace.settings.remembers:
                workspace.settings.remember_exclusions()
            raise InputError(
                f"what --exclude kept out as '{path}' has gone, and may now be {listed(places)}. "
                "To keep it out, run fewtag tag with an --exclude for its new name. "
                "To take the new files in, run fewtag tag with --clear exclude-check"
            )


def _marks_below(workspace: Workspace, path: str) -> list[int]:
    """Of an image, or a folder's inode and the marks of its first images. Else there are none."""
    top, marks = workspace.folder / path, list[int]()
    files: Iterable[str] = [top.as_posix()]
    with suppress(OSError):
        if top.is_dir():
            marks.append(top.stat().st_ino)
            folders = islice(os.walk(top), _FOLDERS_WALKED)
            files = (f"{folder}/{name}" for folder, _, names in folders for name in sorted(names))
    for file in islice((x for x in files if kinds.extension(x) in kinds.IMAGES), _FILES_MARKED):
        with suppress(OSError):
            status = os.stat(file)  # noqa: PTH116 (far quicker)
            marks += _marks(FoundFile(file, status.st_size, status.st_mtime_ns))
    return marks


def _marks(file: FoundFile) -> list[int]:
    """Checksums, so that the state holds no private name. Either survives what spoils the other."""
    texts = file.path.rpartition("/")[2], f"{file.size} {file.mtime_ns}"
    return [int.from_bytes(hashlib.sha256(os.fsencode(text)).digest()[:6]) for text in texts]
