"""COCO's annotation files."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from fewtag.core.errors import InputError
from fewtag.core.records import LabelRow
from fewtag.formats.read.annotations.json_values import Record, as_list, as_record, as_text
from fewtag.formats.read.annotations.objects import (
    AnnotatedObject,
    add_images,
    is_a_guess,
    is_background,
)
from fewtag.formats.read.boxes import corners_of_extent, stated_size
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError, quoted
from fewtag.formats.read.tabular.cells import MODEL


def is_coco(document: object) -> bool:
    return isinstance(document, dict) and isinstance(document.get("images"), list)


def read_coco(document: Record, builder: LabelSetBuilder, *, regions: bool) -> None:
    """Every image listed says yes to the categories of its annotations, and no to the others."""
    builder.describe("COCO")
    info = document.get("info")
    if isinstance(info, dict) and info.get("partial") is True:
        builder.take_yeses_alone()
    annotations = as_list(document.get("annotations"), "'annotations'")
    categories, images = _categories(document, annotations, builder), _images(document, builder)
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
        guessed = is_a_guess(annotation.get("score"))
        if "given_by" in annotation:
            builder.take_yeses_alone(exported=True)
            guessed = annotation["given_by"] == MODEL
        if tag:
            objects[image].append(AnnotatedObject([tag], place, partial(_box, annotation), guessed))
    add_images(builder, [(row, objects[key]) for key, row in images.items()], regions=regions)


def _categories(
    document: Record, annotations: list[object], builder: LabelSetBuilder
) -> dict[str, str]:
    """The tag of each id; "" for the background, and for a root that only groups the others."""
    entries = list(_with_ids(document, "categories", "category"))
    used = {str(x.get("category_id")) for x in annotations if isinstance(x, dict)}
    above = Counter(str(category.get("supercategory")) for _, _, category in entries)
    tags: dict[str, str] = {}
    for place, key, category in entries:
        name = as_text(category.get("name"), f"the name of {place}")
        is_root = key not in used and above[name] > (category.get("supercategory") == name)
        is_empty = (key, name) == ("0", "empty")  # as COCO Camera Traps requires
        tags[key] = "" if is_root or is_empty or is_background(name) else builder.cover(name, place)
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


def _box(annotation: Record) -> Sequence[float]:
    if not annotation.get("bbox"):
        raise RowError("it has no bbox")
    return corners_of_extent(annotation["bbox"])
