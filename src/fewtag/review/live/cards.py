"""How an item is named and described to the page."""

import re
from dataclasses import dataclass

from fewtag.core.errors import InputError
from fewtag.core.records import Area, Box, Item
from fewtag.images.kinds import is_clip
from fewtag.images.stacks.drawing import cover_page
from fewtag.index.items import ItemTable
from fewtag.pipeline.evidence import item_box

_ID = re.compile(r"[0-9]{1,15}(?:(?:-[0-9]{1,9}){4})?")
_SECONDS = re.compile(r"[0-9]{1,6}(?:\.[0-9]+)?")


@dataclass(frozen=True)
class Card:
    """An image or a region, with the size of what is shown and, in a grid, one tag's state."""

    id: str
    path: str
    box: Box | None
    width: int
    height: int
    is_clip: bool
    pages: int
    cover: int
    """The page that is shown unless another is asked for."""
    probability: float | None = None
    guess: bool = False
    answer: bool | None = None
    where: Area | None = None
    when: float | None = None
    """The evidence for the tag, and its second in a clip or its page in a stack."""


def card_at(table: ItemTable, row: int) -> Card:
    item, file = table.items[row], table.files[row]
    xmin, ymin, xmax, ymax = item_box(table, row)
    views = is_clip(file.path), file.pages, cover_page(file.kind, file.pages)
    return Card(item_id(item), file.path, item.box, xmax - xmin, ymax - ymin, *views)


def item_id(item: Item) -> str:
    """The photo's number in the catalogue, then the box if there is one."""
    return "-".join(map(str, (item.photo, *(item.box or ()))))


def parse_id(text: str) -> Item:
    if not _ID.fullmatch(text):
        raise InputError("that is not the id of an image")
    photo, *box = map(int, text.split("-"))
    return Item(photo, Box(*box) if box else None)


def parse_area(text: str) -> Area:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise InputError("an area is four numbers: left, top, right, bottom") from None
    return checked_area((left, top, right, bottom))


def parse_time(text: str) -> float:
    if not _SECONDS.fullmatch(text):
        raise InputError("a time is a number of seconds")
    return float(text)


def checked_area(area: Area) -> Area:
    left, top, right, bottom = area
    if not (0 <= left <= right <= 1 and 0 <= top <= bottom <= 1):
        raise InputError("an area is left, top, right and bottom, as shares of the image")
    return area
