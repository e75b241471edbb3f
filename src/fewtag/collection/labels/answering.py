"""Answers that are given directly, by a program or on the review page."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from fewtag.collection.labels.answers import resolve
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.records import Box, Draw, Item, Problem, Tag
from fewtag.formats.read.boxes import box_from_corners
from fewtag.formats.read.matching import PathMatcher
from fewtag.formats.read.refusals import RowError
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
                {ids[name]: _stored(name, value) for name, value in tags.items()},
                draw=(draws or {}).get(item, Draw.UNKNOWN),
            )
            for item, tags in answers.items()
        ]
        return workspace.log.record_review(listings, token=token, note=note)


def undo(workspace: Workspace, action: int | None = None) -> int | None:
    """Take back a direct save, by default the latest, and give its id; None if there is none."""
    with workspace.database.transaction():
        saves = [entry.id for entry in workspace.log.review_history(-1)]
        if action is None and saves:
            action = saves[0]
        if action is None or action not in saves:
            return None
        workspace.log.set_undone(action, True)
        return action


def merge_tags(workspace: Workspace, name: str, into: str) -> None:
    """Make two tags one. An item with a yes to either keeps it, despite a no to the other."""
    vocabulary = workspace.vocabulary

    def yeses(*names: str) -> set[Item]:
        table, ids = resolve(workspace), set(map(vocabulary.find, names))
        columns = [column for column, tag in enumerate(table.tags) if vocabulary.find(tag) in ids]
        return {table.items[row] for row in np.flatnonzero((table.values[:, columns] == 1).any(1))}

    with workspace.database.transaction():
        before = yeses(name, into)
        vocabulary.merge(name, into)
        if lost := before - yeses(into):
            kept = {item: {into: True} for item in lost}
            save_answers(workspace, kept, note=f"{MERGING}{name} into {into}")


def find_item(workspace: Workspace, path: str, box: Box | None) -> Item:
    photo = find_photo(workspace, path)
    if box is None:
        return Item(photo)
    if not workspace.options.regions:
        raise InputError("the collection describes whole images: call set_regions first")
    try:
        return Item(photo, box_from_corners(list(box)))
    except RowError as error:
        raise InputError(f"{path}: {error}") from None


def _stored(tag: str, answer: bool | None) -> int:
    if answer is None:
        return UNKNOWN
    if not isinstance(answer, Real | np.bool_) or answer not in (0, 1, UNKNOWN):
        raise InputError(f"the answer for {tag} must be True, False or None, not {answer!r}")
    return int(answer)


def find_photo(workspace: Workspace, path: str) -> int:
    if (photo := workspace.catalogue.find(path)) is not None:
        return photo
    match = PathMatcher(workspace.catalogue.paths(), workspace.folder).match(path)
    if isinstance(match, Problem):
        raise InputError(f"{match.path}: {match.reason}")
    return workspace.catalogue.photo_at(match)
