"""Keeping the names that `discover` proposed from coming back as labels, in whatever columns."""

import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.tags import tag_key
from fewtag.labels.imports.imported import Imported
from fewtag.labels.imports.sources import short_name
from fewtag.project.workspace import Workspace

_PROPOSALS = "proposed_names"
_FEW, _MOST, _WHOLE = 3, 0.75, 0.9
_TICK = 2
"""The seconds to which some file systems round a time."""


def keep_proposals(workspace: Workspace, names: Iterable[tuple[str, str | None]]) -> None:
    """Note the name, if any, that has just been proposed for each path."""
    photo_at, photos = {x.path: x.photo for x in workspace.catalogue.files()}, defaultdict(list)
    for path, name in names:
        if name:
            photos[tag_key(name)].append(photo_at[path])
    if photos:
        workspace.database.remember(_PROPOSALS, {"time": time.time(), "photos": photos})


def refuse_cluster_names(workspace: Workspace, imported: Imported, path: Path) -> None:
    """Ask about a table that repeats the proposals, under their heading or for whole clusters.

    A person who labels a few pictures may well use the same words.
    """
    kept = workspace.exists and workspace.database.setting(_PROPOSALS)
    if not (kept and imported.labels.headings):
        return
    if path.is_file() and (
        workspace.log.details(imported.source) or path.stat().st_mtime < kept["time"] - _TICK
    ):
        return
    proposed = {photo: name for name, photos in kept["photos"].items() for photo in photos}
    photo_at = {file.path: file.photo for file in workspace.catalogue.files()}
    rows = [(photo_at[file], row) for file, row in imported.matched if photo_at[file] in proposed]
    echoes = [
        proposed[photo]
        for photo, row in rows
        if [tag_key(tag) for tag, is_yes in row.answers.items() if is_yes] == [proposed[photo]]
    ]
    is_whole = len(echoes) >= _WHOLE * sum(len(kept["photos"][name]) for name in set(echoes))
    is_copy = is_whole and len(echoes) > _FEW and len(echoes) >= _MOST * len(rows)
    if is_copy or (echoes and "name" in imported.labels.headings):
        raise InputError(
            f"{short_name(workspace, imported.source)}: {len(echoes):,} of its rows have just the "
            "name that fewtag proposed for their cluster. If a person checked every row, pass "
            "--all-rows (in Python, all_rows=True). Otherwise, empty the rows that nobody checked"
        )
