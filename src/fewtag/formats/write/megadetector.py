"""MegaDetector's batch format 1.4, with the tags as classifications."""

import json
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path

from fewtag.core.records import UNSURE, Box, GivenTag, LocatedTag, Problem, TaggedItem
from fewtag.core.tags import LEVEL_SEPARATOR, most_specific
from fewtag.formats.read.annotations.json_values import Record
from fewtag.formats.write.outputs import open_output

_CATEGORIES = {"animal": "1", "human": "2", "vehicle": "3"}
_WORDS = {
    "human": "human,person,people,homo sapiens,hiker,walker,cyclist,hunter,ranger,researcher",
    "vehicle": "vehicle,car,truck,lorry,tractor,atv,motorcycle,motorbike,bicycle,bike",
}
_KINDS = {x + s: kind for kind, its in _WORDS.items() for x in its.split(",") for s in ("", "s")}
_LEAST = 0.03
"""Timelapse discards what has less, and shows an image that is left with nothing as empty."""
_THRESHOLDS = {"typical_detection_threshold": _LEAST, "conservative_detection_threshold": _LEAST}


def kind_of(tag: str) -> str:
    """Animal, human or vehicle: the three that camera-trap formats tell apart."""
    levels = tag.casefold().split(LEVEL_SEPARATOR)
    return next((_KINDS[level] for level in levels if level in _KINDS), "animal")


def write_megadetector(
    path: Path,
    items: Iterable[TaggedItem],
    tags: Sequence[str],
    failures: Iterable[Problem],
    frame_rate: Callable[[str], float | None],
    found_empty: Container[tuple[str, Box | None]] = (),
) -> None:
    """`items` are in the order of their paths. `frame_rate` gives None for a photo."""
    # Timelapse warns if the first class has the name of a detection category, such as "person".
    classes = [UNSURE, *(tag for tag in tags if tag.casefold() != "animal")]
    numbers = {tag: str(number) for number, tag in enumerate(classes)}
    head = {
        "info": {
            "format_version": "1.4",
            "classifier": "fewtag",
            "detector_metadata": _THRESHOLDS,
            "classifier_metadata": {"typical_classification_threshold": _LEAST},
        },
        "detection_categories": {"1": "animal", "2": "person", "3": "vehicle"},
        "classification_categories": {number: tag for tag, number in numbers.items()},
    }

    def image(file: str, its_items: Iterable[TaggedItem], failure: str = "") -> Record:
        rate = frame_rate(file)
        shown = (item for item in its_items if item[:2] not in found_empty)
        found = [each for item in shown for each in _detections(item, numbers, rate)]
        record = {"failure": failure, "detections": None} if failure else {"detections": found}
        return {"file": file, **({} if rate is None else {"frame_rate": rate}), **record}

    images = chain(
        (image(file, its_items) for file, its_items in groupby(items, lambda item: item.path)),
        (image(file, (), reason) for file, reason in failures),
    )
    with open_output(path) as output:
        output.write(json.dumps(head, indent=1).removesuffix("\n}") + ',\n "images": [')
        output.writelines(f"{',' if n else ''}\n  {json.dumps(x)}" for n, x in enumerate(images))
        output.write("\n ]\n}\n")


def _detections(item: TaggedItem, numbers: dict[str, str], rate: float | None) -> Iterator[Record]:
    """A given box is one detection. In a whole image each tag is, at its evidence."""
    names = most_specific([tag.name for tag in item.tags])
    tags = sorted((tag for tag in item.tags if tag.name in names), key=_confidence, reverse=True)
    tags = tags or [tag._replace(name=UNSURE) for tag in item.unsure[:1]]
    for together in [tags] if item.box else [[tag] for tag in tags]:
        first = together[0] if together else None
        where, when = (first.where, first.when) if isinstance(first, LocatedTag) else (None, None)
        xmin, ymin, xmax, ymax = item.box or where or Box(0, 0, *item.size)
        extent = zip((xmin, ymin, xmax - xmin, ymax - ymin), item.size * 2, strict=True)
        detection: Record = {
            "category": _CATEGORIES[kind_of(first.name if first else "")],
            "conf": _confidence(first) if first else _LEAST,
            "bbox": [round(pixels / side, 6) for pixels, side in extent],
        }
        if classes := [[numbers[x.name], _confidence(x)] for x in together if x.name in numbers]:
            detection["classifications"] = classes
        if rate is not None:
            detection["frame_number"] = round((when or 0) * rate)
        yield detection


def _confidence(tag: GivenTag | LocatedTag) -> float:
    """The format cannot say who gave a tag, and its readers hide what has a low confidence."""
    return 1.0 if tag.by_person else min(max(round(tag.confidence, 3), _LEAST), 0.999)
