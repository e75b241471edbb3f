"""CVAT's own export, "CVAT for images": one XML file with every image's tags and shapes."""

import re
from collections.abc import Sequence
from functools import partial

from lxml import etree

from fewtag.core.errors import InputError
from fewtag.core.records import LabelRow
from fewtag.formats.read.annotations.objects import AnnotatedObject, add_images, is_background
from fewtag.formats.read.boxes import corners_around, corners_of_extent, stated_size, to_number
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError


def is_cvat(root: etree._Element) -> bool:
    return root.tag == "annotations"


def read_cvat(root: etree._Element, builder: LabelSetBuilder, *, regions: bool) -> None:
    builder.describe("CVAT for images")
    if root.find("track") is not None:
        raise InputError('this is "CVAT for video"; export it as "CVAT for images"')
    for name in root.iterfind("meta//labels/label/name"):
        if name.text and not is_background(name.text):
            builder.cover(name.text, "the list of labels")
    # CVAT lists every frame. Where images are only classified, one without a tag is still to do.
    has_shapes = any(shape.tag != "tag" for shape in root.iterfind("image/*[@label]"))
    images = []
    for element in root.iterfind("image[@name]"):
        place = f"line {element.sourceline}"
        size = stated_size(element.get("width"), element.get("height"))
        image = LabelRow(element.get("name", ""), {}, None, place, size)
        objects = [
            AnnotatedObject(
                [shape.get("label", "")],
                f"line {shape.sourceline}",
                partial(_corners, shape),
                guessed=shape.get("source") == "auto",
            )
            for shape in element.iterfind("*[@label]")
            if not is_background(shape.get("label", ""))
        ]
        if objects or has_shapes:
            images.append((image, objects))
        else:
            builder.add_blank(image)
    add_images(builder, images, regions=regions)


def _corners(shape: etree._Element) -> Sequence[object]:
    if shape.tag == "box":
        return [shape.get(name) for name in ("xtl", "ytl", "xbr", "ybr")]
    if shape.tag == "mask":
        return corners_of_extent([shape.get(name) for name in ("left", "top", "width", "height")])
    if shape.tag == "ellipse":
        x, y, across, down = (to_number(shape.get(name)) for name in ("cx", "cy", "rx", "ry"))
        return [x - across, y - down, x + across, y + down]
    if points := shape.get("points"):
        numbers = re.split("[,;]", points)
        return corners_around(numbers[::2], numbers[1::2])
    raise RowError("it has no box")
