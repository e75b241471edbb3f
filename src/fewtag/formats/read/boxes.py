"""Boxes and sizes from the numbers that label files hold."""

import math
import re
import unicodedata
from collections.abc import Sequence

from fewtag.core.records import Box
from fewtag.formats.read.refusals import RowError, quoted

MAX_COORDINATE = 2**31 - 1

# 1.300 may be 1300 from a spreadsheet, since programs write decimals without trailing zeros.
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9](,\d{3}|\.(?!000)\d\d0)")


def to_number(value: object) -> float:
    """A coordinate, from a number or from text with a decimal point or comma."""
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


def box_from_extent(extent: Sequence[object]) -> Box:
    """The box `x, y, width, height`."""
    x, y, width, height = _four_numbers(extent)
    return box_from_corners([x, y, x + width, y + height])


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
