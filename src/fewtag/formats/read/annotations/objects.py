"""Annotated objects, as COCO, VOC and Label Studio list them, as tags of images or of boxes."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fewtag.core.records import Box, LabelRow
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError


class AnnotatedObject(NamedTuple):
    """Something seen in an image, with the tags that a person gave it."""

    tags: Sequence[str]
    place: str
    box: Callable[[], Box]
    """Called only when boxes are wanted: a bad box does not spoil the image's tag."""


def is_background(name: str) -> bool:
    """Whether a class is the filler that segmentation tools add, such as `_background_`."""
    return name.startswith("_") and name.strip("_ ").casefold() in ("background", "ignore")


def add_objects(
    builder: LabelSetBuilder, image: LabelRow, objects: Iterable[AnnotatedObject], *, regions: bool
) -> None:
    """Add one row for the image, or with `regions` one for each of its objects."""
    if not regions:
        answers = dict(image.answers)
        for found in objects:
            answers = {**builder.yeses(found.tags, found.place), **answers}
        builder.add(LabelRow(image.path, answers, None, image.place, image.size))
        return
    for found in objects:
        answers = builder.yeses(found.tags, found.place)
        try:
            row = LabelRow(image.path, answers, found.box(), found.place, image.size)
        except RowError as error:
            builder.leave_out(image.path, found.place, error)
            continue
        if answers:
            builder.add(row)
        else:
            builder.add_unlabelled(row)
