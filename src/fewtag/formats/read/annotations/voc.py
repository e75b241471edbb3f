"""Pascal VOC's annotation files: one XML file an image."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from fewtag.core.errors import InputError
from fewtag.core.records import Box, LabelRow
from fewtag.formats.read.annotations.objects import AnnotatedObject, add_objects, is_background
from fewtag.formats.read.boxes import box_from_corners, stated_size
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.text import read_bytes
from fewtag.formats.xml import parse_xml


class _Annotation(NamedTuple):
    folder: str
    name: str
    place: str
    size: tuple[int, int] | None
    objects: list[AnnotatedObject]


def read_voc_file(data: bytes, path: Path, builder: LabelSetBuilder, *, regions: bool) -> None:
    _add([_parse(data, Path(path.name))], builder, regions)


def read_voc_folder(folder: Path, builder: LabelSetBuilder, *, regions: bool) -> None:
    """Every XML file at any depth. One that does not parse is listed, and the rest are read."""
    annotations, failures = [], []
    for path in sorted(folder.rglob("*.[xX][mM][lL]")):
        relative = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in relative.parts):
            try:
                annotations.append(_parse(read_bytes(path), relative))
            except InputError as error:
                failures.append(f"{relative.as_posix()}: {error}")
                builder.leave_out(relative.as_posix(), "the whole file", error)
    if not annotations:
        hint = "to take tags from the names of folders, use --labels folders"
        raise InputError(f"no VOC file in this folder ({failures[0] if failures else hint})")
    _add(annotations, builder, regions)


def _add(annotations: list[_Annotation], builder: LabelSetBuilder, regions: bool) -> None:
    builder.close_vocabulary()
    names = Counter(annotation.name for annotation in annotations)
    stated = Counter((annotation.folder, annotation.name) for annotation in annotations)
    for folder, name, place, size, objects in annotations:
        # <folder> is mostly the data set's name or stale, so it counts only to tell images apart.
        path = f"{folder}/{name}" if folder and names[name] > 1 else name
        if stated[folder, name] > 1:
            # After images are moved or renamed, their XML files still state the old names.
            path = place.rpartition(".")[0]
        add_objects(builder, LabelRow(path, {}, None, place, size), objects, regions=regions)


def _parse(data: bytes, relative: Path) -> _Annotation:
    root = parse_xml(data)
    if etree.QName(root).localname != "annotation":
        raise InputError("XML, but not Pascal VOC: its root is not <annotation>")
    place = relative.as_posix()
    objects = []
    for number, element in enumerate(root.iterfind("{*}object"), 1):
        name = _text(element, "name")
        if not name:
            raise InputError(f"object {number} has no <name>")
        if not is_background(name):
            box = partial(
                box_from_corners, [_text(element, "bndbox", corner) for corner in Box._fields]
            )
            objects.append(AnnotatedObject([name], f"{place}, object {number}", box))
    size = stated_size(_text(root, "size", "width"), _text(root, "size", "height"))
    folder = _text(root, "folder") or relative.parent.name
    return _Annotation(folder, _text(root, "filename") or relative.stem, place, size, objects)


def _text(element: etree._Element, *names: str) -> str:
    found = element.find("/".join(f"{{*}}{name}" for name in names))
    return "" if found is None else str(found.xpath("string()")).strip()
