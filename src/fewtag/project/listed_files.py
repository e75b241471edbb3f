"""A collection of listed files. They keep the paths that they were given by."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from fewtag.core.errors import InputError


def listed_paths(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    if isinstance(paths, str | bytes | os.PathLike) or hasattr(paths, "columns"):
        raise InputError(f"give a list or a column of paths, not a {type(paths).__name__}")
    listed = []
    for number, path in enumerate(paths):
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                f"paths[{number}] is a {type(path).__name__}, and a collection is made of files: "
                "ImageEncoder and load_model take images that are in memory"
            )
        listed.append(Path(path).expanduser().as_posix())
    if not listed:
        raise InputError("the list of files is empty")
    return listed


def state_for(paths: Iterable[str]) -> Path:
    """A folder among the user's data, which is the same for the same files."""
    here = Path.cwd()
    places = sorted({os.fsencode(os.path.normpath(here / path)) for path in paths})
    digest = hashlib.sha256(b"\0".join(places)).hexdigest()[:12]
    return Path(platformdirs.user_data_dir("fewtag")) / f"files-{digest}"
