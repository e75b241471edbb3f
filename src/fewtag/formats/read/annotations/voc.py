"""Pascal VOC's annotation files: one XML file an image."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from lxml import etree

from fewtag.core.errors import InputError
from fewtag.core.records import Box, LabelRow
from fewtag.formats.read.annotations.objects import AnnotatedObject, add_images, is_background
from fewtag.formats.read.boxes import stated_size
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.xml import parse_xml


class VocFile(NamedTuple):
    folder: str
    name: str
    size: tuple[int, int] | None
    objects: list[AnnotatedObject]


def add_voc_files(
    files: Sequence[tuple[LabelRow, VocFile]], builder: LabelSetBuilder, *, regions: bool
) -> None:
    """The XML file's name is tried before its <filename>, which goes stale after a rename."""
    builder.describe("Pascal VOC")
    names = Counter(file.name for _, file in files)
    images = []
    for image, (folder, name, size, objects) in files:
        # <folder> is mostly the data set's name or stale, so it counts only to tell images apart.
        stated = f"{folder}/{name}" if folder and names[name] > 1 else name
        other_paths = (*image.other_paths, *filter(None, [stated]))
        images.append((replace(image, size=size, other_paths=other_paths), objects))
    add_images(builder, images, regions=regions)


def parse_voc(data: bytes, place: str) -> VocFile:
    root = parse_xml(data)
    if etree.QName(root).localname != "annotation":
        raise InputError("XML, but not Pascal VOC or CVAT: its root is not <annotation>")
    objects = []
    for number, element in enumerate(root.iterfind("{*}object"), 1):
        name = _text(element, "name")
        if not name:
            raise InputError(f"object {number} has no <name>")
        if not is_background(name):
            corners = [_text(element, "bndbox", edge) for edge in Box._fields].copy
            score = _text(element, "confidence") or _text(element, "score")
            guessed = score.startswith("0.")
            objects.append(AnnotatedObject([name], f"{place}, object {number}", corners, guessed))
    size = stated_size(_text(root, "size", "width"), _text(root, "size", "height"))
    return VocFile(_text(root, "folder"), _text(root, "filename"), size, objects)


def _text(element: etree._Element, *names: str) -> str:
    found = element.find("/".join(f"{{*}}{name}" for name in names))
    return "" if found is None else str(found.xpath("string()")).strip()
