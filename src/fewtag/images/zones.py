"""Times, zones and shifts of a clock, as people and cameras write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple
from zoneinfo import ZoneInfo

from fewtag.core.errors import InputError

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)
_TIME = re.compile(
    r"\D*(\d{4})\D+(\d\d?)\D+(\d\d?)\D+(\d\d?)\D+(\d\d?)(?:[:.] ?(\d\d?)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?(?P<zone>.*?)(?: DST| STD)?",
    re.DOTALL | re.IGNORECASE,
)
_YEARS = range(1800, 2200)
_AMOUNT = r"(\d{1,7}(?:\.\d+)?)"
_SHIFT = re.compile(
    rf"([+-])(?=\d)(?:(\d\d?)y)?(?:{_AMOUNT}d)?(?:{_AMOUNT}h)?(?:{_AMOUNT}m(?:in)?)?(?:{_AMOUNT}s)?"
)
_LONGEST_SHIFT = timedelta(days=200 * 365)
_NO_ZONE = "unknown"


class Shift(NamedTuple):
    """What to add to the times of a camera whose clock was wrong."""

    years: int = 0
    rest: timedelta = timedelta(0)

    def applied_to(self, time: datetime) -> datetime:
        if self.years:
            month = time.replace(day=1)
            time += month.replace(year=time.year + self.years) - month
        return time + self.rest


def without_zone(clock: datetime, likely: timedelta | None = None) -> datetime:
    """A time in an unknown zone. It sorts among others as if it had the `likely` offset."""
    return clock.replace(tzinfo=_unknown_zone(likely or timedelta(0)))


def has_zone(moment: datetime) -> bool:
    return moment.tzname() != _NO_ZONE


@cache
def _unknown_zone(offset: timedelta) -> timezone:
    return timezone(offset, _NO_ZONE)


def parse_time(text: str) -> datetime | None:
    """A time of EXIF or XMP, with its zone if it has one. Zeros, or a day alone, give None."""
    if (match := _TIME.fullmatch(text)) and int(match[1]) in _YEARS:
        year, month, day, hour, minute, second = (int(x or 0) for x in match.groups()[:6])
        if hour == 24:  # Some cameras number the first hour of a day so.
            hour = 0
        elif match["half"] and hour <= 12:
            hour = hour % 12 + 12 * (match["half"] in "pP")
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, 0, parse_offset(match["zone"]))
    return None


def parse_clock(text: str) -> tuple[str, Shift]:
    """`north=+1h` gives `north/`, with which that folder's paths start, and its shift."""
    name, _, amount = text.rpartition("=")
    parts = PurePosixPath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/")).parts
    amount = amount.replace(" ", "").replace("\N{MINUS SIGN}", "-").lower()
    if name and (match := _SHIFT.fullmatch("+0s" if amount == "0" else amount)):
        years, days, hours, minutes, seconds = (float(x or 0) for x in match.groups()[1:])
        rest = timedelta(days, round(3600 * hours + 60 * minutes + seconds))
        if rest <= _LONGEST_SHIFT:
            sign = -1 if match[1] == "-" else 1
            return "".join(f"{x}/" for x in parts), Shift(sign * int(years), sign * rest)
    raise InputError(
        "--clock takes a subfolder and what to add to its times, such as north=+1h, "
        f"south=-2d3h30m or .=+1y, not '{text}'"
    )


def parse_offset(text: str) -> timezone | None:
    """`+02:00`, `-0700`, `UTC+2` or `Z`."""
    if (text := text.strip().replace("\N{MINUS SIGN}", "-")).upper() in ("Z", "UTC", "GMT"):
        return timezone(timedelta(0))
    if not (match := _OFFSET.fullmatch(text)):
        return None
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def parse_zone(text: str) -> tzinfo:
    """An offset, or a name of the IANA database."""
    try:
        return parse_offset(text) or ZoneInfo(text.strip())
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"there is no time zone '{text}': give a name such as Europe/Madrid, "
            "or an offset such as +02:00"
        ) from None
