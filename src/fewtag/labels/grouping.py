"""Which tags exclude each other. A group is remembered by its parent's id, so it follows renames.

A person's choice for a parent beats what the columns of a table suggest.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.exclusion import NO_GROUPS, TOP, TagGroups
from fewtag.core.records import Item, Problem
from fewtag.core.tags import LEVEL_SEPARATOR, ancestors
from fewtag.project.workspace import Workspace

_SINGLE_LABEL, _CHOSEN, _FROM_SOURCES = "single_label", "one_of", "one_of_by_source"
_FEWEST_TO_SUGGEST = 2


def groups_of(workspace: Workspace, tags: Sequence[str]) -> TagGroups:
    """The vocabulary's groups among these tags. No group has "none of them" yet."""
    database = workspace.database
    if database.setting(_SINGLE_LABEL):
        return TagGroups.under(tags, [TOP, *tags])
    wanted = {int(tag): on for tag, on in (database.setting(_CHOSEN) or {}).items()}
    if by_source := database.setting(_FROM_SOURCES):
        for source in workspace.log.sources():
            wanted = dict.fromkeys(by_source.get(source.name, []), True) | wanted
    if not any(wanted.values()):
        return NO_GROUPS
    return TagGroups.under(tags, [x for x in tags if wanted.get(workspace.vocabulary.find(x) or 0)])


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


def take_from_source(workspace: Workspace, source: str, parents: Iterable[str]) -> None:
    """Keep the groups that a source states, in place of those that it stated before."""
    ids = list(filter(None, map(workspace.vocabulary.find, parents)))
    by_source = workspace.database.setting(_FROM_SOURCES, {})
    if ids != by_source.get(source, []):
        _remember(workspace, _FROM_SOURCES, by_source | {source: ids})


def adopt_groups(workspace: Workspace, tags: Sequence[str], groups: TagGroups) -> None:
    """Give these tags, which must be in use, the groups of a model from elsewhere."""
    parents = {group.parent for group in groups}
    if TOP in parents or workspace.database.setting(_SINGLE_LABEL):
        set_single_label(workspace, TOP in parents)
    if TOP not in parents:
        for parent in parents | {group.parent for group in groups_of(workspace, tags)}:
            set_one_of(workspace, parent, parent in parents)


def looks_single_label(workspace: Workspace, tags: Sequence[str], answers: np.ndarray) -> bool:
    """Whether every labelled item has exactly one tag, and nobody has said what that means."""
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
