"""What a source of answers is called, and knowing it again after its file has moved."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewtag.core.records import LabelRow
from fewtag.project.workspace import Workspace
from fewtag.store.log import REVIEW

KEYWORDS, FOLDERS = "keywords", "folders"


def source_name(workspace: Workspace, source: str | os.PathLike[str]) -> str:
    """A word, or a file's path: relative if it lies in the folder, so that both can move."""
    if source in (KEYWORDS, FOLDERS, REVIEW):
        return str(source)
    path = Path(source).resolve()
    if path.is_relative_to(workspace.folder):
        return f"./{path.relative_to(workspace.folder).as_posix()}"
    return str(path)


def short_name(workspace: Workspace, source: str) -> str:
    """For messages. A source can be the folder itself."""
    return Path(source).name or workspace.folder.name


def place_of(workspace: Workspace, path: Path) -> str:
    """The way from the folder to a file, which stays the same when a whole project moves."""
    path = path.resolve()
    same_drive = path.anchor == workspace.folder.anchor
    return Path(os.path.relpath(path, workspace.folder) if same_drive else path).as_posix()


def kept_options(workspace: Workspace, path: Path) -> dict[str, Any]:
    """What this file was last read with, here or where it has been moved from."""
    log, place = workspace.log, place_of(workspace, path)
    moved = (
        name
        for name, *_ in log.sources()
        if log.details(name).get("place") == place
        or (Path(name).name == path.name and not (workspace.folder / name).exists())
    )
    details = log.details(source_name(workspace, path)) or log.details(next(moved, ""))
    return details.get("read_with", {})


def former_name(
    workspace: Workspace, path: Path, matched: Sequence[tuple[str, LabelRow]]
) -> str | None:
    """The known source that this file is, if it is new under its present name.

    It has that source's place in a project that was moved or copied. Or that source's file has
    gone, and this one has its name and some of its photos, or else most of its rows.
    """
    log, catalogue = workspace.log, workspace.catalogue
    known = [s.name for s in log.sources() if s.name not in (KEYWORDS, FOLDERS, REVIEW)]
    if source_name(workspace, path) in known:
        return None
    for name in known:
        if log.details(name).get("place") == place_of(workspace, path):
            return name
    gone = [name for name in known if not (workspace.folder / name).exists()]
    for name in sorted(gone, key=lambda name: Path(name).name != path.name):
        listings, earlier = log.standing(name), catalogue.earlier_photos()
        photos, unsure = {x.item.photo for x in listings}, catalogue.perhaps_answered()
        shared = [
            row
            for file, row in matched
            if file in unsure
            or not photos.isdisjoint((catalogue.photo_at(file), earlier.get(file)))
        ]
        if shared and Path(name).name == path.name:
            return name
        ids = {
            tag: workspace.vocabulary.find(tag) for tag in {t for x in shared for t in x.answers}
        }
        rows = {(x.path, frozenset(ids[t] for t in x.answers if x.answers[t])) for x in shared}
        merged = workspace.vocabulary.merged()
        before = [
            (x.named, frozenset(merged.get(t, t) for t in x.answers if x.answers[t] == 1))
            for x in listings
        ]
        if 2 * sum(row in rows for row in before) > len(before):
            return name
    return None
