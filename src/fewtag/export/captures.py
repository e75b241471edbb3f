"""Where and when each file of a survey was taken."""

from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from fewtag.core.errors import InputError, UnreadableImageError
from fewtag.core.records import Problem
from fewtag.core.sites import site_of
from fewtag.core.wording import by_reason, listed
from fewtag.formats.write.events import Capture
from fewtag.images.kinds import is_clip
from fewtag.images.video import open_clip
from fewtag.index.times.resolving import capture_times, check_clocks
from fewtag.project.workspace import Workspace


def find_captures(
    workspace: Workspace, tagged: Container[str], clocks: Sequence[str], zone: str | None
) -> tuple[list[Capture], list[Problem]]:
    """The tagged files that have a time, and the others."""
    check_clocks(workspace, clocks)
    (times, lacking), captures, left_out = capture_times(workspace, clocks, zone), [], []
    untagged = "it was not among the tagged images"
    untagged += ": does --regions list it?" if workspace.options.regions else ""
    for path in sorted([*times, *lacking]):
        if path not in tagged:
            left_out.append(Problem(path, untagged))
        elif start := times.get(path):
            end = start + length_of(workspace.folder, path)
            captures.append(Capture(path, site_of(path) or ".", start, end))
        else:
            left_out.append(Problem(path, lacking[path]))
    return captures, left_out


def require_captures(captures: Sequence[Capture], left_out: Sequence[Problem]) -> None:
    if not captures:
        reasons = [f"{listed(paths)}: {why}" for why, paths in by_reason(left_out).items()]
        raise InputError(
            f"every file is left out, so the export would be empty. {listed(reasons, '; ')}"
        )


def length_of(folder: Path, path: str) -> timedelta:
    if is_clip(path):
        with suppress(UnreadableImageError, OverflowError), open_clip(folder / path) as clip:
            return timedelta(seconds=max(round(clip.seconds), 0))
    return timedelta(0)
