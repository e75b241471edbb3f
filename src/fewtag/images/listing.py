"""Looking at the files that somebody listed, as a walk looks at those of a folder."""

import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from fewtag.core.records import FoundFile, Problem
from fewtag.images.find import excluder


def find_listed(
    folder: Path, paths: Iterable[str], exclude: Sequence[str] = ()
) -> tuple[list[FoundFile], list[Problem]]:
    """The files, whatever their extensions, and the paths that are not files. None is opened."""
    files, problems, is_excluded = [], [], excluder(exclude)
    for path in sorted(path for path in set(paths) if not is_excluded(path)):
        if (printable := path.encode(errors="backslashreplace").decode()) != path:
            problems.append(Problem(printable, "the name is not valid UTF-8: rename it"))
            continue
        try:
            status = (folder / path).stat()
        except OSError as error:
            problems.append(Problem(path, f"cannot be read: {error.strerror}"))
            continue
        if stat.S_ISREG(status.st_mode):
            files.append(FoundFile(path, status.st_size, status.st_mtime_ns))
        else:
            problems.append(Problem(path, "not a regular file"))
    return files, problems
