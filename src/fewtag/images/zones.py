"""Time zones as people and cameras write them."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from fewtag.core.errors import InputError

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)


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
