"""Tags for other programs, each with its confidence and with who gave it: person or model.

An export lists only the tags that were given. It is marked `partial`, so that reading it back
never turns what the model left out into a person's no.
"""

import json
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from fewtag.core.errors import InputError
from fewtag.core.records import UNSURE, Box, GivenTag, LocatedTag, TaggedItem, written_confidence
from fewtag.formats.read.annotations.json_values import Record
from fewtag.formats.read.tabular.cells import MODEL, PERSON, join_tags
from fewtag.formats.write.label_studio import tasks_of
from fewtag.formats.write.outputs import open_output, write_table

FORMATS = ("csv", "jsonl", "coco", "labelstudio")

_to_json: Callable[[object], str] = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def write_export(
    format: str,
    path: Path,
    items: Iterable[TaggedItem],
    tags: Sequence[str],
    *,
    regions: bool,
    folder_name: str = "",
    found_empty: Container[tuple[str, Box | None]] | None = None,
) -> None:
    """Write `items` in one of FORMATS. `tags` is the vocabulary, with every tag that is given.

    `found_empty` holds the items that a person, and not just the model, found to have no tag.
    """
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if format == "csv":
        rows = ((x.path, x.box, cells) for x in items for cells in _csv_cells(x, found_empty))
        write_table(path, ["tag", "confidence", "given_by"], rows, regions=regions)
        return
    with open_output(path) as file:
        if format == "jsonl":
            file.writelines(f"{_to_json(_jsonl_record(item))}\n" for item in items)
        elif format == "coco":
            _write_coco(file, items, tags)
        else:
            _write_list(file, tasks_of(items, folder_name))
            file.write("\n")


def _csv_cells(
    item: TaggedItem, found_empty: Container[tuple[str, Box | None]] | None
) -> list[list[str]]:
    rows = [[join_tags([x.name]), str(written_confidence(x)), _given_by(x)] for x in item.tags]
    rows = rows or [[UNSURE, str(written_confidence(x)), MODEL] for x in item.unsure[:1]]
    judge = "" if found_empty is None else PERSON if item[:2] in found_empty else MODEL
    return rows or [["", "", judge]]


def _jsonl_record(item: TaggedItem) -> Record:
    box = item.box._asdict() if item.box else {}
    tags = list(map(_tag_record, item.tags))
    size = {"width": item.size[0], "height": item.size[1]}
    unsure = {"unsure": [tag.name for tag in item.unsure]} if item.unsure else {}
    return {"path": item.path, **size, **box, "tags": tags, **unsure, "partial": True}


def _write_coco(file: TextIO, items: Iterable[TaggedItem], tags: Sequence[str]) -> None:
    """A tag of a whole image is an annotation whose box is the whole image."""
    categories = {tag: number for number, tag in enumerate(tags, 1)}
    images: dict[str, Record] = {}

    def annotations() -> Iterator[Record]:
        for item in items:
            size = {"width": item.size[0], "height": item.size[1]}
            image: Record = {"id": len(images) + 1, "file_name": item.path, **size}
            image = images.setdefault(item.path, image)
            if unsure := [tag.name for tag in item.unsure]:
                image["unsure"] = list(dict.fromkeys([*image.get("unsure", ()), *unsure]))
            xmin, ymin, xmax, ymax = item.box or Box(0, 0, *item.size)
            for tag in item.tags:
                yield {
                    "image_id": image["id"],
                    "category_id": categories[tag.name],
                    "bbox": [xmin, ymin, xmax - xmin, ymax - ymin],
                    "area": (xmax - xmin) * (ymax - ymin),
                    "iscrowd": 0,
                    "score": written_confidence(tag),
                    "given_by": _given_by(tag),
                }

    file.write('{"info": {"description": "Tags from fewtag", "partial": true},\n"licenses": [],\n')
    file.write('"categories": ')
    _write_list(file, ({"id": number, "name": tag} for tag, number in categories.items()))
    file.write(',\n"annotations": ')
    _write_list(file, ({"id": number, **rest} for number, rest in enumerate(annotations(), 1)))
    file.write(',\n"images": ')
    _write_list(file, images.values())
    file.write("}\n")


def _write_list(file: TextIO, records: Iterable[Record]) -> None:
    file.write("[")
    for number, record in enumerate(records):
        file.write(f"{',' if number else ''}\n{_to_json(record)}")
    file.write("\n]")


def _tag_record(tag: GivenTag | LocatedTag) -> Record:
    record: Record = {
        "name": tag.name,
        "confidence": written_confidence(tag),
        "given_by": _given_by(tag),
    }
    if isinstance(tag, LocatedTag):
        place = {"where": tag.where, "when": tag.when, "page": tag.page}
        record |= {key: x for key, x in place.items() if x is not None}
    return record


def _given_by(tag: GivenTag | LocatedTag) -> str:
    return PERSON if tag.by_person else MODEL
