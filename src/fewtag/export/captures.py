"""Where and when each file of a survey was taken."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import NamedTuple

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import Problem
from fewtag.core.sites import site_of
from fewtag.formats.write.events import Capture, without_zone
from fewtag.images.kinds import is_clip
from fewtag.images.metadata import read_embedded
from fewtag.images.video import open_clip
from fewtag.project.workspace import Workspace

_SAME_TRIGGER = timedelta(minutes=2)


class StatedTime(NamedTuple):
    """What a file's header says."""

    path: str
    clock: datetime
    """With its zone, if the file states one."""
    length: timedelta = timedelta(0)

    @property
    def claims_utc(self) -> bool:
        return is_clip(self.path) and self.clock.tzinfo == UTC


def find_captures(
    workspace: Workspace, tagged: Container[str], zone: tzinfo | None
) -> tuple[list[Capture], list[Problem]]:
    """The tagged files that have a time, and the others. `zone` is for files that state none."""
    sites, left_out = defaultdict(list), []
    untagged = "it was not among the tagged images"
    untagged += ": does --regions list it?" if workspace.options.regions else ""
    for file in workspace.catalogue.files():
        if file.companion or file.pixels is None:
            continue
        if file.path not in tagged:
            left_out.append(Problem(file.path, untagged))
        elif file.taken_at is None:
            left_out.append(Problem(file.path, "it has no capture time"))
        else:
            clock = datetime(1970, 1, 1) + timedelta(seconds=file.taken_at)
            sites[site_of(file.path) or "."].append(stated_time(workspace.folder, file.path, clock))
    return [x for site, files in sites.items() for x in _at_site(site, files, zone)], left_out


def stated_time(folder: Path, path: str, clock: datetime) -> StatedTime:
    """The state keeps only the `clock`, so the zone and a clip's length are read from the file."""
    with suppress(UnreadableImageError, OSError, OverflowError):
        if not is_clip(path):
            return StatedTime(path, clock.replace(tzinfo=read_embedded(folder / path).zone))
        with open_clip(folder / path) as clip:
            length = timedelta(seconds=max(round(clip.seconds), 0))
            return StatedTime(path, clip.stated_time or clock, length)
    return StatedTime(path, clock)


def _at_site(site: str, files: list[StatedTime], zone: tzinfo | None) -> Iterator[Capture]:
    """The files of one camera, on its local clock."""
    clips = [file for file in files if file.claims_utc]
    others = [file for file in files if not file.claims_utc]
    offsets = Counter(file.clock.utcoffset() for file in others if file.clock.tzinfo)
    usual = offsets.most_common(1)[0][0] if offsets else None

    def local(clock: datetime) -> datetime:
        if clock.tzinfo or zone:
            return _fixed(clock.replace(tzinfo=clock.tzinfo or zone))
        return without_zone(clock, usual)

    starts = [local(file.clock) for file in others]
    in_order = sorted(starts)
    if shown_in := zone if usual is None else timezone(usual):
        as_utc = [_fixed(clip.clock.astimezone(shown_in)) for clip in clips]
        as_local = [_fixed(clip.clock.replace(tzinfo=shown_in)) for clip in clips]
        # Many cameras put their own clock where the format wants UTC. Their photos show which.
        starts += max(as_utc, as_local, key=lambda times: _count_near(times, in_order))
    else:
        # A camera whose photos state no zone does not know UTC either.
        starts += [without_zone(clip.clock) if others else clip.clock for clip in clips]
    for file, start in zip([*others, *clips], starts, strict=True):
        yield Capture(file.path, site, start, start + file.length)


def _fixed(moment: datetime) -> datetime:
    """With a plain offset, so that differences are right across a change of daylight saving."""
    return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta(0)))


def _count_near(times: list[datetime], in_order: list[datetime]) -> int:
    return sum(
        bisect_left(in_order, time - _SAME_TRIGGER) < bisect_left(in_order, time + _SAME_TRIGGER)
        for time in times
    )
