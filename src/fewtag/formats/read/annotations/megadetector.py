"""MegaDetector's results, which AddaxAI and SpeciesNet also write: boxes that a model found."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from fewtag.core.errors import InputError
from fewtag.core.records import LabelRow
from fewtag.formats.read.annotations.json_values import Record, as_list, as_record, as_text
from fewtag.formats.read.annotations.objects import AnnotatedObject, add_objects
from fewtag.formats.read.boxes import corners_around, corners_of_extent, to_number
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.options import ReadOptions
from fewtag.formats.read.refusals import RowError, quoted

USUAL_CONFIDENCE = 0.2
"""The cut that MegaDetector's authors use with version 5, for a file that states none."""


def is_megadetector(document: object) -> bool:
    images = document.get("images") if isinstance(document, dict) else None
    return isinstance(images, list) and any(
        isinstance(image, dict) and "file" in image and {"detections", "failure"} & image.keys()
        for image in images[:20]
    )


def read_megadetector(document: Record, builder: LabelSetBuilder, options: ReadOptions) -> None:
    """Its boxes are regions. Only images that a person has checked, in AddaxAI, are labelled."""
    least = options.min_confidence
    least = _stated_cut(document) if least is None else least
    images = [image for image in document["images"] if isinstance(image, dict)]
    if not (builder.keep_unlabelled or any(map(_is_checked, images))):
        raise InputError(
            "these are MegaDetector's guesses, which are no labels; "
            "to describe its boxes, pass it to --regions"
        )
    builder.close_vocabulary()
    builder.describe(f"MegaDetector's results, from a confidence of {least:g}")
    for number, image in enumerate(images, 1):
        path, place = "", f"image {number}"
        try:
            path = as_text(image.get("file"), "its 'file'")
            if image.get("detections") is None:
                raise RowError(
                    f"the detector did not read it ({image.get('failure') or 'no reason'})"
                )
            detections = [as_record(x, "a detection") for x in as_list(image["detections"], "it")]
            objects = [
                AnnotatedObject(
                    [_name(detection, document) for detection in track],
                    place,
                    partial(_corners, track),
                    guessed=not _is_checked(image),
                    in_shares=True,
                )
                for track in _tracks(x for x in detections if to_number(x.get("conf")) >= least)
            ]
        except RowError as error:
            builder.leave_out(path, place, error)
            continue
        if objects or builder.keep_unlabelled or _is_checked(image):
            add_objects(builder, LabelRow(path, {}, None, place), objects, regions=options.regions)


def _tracks(detections: Iterable[Record]) -> Iterable[list[Record]]:
    """Each detection in a photo by itself, and all of a category in a clip's frames together."""
    tracks: dict[object, list[Record]] = {}
    for number, detection in enumerate(detections):
        in_clip = detection.get("frame_number") is not None
        tracks.setdefault(str(detection.get("category")) if in_clip else number, []).append(
            detection
        )
    return tracks.values()


def _corners(track: list[Record]) -> list[float]:
    corners = [x for detection in track for x in corners_of_extent(detection.get("bbox"))]
    return corners_around(corners[::2], corners[1::2])


def _is_checked(image: Record) -> bool:
    return image.get("manually_checked") is True


def _name(detection: Record, document: Record) -> str:
    """The likeliest class if the box was classified, or else the detector's category."""
    key, table = detection.get("category"), "detection_categories"
    if classes := as_list(detection.get("classifications"), "'classifications'"):
        key, table = next(iter(as_list(classes[0], "a class")), None), "classification_categories"
    names = as_record(document.get(table) or {}, quoted(table))
    key = as_text(key, "a category")
    return as_text(names.get(key, key), "a category's name")


def _stated_cut(document: Record) -> float:
    value: object = document
    for key in ("info", "detector_metadata", "typical_detection_threshold"):
        value = value.get(key) if isinstance(value, dict) else None
    with suppress(RowError):
        if 0 < (cut := to_number(value)) < 1:
            return cut
    return USUAL_CONFIDENCE
