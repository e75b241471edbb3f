"""Boxes and sizes from the numbers that label files hold."""

import math
import re
import unicodedata
from collections.abc import Sequence

from fewtag.core.records import Area, Box
from fewtag.formats.read.refusals import RowError, quoted

MAX_COORDINATE = 2**31 - 1

# 1.300 may be 1300 from a spreadsheet, since programs write decimals without trailing zeros.
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9](,\d{3}|\.(?!000)\d\d0)")


def to_number(value: object) -> float:
    """A coordinate, from a number or from text with a decimal point or comma."""
    if isinstance(value, float) and abs(value) <= MAX_COORDINATE:
        return value
    text = str(value).strip().replace("−", "-")
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise RowError(f"{quoted(value)} is ambiguous; write it without a thousands separator")
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        number = math.nan
    if not abs(number) <= MAX_COORDINATE:
        raise RowError(f"{quoted(value)} is not a coordinate")
    return number


def box_from_corners(corners: Sequence[object]) -> Box:
    """The box `xmin, ymin, xmax, ymax`, rounded to whole pixels."""
    numbers = _four_numbers(corners)
    if max(numbers) <= 1 and any(number % 1 for number in numbers):
        raise RowError("the box is in fractions of the image; give it in pixels")
    box = Box(*map(round, numbers))
    if box.xmin >= box.xmax or box.ymin >= box.ymax:
        raise RowError(f"the box {','.join(map(str, box))} is empty")
    return box


def area_from_corners(corners: Sequence[object], size: tuple[float, float] | None) -> Area:
    """`left, top, right, bottom` as shares of that width and height; without them, as given."""
    left, top, right, bottom = _four_numbers(corners)
    if size:
        shares = left / size[0], top / size[1], right / size[0], bottom / size[1]
        left, top, right, bottom = (round(min(max(share, 0), 1), 6) for share in shares)
    if left >= right or top >= bottom:
        raise RowError("the box is empty")
    return left, top, right, bottom


def corners_of_extent(extent: object, *, centred: bool = False) -> list[float]:
    """From `x, y, width, height`, where x and y are the top left corner or else the centre."""
    x, y, width, height = _four_numbers(extent)
    if centred:
        x, y = x - width / 2, y - height / 2
    return [x, y, x + width, y + height]


def corners_around(xs: Sequence[object], ys: Sequence[object]) -> list[float]:
    across, down = list(map(to_number, xs)), list(map(to_number, ys))
    if not across or len(across) != len(down):
        raise RowError("its points are not pairs of numbers")
    return [min(across), min(down), max(across), max(down)]


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """The size that a file states; None where it is missing or 0, as many tools leave it."""
    try:
        size = round(to_number(width)), round(to_number(height))
    except RowError:
        return None
    return size if min(size) > 0 else None


def _four_numbers(values: object) -> list[float]:
    if not isinstance(values, list | tuple) or len(values) != 4:
        raise RowError(f"a box is four numbers, not {quoted(values)}")
    return [to_number(value) for value in values]
