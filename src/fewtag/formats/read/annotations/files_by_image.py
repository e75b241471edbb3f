"""Sources with one file for each image, which has the image's name: VOC, YOLO and captions."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from fewtag.core.errors import InputError
from fewtag.core.records import LabelRow
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.text import read_bytes

Parsed = TypeVar("Parsed")

# Where the images lie, if not beside their files.
_IMAGE_FOLDERS = {"labels": "images", "annotations": "images", "Annotations": "JPEGImages"}


def files_under(folder: Path, extension: str) -> list[Path]:
    """At any depth, but for hidden ones."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX", "@"))]
        found += [Path(parent, n) for n in names if n.lower().endswith(extension) and n[0] != "."]
    return sorted(filter(Path.is_file, found))


def parsed_files(
    files: Iterable[Path],
    base: Path,
    parse: Callable[[bytes, str], Parsed],
    builder: LabelSetBuilder,
) -> Iterator[tuple[LabelRow, Parsed]]:
    """Each file's image and content. One that does not parse is listed, and the rest are read."""
    for path in files:
        image = image_of_file(path, base)
        try:
            yield image, parse(read_bytes(path), image.place)
        except InputError as error:
            builder.leave_out(image.place, "the whole file", error)


def image_of_file(path: Path, base: Path) -> LabelRow:
    """An empty row with each path that this label file's image could have, likeliest first."""

    def relative(other: Path) -> str:
        return Path(os.path.relpath(other, base)).as_posix()

    stem = Path(os.path.normpath(path.absolute())).with_suffix("")
    spellings = [relative(stem)]
    # The base can be `labels/train`, but a folder far above it is no part of the data set.
    top = max(len(Path(os.path.normpath(base.absolute())).parts) - 3, 0)
    for depth in reversed(range(top, len(stem.parts) - 1)):
        if images := _IMAGE_FOLDERS.get(stem.parts[depth]):
            spellings.append(relative(Path(*stem.parts[:depth], images, *stem.parts[depth + 1 :])))
            break
    # The image folder goes first: in `labels/`, a bare name could find any namesake.
    first, *others = dict.fromkeys([*reversed(spellings), stem.name])
    return LabelRow(first, {}, place=relative(path), other_paths=tuple(others))
