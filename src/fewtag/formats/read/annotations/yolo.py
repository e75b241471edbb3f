"""YOLO: a text file of numbered classes and boxes for each image, and one file of class names."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import yaml

from fewtag.core.errors import InputError
from fewtag.formats.read.annotations.files_by_image import files_under, parsed_files
from fewtag.formats.read.annotations.objects import AnnotatedObject, add_images
from fewtag.formats.read.boxes import corners_around, corners_of_extent, to_number
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.options import ReadOptions
from fewtag.formats.read.refusals import RowError, naming, quoted
from fewtag.formats.read.text import decode_text, read_bytes

DESCRIPTIONS = (".yaml", ".yml")
_LISTS_OF_NAMES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_NO_LABELS = re.compile(r"(classes|labels|train|val|valid|test|readme.*|licen[cs]e.*)\.txt", re.I)
_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+-?[\d.]+(e-?\d+)?){4,}\s*$")
_FOLDERS_UP = 3


def label_files(folder: Path) -> list[Path]:
    """The text files that may each belong to an image."""
    return [path for path in files_under(folder, ".txt") if not _NO_LABELS.fullmatch(path.name)]


def is_yolo(data: bytes) -> bool:
    return _LINE.match(data.lstrip().partition(b"\n")[0]) is not None


def read_yolo(
    files: Sequence[Path],
    base: Path,
    builder: LabelSetBuilder,
    options: ReadOptions,
    description: Path | None = None,
) -> None:
    """An empty file is an image without objects. An image without a file is unlabelled."""
    description = description or _find_names(base)
    names = _names_in(description, options) if description else dict(enumerate(builder.tag_names))
    if not (names or builder.keep_unlabelled):
        raise InputError(
            "these YOLO files number their classes, and no data.yaml or classes.txt near them "
            "names those; list them with --tags, in their order"
        )
    builder.describe(f"YOLO, with the classes of {description.name if description else '--tags'}")
    for name in names.values():
        builder.cover(name, "the list of classes")

    def parse(data: bytes, place: str) -> list[AnnotatedObject]:
        lines = enumerate(decode_text(data, options.encoding).splitlines(), 1)
        return [
            _object(line.split(), f"{place}, line {n}", names) for n, line in lines if line.strip()
        ]

    add_images(builder, list(parsed_files(files, base, parse, builder)), regions=options.regions)


def _object(fields: list[str], place: str, names: dict[int, str]) -> AnnotatedObject:
    """A class, then a box or a polygon, then a detector's confidence or a pose's points."""
    try:
        number, *values = (to_number(float(field)) for field in fields)
    except (ValueError, RowError):
        values = []
    if len(values) < 4:
        raise InputError(f"{quoted(' '.join(fields))} is not a class and a box")
    if names and number not in names:
        raise InputError(f"class {fields[0]} is not among the {len(names)} that have names")
    is_pose = len(values) > 6 and len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2}
    guessed = len(values) % 2 == 1 and not is_pose and values.pop() < 1
    corners = partial(corners_around, values[::2], values[1::2])
    if is_pose or len(values) == 4:
        corners = partial(corners_of_extent, values[:4], centred=True)
    return AnnotatedObject([names[int(number)]] if names else [], place, corners, guessed, True)


def _find_names(base: Path) -> Path | None:
    """The nearest file of class names, in the labels' folder or a little above it."""
    base = base.resolve()
    for folder in [base, *base.parents[: _FOLDERS_UP - 1]]:
        described = (p for ending in DESCRIPTIONS for p in sorted(folder.glob(f"*{ending}")))
        for path in described:
            if path.is_file() and re.search(rb"(?m)^names\s*:", read_bytes(path)):
                return path
        for path in (folder / inner / name for inner in ("", "labels") for name in _LISTS_OF_NAMES):
            if path.is_file():
                return path
    return None


def _names_in(path: Path, options: ReadOptions) -> dict[int, str]:
    with naming(Path(path.name)):
        text = decode_text(read_bytes(path), options.encoding)
        if path.suffix.lower() not in DESCRIPTIONS:
            return dict(enumerate(map(str.strip, text.strip().splitlines())))
        try:
            # This loader keeps every value as text: a class can be called "no" or "007".
            document = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None
        names = document.get("names") if isinstance(document, dict) else None
        if isinstance(names, list):
            names = {str(number): name for number, name in enumerate(names)}
        if not isinstance(names, dict) or not all(
            key.isdecimal() and isinstance(name, str) for key, name in names.items()
        ):
            raise InputError("YAML, but not YOLO's: it has no list of 'names'")
        return {int(key): name for key, name in names.items()}
