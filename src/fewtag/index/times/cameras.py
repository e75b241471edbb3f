"""Putting the files of one camera on one clock, and noticing a clock that was never set."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from enum import Enum, auto
from typing import NamedTuple

from fewtag.images.zones import without_zone

_SAME_TRIGGER = timedelta(minutes=2)
_EPOCHS = (1904, 1970)
_RESET_YEARS = (1980, 2000)
"""Clocks also start again on 1 January of these, but real photos were taken in them too."""
_FEWEST_ALL_ALIKE, _MOST_IN_A_SECOND = 4, 30


class Clock(Enum):
    LOCAL = auto()
    UTC = auto()
    CLAIMED_UTC = auto()
    """A clip's. Many cameras put their local time where the format wants UTC."""


class StatedTime(NamedTuple):
    path: str
    photo: int
    time: datetime
    """With its zone, if one is stated."""
    clock: Clock = Clock.LOCAL


def unset_times(files: Sequence[StatedTime]) -> dict[str, str]:
    """By path, why a time cannot be that of the capture."""
    reasons, years = {}, {file.time.year for file in files}
    unset = years.intersection(_EPOCHS)
    for year in years.intersection(_RESET_YEARS):
        starts = any(file.time.timetuple()[:4] == (year, 1, 1, 0) for file in files)
        unset |= {year} if starts and year - 1 not in years else set()
    shots = Counter({file.photo: file.time for file in files}.values())
    most = _FEWEST_ALL_ALIKE - 1 if len(shots) == 1 else _MOST_IN_A_SECOND
    stuck = {time for time, count in shots.items() if count > most}
    if not (unset or stuck or 1969 in years):
        return {}
    for path, _, time, _ in files:
        if time in stuck:
            reasons[path] = f"it reads {time:%Y-%m-%d %H:%M:%S} in file after file"
        # West of Greenwich, the epoch falls on the day before.
        elif time.year in unset or time.timetuple()[:3] == (1969, 12, 31):
            reasons[path] = f"it is in {time.year}"
    return reasons


def on_one_clock(files: Sequence[StatedTime], zone: tzinfo | None) -> dict[str, datetime]:
    """Local times by path, all of which can be compared. `zone` is for files that state none."""
    local = [file for file in files if file.clock is Clock.LOCAL]
    stated = [file.time for file in local if file.time.tzinfo]
    if stated and len(stated) < len(files):
        stated.sort()

    def zone_near(time: datetime) -> tzinfo | None:
        """That of the nearest photo, since daylight saving changes it during a season."""
        if not stated:
            return zone
        time = time if time.tzinfo else time.replace(tzinfo=stated[0].tzinfo)
        after = bisect_left(stated, time)
        return min(stated[max(after - 1, 0) : after + 1], key=lambda x: abs(x - time)).tzinfo

    def from_local(time: datetime) -> datetime:
        if time.tzinfo:
            return time
        if zone:
            return _fixed(time.replace(tzinfo=zone))
        return without_zone(time, near.utcoffset(None) if (near := zone_near(time)) else None)

    def from_utc(time: datetime) -> datetime:
        return _fixed(time.astimezone(zone_near(time) or time.tzinfo))

    times = {file.path: from_local(file.time) for file in local}
    if clips := [file for file in files if file.clock is Clock.CLAIMED_UTC]:
        clocks = [clip.time.replace(tzinfo=None) for clip in clips]
        starts = [from_utc(clip.time) for clip in clips]
        if stated or zone:
            # The photos show which of the two the camera meant.
            as_local = [_fixed(time.replace(tzinfo=zone_near(time))) for time in clocks]
            photos = sorted(times.values())
            starts = max(starts, as_local, key=lambda each: _count_near(each, photos))
        elif local:
            # A camera whose photos state no zone does not know UTC either.
            starts = list(map(without_zone, clocks))
        times.update(zip((clip.path for clip in clips), starts, strict=True))
    return times | {file.path: from_utc(file.time) for file in files if file.clock is Clock.UTC}


def _fixed(moment: datetime) -> datetime:
    """With a plain offset, so that differences are right across a change of daylight saving."""
    return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta(0)))


def _count_near(times: list[datetime], in_order: list[datetime]) -> int:
    return sum(
        bisect_left(in_order, time - _SAME_TRIGGER) < bisect_left(in_order, time + _SAME_TRIGGER)
        for time in times
    )
