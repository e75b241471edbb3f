"""Turning the annotated objects of COCO, YOLO and the like into labels of images or of boxes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.records import Area, LabelRow
from fewtag.formats.read.boxes import area_from_corners, box_from_corners
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError


def _no_box() -> Sequence[object]:
    raise RowError("it has no box")


class AnnotatedObject(NamedTuple):
    """Something seen in an image, with its tags."""

    tags: Sequence[str]
    place: str
    corners: Callable[[], Sequence[object]] = _no_box
    """Left, top, right and bottom. It is called late: a bad box does not spoil the image's tag."""
    guessed: bool = False
    """A machine gave the tags, and no person has checked them."""
    in_shares: bool = False
    """Whether the corners are shares of the image's width and height, and not pixels."""
    noes: Sequence[str] = ()


def is_background(name: str) -> bool:
    """Whether a class is the filler that segmentation tools add, such as `_background_`."""
    return name.startswith("_") and name.strip("_ ").casefold() in ("background", "ignore")


def is_a_guess(score: object) -> bool:
    """Tools give a person's annotation no score, or the score 1."""
    return isinstance(score, int | float) and score != 1


def add_images(
    builder: LabelSetBuilder,
    images: Sequence[tuple[LabelRow, Sequence[AnnotatedObject]]],
    *,
    regions: bool,
) -> None:
    """Add a whole source. An image without objects says no to every class."""
    builder.close_vocabulary()
    guessed = {found.guessed for _, objects in images for found in objects}
    if False not in guessed and builder.implies_no and not builder.keep_unlabelled:
        cause = "its annotations are a model's guesses" if guessed else "it has no annotation"
        raise InputError(f"{cause}, so it labels nothing")
    for image, objects in images:
        add_objects(builder, image, objects, regions=regions)


def add_objects(
    builder: LabelSetBuilder, image: LabelRow, objects: Sequence[AnnotatedObject], *, regions: bool
) -> None:
    """Add one row for the image, or with `regions` one for each of its objects."""
    checked = [found for found in objects if not found.guessed]
    builder.skip_predictions(sum(len(found.tags) for found in objects if found.guessed))
    if regions:
        for found in objects:
            _add_region(builder, image, found)
        # The source describes the whole image, so boxes that it no longer lists are withdrawn.
        builder.add_blank(image)
    elif checked or not objects:
        answers = {**image.answers, **answers_of(builder, checked)}
        partial = image.partial or len(checked) < len(objects)
        pointers = pointers_of(builder, checked, image.size)
        builder.add(replace(image, answers=answers, partial=partial, pointers=pointers))


def answers_of(
    builder: LabelSetBuilder, objects: Sequence[AnnotatedObject]
) -> dict[str, bool | None]:
    answers: dict[str, bool | None] = {}
    for found in objects:
        answers = dict.fromkeys(builder.yeses(found.noes, found.place), False) | answers
        answers |= builder.yeses(found.tags, found.place)
    return answers


def pointers_of(
    builder: LabelSetBuilder, objects: Iterable[AnnotatedObject], size: tuple[int, int] | None
) -> dict[str, tuple[Area, ...]]:
    """Each tag's boxes. One that covers the whole image points at nothing."""
    pointers: dict[str, tuple[Area, ...]] = {}
    for found in objects:
        with suppress(RowError):
            area = area_from_corners(found.corners(), (1, 1) if found.in_shares else size)
            for tag in builder.yeses(found.tags, found.place) if area != (0, 0, 1, 1) else ():
                pointers[tag] = (*pointers.get(tag, ()), area)
    return pointers


def _add_region(builder: LabelSetBuilder, image: LabelRow, found: AnnotatedObject) -> None:
    answers = {} if found.guessed else answers_of(builder, [found])
    row = replace(image, answers=answers, place=found.place)
    try:
        if found.in_shares:
            row = replace(row, area=area_from_corners(found.corners(), (1, 1)))
        else:
            row = replace(row, box=box_from_corners(found.corners()))
    except RowError as error:
        builder.leave_out(image.path, found.place, error)
        return
    if answers:
        builder.add(row)
    else:
        builder.add_unlabelled(row)
