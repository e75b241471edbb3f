"""Which tags exclude each other. A group is remembered by its parent's id, so it follows renames.

A person's choice for a parent beats what the columns of a table suggest.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.exclusion import NO_GROUPS, TOP, TagGroups
from fewtag.core.records import Item, LabelSet, Problem
from fewtag.core.tags import LEVEL_SEPARATOR, ancestors
from fewtag.project.workspace import Workspace

_SINGLE_LABEL, _CHOSEN = "single_label", "one_of"
_FEWEST_TO_SUGGEST = 2


def group_parents(workspace: Workspace) -> set[int] | None:
    """The tags whose children exclude each other. None if all siblings do, also at the top."""
    if workspace.database.setting(_SINGLE_LABEL):
        return None
    chosen = {int(tag): on for tag, on in (workspace.database.setting(_CHOSEN) or {}).items()}
    wanted = dict.fromkeys(workspace.log.stated_groups(), True) | chosen
    return {tag for tag, on in wanted.items() if on}


def groups_of(workspace: Workspace, tags: Sequence[str]) -> TagGroups:
    """The vocabulary's groups among these tags. No group has "none of them" yet."""
    if (parents := group_parents(workspace)) is None:
        return TagGroups.under(tags, [TOP, *tags])
    if not parents:
        return NO_GROUPS
    return TagGroups.under(tags, [x for x in tags if workspace.vocabulary.find(x) in parents])


def grouped_tags(workspace: Workspace) -> set[int]:
    """The tags in use that are in a group."""
    tags = workspace.vocabulary.active()
    return {tags[column].id for column in groups_of(workspace, [x.name for x in tags]).columns}


def set_single_label(workspace: Workspace, on: bool) -> None:
    """Make all tags one group. With nested tags, an item has one line of them."""
    _remember(workspace, _SINGLE_LABEL, bool(on))


def set_one_of(workspace: Workspace, parent: str, on: bool) -> None:
    """Make a parent's children one group, or independent tags again."""
    with workspace.database.transaction():
        tag, *below = workspace.vocabulary.family(parent)
        if on and not below:
            raise InputError(
                f"'{tag.name}' has no tags below it, such as '{tag.name}{LEVEL_SEPARATOR}other'. "
                "To make all tags one group, use --single-label"
            )
        if not on and workspace.database.setting(_SINGLE_LABEL):
            raise InputError("all tags are one group: turn that off first, with --no-single-label")
        chosen = workspace.database.setting(_CHOSEN) or {}
        _remember(workspace, _CHOSEN, chosen | {str(tag.id): bool(on)})


def choices(workspace: Workspace) -> dict[str, Any]:
    """The settings that hold a person's groups."""
    return {name: workspace.database.setting(name) for name in (_SINGLE_LABEL, _CHOSEN)}


def take_from_source(workspace: Workspace, source: str, labels: LabelSet) -> None:
    """Keep the groups that a source states. One lasts until a row lists several of its tags."""
    find, before = workspace.vocabulary.find, set(workspace.log.details(source).get("one_of", ()))
    now = before.difference(map(find, labels.any_of)).union(filter(None, map(find, labels.one_of)))
    if now != before:
        workspace.log.keep_details(source, one_of=sorted(now))
        workspace.database.raise_revision()


def adopt_groups(workspace: Workspace, tags: Sequence[str], groups: TagGroups) -> None:
    """Give these tags, which must be in use, the groups of a model from elsewhere."""
    parents = {group.parent for group in groups}
    if TOP in parents or workspace.database.setting(_SINGLE_LABEL):
        set_single_label(workspace, TOP in parents)
    if TOP not in parents:
        for parent in parents | {group.parent for group in groups_of(workspace, tags)}:
            set_one_of(workspace, parent, parent in parents)


def looks_single_label(workspace: Workspace, tags: Sequence[str], answers: np.ndarray) -> bool:
    """Whether every labelled item has exactly one tag, and no group has been set or refused."""
    if workspace.database.setting(_SINGLE_LABEL) is not None or groups_of(workspace, tags):
        return False
    yes = answers == 1
    # A tag's parents come with it, and are no further tags.
    deepest = np.where(yes, [len(ancestors(tag)) + 1 for tag in tags], 0)
    alone = yes.any(1) & (yes.sum(1) == deepest.max(1))
    return bool(alone.all()) and len(np.unique(deepest.argmax(1))) >= _FEWEST_TO_SUGGEST


def clashes(
    workspace: Workspace, items: Sequence[Item], tags: Sequence[str], answers: np.ndarray
) -> Iterator[Problem]:
    """The items to which one import or save gives several tags of a group."""
    for group in groups_of(workspace, tags):
        yes = answers[:, group.columns] == 1
        for row in np.flatnonzero(yes.sum(1) > 1).tolist():
            named = " and ".join(f"'{tags[x]}'" for x in np.compress(yes[row], group.columns))
            path = workspace.catalogue.path_of(items[row].photo)
            yield Problem(path, f"{named} exclude each other: only the likeliest is given")


def _remember(workspace: Workspace, setting: str, value: Any) -> None:
    with workspace.database.transaction():
        if value != workspace.database.setting(setting):
            workspace.database.remember(setting, value)
            workspace.database.raise_revision()
