"""JSON that lists each image's classes or objects: FiftyOne's labels.json, and Create ML's."""

from collections.abc import Iterable, Sequence
from functools import partial

from fewtag.core.errors import InputError
from fewtag.core.records import LabelRow
from fewtag.formats.read.annotations.json_values import Record, as_list, as_record, as_text
from fewtag.formats.read.annotations.objects import AnnotatedObject, add_images, is_a_guess
from fewtag.formats.read.boxes import corners_of_extent
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError

_CREATE_ML_IMAGE = ("image", "imagefilename", "imageFilename")


def is_fiftyone(document: object) -> bool:
    return isinstance(document, dict) and "classes" in document and "labels" in document


def read_fiftyone(document: Record, builder: LabelSetBuilder, *, regions: bool) -> None:
    """Its classification and detection data sets. Images go by their names without extension."""
    builder.describe("FiftyOne")
    classes = [as_text(name, "a class") for name in as_list(document["classes"], "'classes'")]
    for name in classes:
        builder.cover(name, "'classes'")

    def annotated(label: object, place: str) -> AnnotatedObject:
        fields = label if isinstance(label, dict) else {"label": label}
        name = fields.get("label")
        if classes and isinstance(name, int):
            if not 0 <= name < len(classes):
                raise RowError(f"class {name} is not among the {len(classes)} that have names")
            name = classes[name]
        corners = partial(corners_of_extent, fields.get("bounding_box"))
        guessed = is_a_guess(fields.get("confidence"))
        return AnnotatedObject([as_text(name, "a label")], place, corners, guessed, in_shares=True)

    images = []
    for number, (key, value) in enumerate(as_record(document["labels"], "'labels'").items(), 1):
        image = LabelRow(as_text(key, "an image"), {}, None, f"entry {number}")
        try:
            if value is None:
                builder.add_blank(image)
            else:
                labels = value if isinstance(value, list) else [value]
                if labels.count(0) + labels.count(1) == len(labels) > 2:
                    raise InputError(
                        f"{image.place} is a vector of 1 and 0; list its classes instead"
                    )
                images.append((image, [annotated(label, image.place) for label in labels]))
        except RowError as error:
            builder.leave_out(image.path, image.place, error)
    add_images(builder, images, regions=regions)


def has_create_ml_objects(record: object) -> bool:
    """Whether it has boxes. Create ML's files without boxes are read as ordinary records."""
    objects = isinstance(record, dict) and record.get("annotations", record.get("annotation"))
    return isinstance(objects, list) and any(
        isinstance(found, dict) and "coordinates" in found for found in objects
    )


def read_create_ml(
    records: Iterable[tuple[str, object]], builder: LabelSetBuilder, *, regions: bool
) -> None:
    builder.describe("Create ML")
    images = []
    for place, entry in records:
        path = ""
        try:
            record = as_record(entry, "it")
            path = as_text(next(filter(None, map(record.get, _CREATE_ML_IMAGE)), None), "its image")
            listed = as_list(record.get("annotations", record.get("annotation")), "'annotations'")
            objects = [
                AnnotatedObject(
                    [as_text(found.get("label"), "a label")],
                    place,
                    partial(_centred_box, found.get("coordinates")),
                    is_a_guess(found.get("confidence")),
                )
                for found in (as_record(found, "an annotation") for found in listed)
            ]
        except RowError as error:
            builder.leave_out(path, place, error)
        else:
            images.append((LabelRow(path, {}, None, place), objects))
    add_images(builder, images, regions=regions)


def _centred_box(coordinates: object) -> Sequence[object]:
    box = as_record(coordinates, "'coordinates'")
    return corners_of_extent([box.get(key) for key in ("x", "y", "width", "height")], centred=True)
