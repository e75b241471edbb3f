"""Passing a whole image's answers on to a detector's boxes in it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fewtag.core.records import GivenTag, Item, TaggedItem
from fewtag.core.tags import most_specific
from fewtag.index.items import ItemTable
from fewtag.labels.answers import AnswerTable
from fewtag.learn.records import UNKNOWN

_BY_ROW = ("values", "strength", "random", "chosen", "partial")


def with_inherited(answers: AnswerTable, table: ItemTable) -> AnswerTable:
    """Give each box its image's answers, where it has none of its own.

    A no holds for every box. The yeses do if there is one box, or one species: else nobody knows
    which box shows which.
    """
    if not table.searched:
        return answers
    boxes, place_of = _boxes(table), {item: place for place, item in enumerate(answers.items)}
    pairs = [
        (item, place)
        for place, image in enumerate(answers.items)
        if image.box is None
        for item in boxes.get(image.photo, ())
    ]
    new = [(item, place) for item, place in pairs if item not in place_of]
    rows = [*range(len(answers.items)), *(place for _, place in new)]
    place_of |= {item: place for place, (item, _) in enumerate(new, len(answers.items))}
    arrays = {name: getattr(answers, name)[rows] for name in _BY_ROW}
    values, strength = arrays["values"], arrays["strength"]
    values[len(answers.items) :] = UNKNOWN
    for item, image in pairs:
        own, yes = place_of[item], values[image] == 1
        species = most_specific([answers.tags[column] for column in np.flatnonzero(yes)])
        is_clear = (len(boxes[item.photo]) == 1 or len(species) == 1) and 1 not in values[own]
        taken = (values[own] == UNKNOWN) & (is_clear | ~yes)
        values[own, taken], strength[own, taken] = values[image, taken], strength[image, taken]
    return replace(answers, items=[*answers.items, *(item for item, _ in new)], **arrays)


def whole_image_lines(answers: AnswerTable, table: ItemTable) -> Iterator[TaggedItem]:
    """By path, the images without a box, and those with a person's yes that no box has taken."""
    if not table.searched:
        return
    boxes, said = _boxes(table), dict(zip(answers.items, answers.values == 1, strict=True))
    nothing = np.zeros(len(answers.tags), bool)
    sizes = {file.photo: (file.width, file.height) for file in table.searched if file.pixels}
    for file in table.searched:
        left = said.get(Item(file.photo), nothing)
        for item in boxes.get(file.photo, ()):
            left = left & ~said.get(item, nothing)
        if left.any() or file.photo not in boxes:
            tags = (GivenTag(answers.tags[column], 1.0, True) for column in np.flatnonzero(left))
            yield TaggedItem(file.path, None, sizes[file.photo], tuple(tags))


def _boxes(table: ItemTable) -> dict[int, list[Item]]:
    """The detector's boxes, by photo."""
    boxes: dict[int, list[Item]] = {}
    for row in np.unique(table.line_rows).tolist():
        if (item := table.items[row]).box:
            boxes.setdefault(item.photo, []).append(item)
    return boxes
