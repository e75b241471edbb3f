"""Each file's capture time, from all that states one and from the person's corrections."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.garbage_collection import collector_paused
from fewtag.core.records import FoundFile
from fewtag.core.sites import site_of
from fewtag.core.wording import listed
from fewtag.images.find import excluder
from fewtag.images.kinds import is_clip
from fewtag.images.zones import Shift, parse_clock, parse_zone
from fewtag.index.times.cameras import Clock, StatedTime, on_one_clock, unset_times
from fewtag.index.times.headers import read_header_times
from fewtag.index.times.side_files import find_side_files, is_takeout, read_side_time
from fewtag.project.fingerprint import Input, fingerprint
from fewtag.project.workspace import Workspace
from fewtag.store.times import HeaderTime, TimeStore

_SETTLED = "times_settled"
_DAMAGED = "damaged"
"""Stored in place of a side file's time."""
_NO_TIME = "it has no capture time"
_NEEDS_EXIFTOOL = f"{_NO_TIME} in EXIF: install the exiftool program, to read its maker note"


class CaptureTimes(NamedTuple):
    times: dict[str, datetime]
    """By path, on the local clock. See `without_zone` for those whose zone is not known."""
    lacking: dict[str, str]
    """Why each other file has none."""


class _Sources(NamedTuple):
    headers: list[HeaderTime]
    beside: dict[str, list[tuple[str, Clock]]]
    """By an image's path, the times of its side files."""
    damaged: dict[str, str]
    """By an image's path, a side file that cannot be read."""


@collector_paused()
def settle_times(workspace: Workspace) -> None:
    """Bring the catalogue's times up to date with the files and the options."""
    options, catalogue = workspace.options, workspace.catalogue
    revision, sources = catalogue.revision, _read_sources(workspace)
    unread = sum(header.time is None for header in sources.headers)
    inputs = options.clock, options.timezone, repr(sources.beside).encode(), unread
    if workspace.database.setting(_SETTLED) == fingerprint(workspace, Input.FILES, *inputs):
        return
    times = _resolve(sources, options.clock, options.timezone).times
    with workspace.database.transaction():
        # If another process has read files meanwhile, it settles them all when it has done.
        if catalogue.revision == revision:
            catalogue.set_capture_times(times)
            workspace.database.remember(_SETTLED, fingerprint(workspace, Input.FILES, *inputs))


@collector_paused()
def capture_times(workspace: Workspace, clocks: Sequence[str], zone: str | None) -> CaptureTimes:
    """Of the files that have been read. `clocks` and `zone` are the values of those options."""
    return _resolve(_read_sources(workspace), clocks, zone)


def check_clocks(workspace: Workspace, clocks: Sequence[str]) -> None:
    """A misspelt or renamed folder would leave its camera's times wrong without a word."""
    is_excluded = excluder(workspace.options.exclude)
    for folder, shift in dict(map(parse_clock, clocks)).items():
        name, paths = folder.removesuffix("/"), map(_composed, workspace.catalogue.paths())
        if any(shift) and not (is_excluded(name) or any(x.startswith(folder) for x in paths)):
            raise InputError(
                f"--clock names '{name}', which is no folder of images in {workspace.folder}. "
                f"If an earlier command gave it, end it with --clock '{name}=0'"
            )


def _read_sources(workspace: Workspace) -> _Sources:
    """Only what has changed is read: the rest is in the state."""
    store, folder = TimeStore(workspace.database), workspace.folder
    headers = store.headers()
    if unread := [header.path for header in headers if header.time is None]:
        found = read_header_times(folder, unread, workspace.progress)
        store.record_headers([(path, _text(moment)) for path, moment in found])
        headers = store.headers()
    timeless = {header.path for header in headers if not header.time}
    side_files = find_side_files(folder, [header.path for header in headers], timeless)
    known, texts = store.side_times(), dict[FoundFile, str]()
    for file in (file for files in side_files.values() for file in files):
        with suppress(OSError):
            try:
                texts[file] = known[file] if file in known else _text(read_side_time(folder, file))
            except InputError:
                texts[file] = _DAMAGED
    if texts != known:
        store.replace_side_times(texts)
    damaged = {path: x for path, its in side_files.items() for x in its if texts.get(x) == _DAMAGED}
    if new := sorted({file.path for file in damaged.values() if file not in known}):
        workspace.progress.note(f"Damaged, and so without a capture time: {listed(new)}")
    texts = {file: text for file, text in texts.items() if text != _DAMAGED}
    beside = {
        path: [(texts[x], Clock.UTC if is_takeout(x) else Clock.LOCAL) for x in its if texts.get(x)]
        for path, its in side_files.items()
    }
    beside = {path: times for path, times in beside.items() if times}
    return _Sources(headers, beside, {path: file.path for path, file in damaged.items()})


def _resolve(sources: _Sources, clocks: Sequence[str], zone: str | None) -> CaptureTimes:
    shifts, found = dict(map(parse_clock, clocks)), CaptureTimes({}, {})
    sites: dict[str, list[StatedTime]] = defaultdict(list)
    folders: dict[str, tuple[str, Shift | None]] = {}
    for header in sources.headers:
        if (folder := header.path.rpartition("/")[0]) not in folders:
            folders[folder] = site_of(header.path), _shift_at(f"{folder}/", shifts)
        site, shift = folders[folder]
        if stated := _stated(header, sources.beside.get(header.path, ()), shift):
            sites[site].append(stated)
        elif damaged := sources.damaged.get(header.path):
            found.lacking[header.path] = f"{_NO_TIME}, and {damaged} is damaged"
        else:
            found.lacking[header.path] = _NEEDS_EXIFTOOL if header.time is None else _NO_TIME
    default_zone = parse_zone(zone) if zone else None
    for site, files in sites.items():
        if unset := unset_times(files):
            files = [file for file in files if file.path not in unset]
            clock = f"the clock at {site}" if site else "the camera's clock"
            found.lacking.update((x, f"{clock} was not set: {why}") for x, why in unset.items())
        found.times.update(on_one_clock(files, default_zone))
    return found


def _stated(
    header: HeaderTime, beside: Sequence[tuple[str, Clock]], shift: Shift | None
) -> StatedTime | None:
    """A sidecar's correction, or else the camera's time with its shift."""
    path, photo, text = header
    time, clock = datetime.fromisoformat(text) if text else None, Clock.LOCAL
    if time and time.tzinfo == UTC and is_clip(path):
        clock = Clock.CLAIMED_UTC
    for text, its_clock in beside:
        other = datetime.fromisoformat(text)
        if its_clock is Clock.UTC:
            time, clock = (time, clock) if time else (other, its_clock)
        elif not (time and _repeats(other, time)):
            zone = other.tzinfo or (time.tzinfo if time and clock is Clock.LOCAL else None)
            return StatedTime(path, photo, other.replace(tzinfo=zone))
        elif other.tzinfo and not (time.tzinfo and other.utcoffset() == UTC.utcoffset(None)):
            time, clock = other, Clock.LOCAL
    if time is None:
        return None
    return StatedTime(path, photo, shift.applied_to(time) if shift else time, clock)


def _repeats(sidecar: datetime, own: datetime) -> bool:
    """Managers copy the time into every sidecar, in their own way. That corrects nothing."""
    return sidecar == own or sidecar.replace(tzinfo=None) == own.replace(tzinfo=None)


def _shift_at(folder: str, shifts: Mapping[str, Shift]) -> Shift | None:
    """That of the innermost folder that has one."""
    above = [
        name for name, its in shifts.items() if any(its) and _composed(folder).startswith(name)
    ]
    return shifts[max(above, key=len)] if above else None


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def _text(moment: datetime | None) -> str:
    return moment.isoformat(timespec="seconds") if moment else ""
