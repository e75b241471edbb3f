"""The record of what an export made in its folder, by which it knows its own files.

It is JSON Lines. An entry is added just before its file appears, so a killed export leaves
nothing that the next one would take for a person's.
"""

import json
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from fewtag.formats.write.outputs import open_output
from fewtag.images.find import EXPORT_RECORD


class Made(NamedTuple):
    """A folder, a link or a copy, by its path in the output."""

    path: str
    original: str = ""
    """The image's path in the collection. A folder has none."""
    state: str = ""
    """`state_of` the link or the copy, when it was made."""
    original_state: str = ""
    """Of a copy: that of the image, at that time."""


def state_of(file: Path, *, follow: bool = False) -> str:
    """It changes when the file is edited or replaced, and is empty if there is none."""
    try:
        status = file.stat(follow_symlinks=follow)
        if stat.S_ISLNK(status.st_mode):
            return link_state(os.readlink(file).removeprefix("\\\\?\\"))  # noqa: PTH115 (as text)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def link_state(target: str) -> str:
    return f"link to {target}"


def read_record(output: Path) -> tuple[str, list[Made]]:
    """The collection that it was made from, and the entries."""
    collection, entries = "", []
    with suppress(FileNotFoundError), (output / EXPORT_RECORD).open("rb") as file:
        for line in file:
            with suppress(ValueError, TypeError):
                if isinstance(value := json.loads(line), str):
                    collection = value
                elif _stays_inside((made := Made(*map(str, value))).path):
                    entries.append(made)
    return collection, entries


def write_record(output: Path, collection: Path, entries: Iterable[Made]) -> None:
    with open_output(output / EXPORT_RECORD) as file:
        file.writelines(f"{json.dumps(value)}\n" for value in (str(collection), *entries))


def add_to_record(output: Path, made: Made) -> None:
    with (output / EXPORT_RECORD).open("a", encoding="ascii") as file:
        file.write(f"{json.dumps(made)}\n")


def _stays_inside(path: str) -> bool:
    strict = PureWindowsPath(path)
    return bool(strict.parts) and not strict.anchor and ".." not in strict.parts
