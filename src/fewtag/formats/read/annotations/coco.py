"""COCO's annotation files."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from fewtag.core.errors import InputError
from fewtag.core.records import Box, LabelRow
from fewtag.formats.read.annotations.json_values import Record, as_list, as_record, as_text
from fewtag.formats.read.annotations.objects import AnnotatedObject, add_objects, is_background
from fewtag.formats.read.boxes import box_from_extent, stated_size
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError, quoted
from fewtag.formats.read.tabular.cells import MODEL


def is_coco(document: object) -> bool:
    return isinstance(document, dict) and isinstance(document.get("images"), list)


def read_coco(document: Record, builder: LabelSetBuilder, *, regions: bool) -> None:
    """Every image listed says yes to the categories of its annotations, and no to the others."""
    builder.close_vocabulary()
    info = document.get("info")
    if isinstance(info, dict) and info.get("partial") is True:
        builder.take_yeses_alone()
    try:
        categories = _categories(document, builder)
        images = _images(document, builder)
        annotations = as_list(document.get("annotations"), "'annotations'")
    except RowError as error:
        raise InputError(str(error)) from error
    if annotations and not categories:
        raise InputError("the COCO file has annotations, but no 'categories' to name them")
    objects = defaultdict(list)
    for number, annotation in enumerate(annotations, 1):
        place, path = f"annotation {number}", ""
        try:
            image = _look_up(as_record(annotation, "it"), "image_id", images)
            path = images[image].path
            tag = categories[_look_up(annotation, "category_id", categories)]
        except RowError as error:
            builder.leave_out(path, place, error)
            continue
        predicted = annotation.get("given_by") == MODEL
        builder.skip_predictions(predicted)
        if tag:
            found = AnnotatedObject([] if predicted else [tag], place, partial(_box, annotation))
            objects[image].append(found)
    # Without a list of annotations, as in a test set, nobody has looked at the images.
    if "annotations" in document:
        for image, row in images.items():
            add_objects(builder, row, objects[image], regions=regions)


def _categories(document: Record, builder: LabelSetBuilder) -> dict[str, str]:
    """The tag of each id; "" for the background."""
    tags: dict[str, str] = {}
    for place, key, category in _with_ids(document, "categories", "category"):
        name = as_text(category.get("name"), f"the name of {place}")
        tags[key] = "" if is_background(name) else builder.cover(name, place)
    return tags


def _images(document: Record, builder: LabelSetBuilder) -> dict[str, LabelRow]:
    rows = {}
    for place, key, image in _with_ids(document, "images", "image"):
        try:
            path = as_text(image.get("file_name") or image.get("coco_url"), "its file_name")
        except RowError as error:
            builder.leave_out("", place, error)
        else:
            size = stated_size(image.get("width"), image.get("height"))
            rows[key] = LabelRow(path, {}, None, place, size)
    return rows


def _with_ids(document: Record, key: str, noun: str) -> Iterator[tuple[str, str, Record]]:
    seen: dict[str, tuple[str, Record]] = {}
    for number, entry in enumerate(as_list(document.get(key), repr(key)), 1):
        place = f"{noun} {number}"
        identifier = as_text(as_record(entry, place).get("id"), f"the id of {place}")
        earlier_place, earlier = seen.setdefault(identifier, (place, entry))
        if earlier != entry:
            raise RowError(f"{earlier_place} and {place} share the id {identifier}")
        yield place, identifier, entry


def _look_up(annotation: Record, key: str, known: dict[str, str] | dict[str, LabelRow]) -> str:
    identifier = as_text(annotation.get(key), f"its {key}")
    if identifier not in known:
        raise RowError(f"its {key} {quoted(annotation[key])} is not listed in the file")
    return identifier


def _box(annotation: Record) -> Box:
    if not annotation.get("bbox"):
        raise RowError("it has no bbox")
    return box_from_extent(annotation["bbox"])
