"""Answers that are given directly, by a program or on the review page."""

from collections.abc import Mapping

import numpy as np

from fewtag.collection.answers import family_lines, resolve
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.records import Draw, Item, Problem, Tag
from fewtag.formats.matching import PathMatcher
from fewtag.learn.records import UNKNOWN
from fewtag.store.log import MERGING, Listing


def save_answers(
    workspace: Workspace,
    answers: Mapping[Item, Mapping[str, bool | None]],
    *,
    draws: Mapping[Item, Draw] | None = None,
    token: str | None = None,
    note: str = "",
) -> int:
    """Store the answers as one action, on disk when this returns, and give its id.

    A tag that is new joins the vocabulary. Saving a `token` again changes nothing.
    """
    with workspace.database.transaction():
        names = dict.fromkeys(name for tags in answers.values() for name in tags)
        ids = workspace.vocabulary.add(map(Tag, names), declared=True)
        listings = [
            Listing(
                item,
                {
                    ids[name]: UNKNOWN if value is None else int(value)
                    for name, value in tags.items()
                },
                draw=(draws or {}).get(item, Draw.UNKNOWN),
            )
            for item, tags in answers.items()
        ]
        return workspace.log.record_review(listings, token=token, note=note)


def undo(workspace: Workspace, action: int | None = None) -> int | None:
    """Take back a direct save, by default the latest, and give its id; None if there is none."""
    with workspace.database.transaction():
        standing = [entry.id for entry in workspace.log.review_history(-1)]
        if action is None and standing:
            action = standing[0]
        if action is None or action not in standing:
            return None
        workspace.log.set_undone(action, True)
        return action


def merge_tags(workspace: Workspace, name: str, into: str) -> None:
    """Make two tags one. An item with a yes to either keeps it, despite a no to the other.

    A no to a child says nothing of its parent, which keeps its own answers.
    """
    with workspace.database.transaction():
        before = resolve(workspace, [name, into])
        workspace.vocabulary.merge(name, into)
        after = resolve(workspace, [into]).values[:, 0]
        wanted = np.where((before.values == 1).any(axis=1), 1, after)
        if (0, 1) in family_lines(before.tags):
            wanted = before.values[:, 1]
        kept = {
            before.items[row]: {into: None if wanted[row] == UNKNOWN else bool(wanted[row])}
            for row in np.flatnonzero(wanted != after)
        }
        if kept:
            save_answers(workspace, kept, note=f"{MERGING}{name} into {into}")


def find_photo(workspace: Workspace, path: str) -> int:
    if (photo := workspace.catalogue.find(path)) is not None:
        return photo
    match = PathMatcher(workspace.catalogue.paths(), workspace.folder).match(path)
    if isinstance(match, Problem):
        raise InputError(f"{match.path}: {match.reason}")
    return workspace.catalogue.photo_at(match)
