"""Edits of the vocabulary, and undo and redo. Each is one entry of the history.

An edit's message lists its side effects, found by comparing the answers before and after it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.records import Item, Tag
from fewtag.core.wording import counted, listed
from fewtag.labels import grouping
from fewtag.labels.answers import resolve
from fewtag.learn.records import UNKNOWN
from fewtag.project.workspace import Workspace
from fewtag.store.history import Change, History

_MOST_NAMED = 3


class Reversed(NamedTuple):
    action: int | None
    """The change that was undone or redone. None if there was none."""
    message: str


class _Answers:
    """The current answers of the tags in use, by tag id, which a rename does not change."""

    def __init__(self, workspace: Workspace) -> None:
        self.tags = {tag.id: tag for tag in workspace.vocabulary.active()}
        self._columns = {tag: column for column, tag in enumerate(self.tags)}
        self.table = resolve(workspace)

    def at(self, rows: dict[Item, int], tags: Sequence[int]) -> np.ndarray:
        """(rows, tags). `rows` places every item that has an answer, and may place others."""
        values = np.full((len(rows), len(tags)), UNKNOWN, np.int8)
        own = self.table.values[:, [self._columns[tag] for tag in tags]]
        values[[rows[item] for item in self.table.items]] = own
        return values


def add_tags(workspace: Workspace, tags: Sequence[Tag], *, only: bool) -> list[str]:
    """Add tags, and give their spelling. A list that is to be the `only` one stays as typed."""
    vocabulary, history = workspace.vocabulary, History(workspace.database)
    with workspace.database.transaction():
        before, known = history.tag_rows(), set(vocabulary.active())
        ids = vocabulary.add(tags, declared=True, afresh=not only)
        if only:
            vocabulary.keep_only(ids.values(), grouped=grouping.grouped_tags(workspace))
        now = vocabulary.active()
        in_use = {tag.id: tag.name for tag in now}
        added = [tag.name for tag in now if tag not in known]
        aside = [tag.name for tag in sorted(known) if tag.id not in in_use]
        parts = [f"{verb} {listed(x)}" for verb, x in (("Added", added), ("Set aside", aside)) if x]
        history.record(before, ". ".join(parts))
        return [in_use[vocabulary.find(tag.name) or 0] for tag in tags]


def rename_tag(workspace: Workspace, tag: str, name: str, description: str | None) -> Change | None:
    vocabulary, history = workspace.vocabulary, History(workspace.database)
    with workspace.database.transaction():
        before, answers, old = history.tag_rows(), _Answers(workspace), vocabulary.spelling(tag)
        if description is not None:
            vocabulary.describe(tag, " ".join(description.split()))
        displaced = vocabulary.rename(tag, name) if name != old else None
        new, remarks = vocabulary.spelling(name), _side_effects(answers, _Answers(workspace))
        if displaced:
            remarks.append(f"The earlier {new}, which is out of use, is kept as {displaced}.")
        note = f"Described {old}" if new == old else f"Renamed {old} to {new}"
        return history.record(before, note, " ".join(remarks))


def merge_tags(workspace: Workspace, tag: str, into: str) -> Change | None:
    """Make two tags one. An item with a yes to either keeps it, despite a no to the other."""
    vocabulary, history = workspace.vocabulary, History(workspace.database)
    with workspace.database.transaction():
        before, answers = history.tag_rows(), _Answers(workspace)
        merged, kept = vocabulary.family(tag)[0], vocabulary.family(into)[0]
        note = f"Merged {merged.name} into {kept.name}"
        action = workspace.log.record_review([], note=note)
        vocabulary.merge(tag, into, action, grouping.grouped_tags(workspace))
        remarks = _side_effects(answers, _Answers(workspace))
        return history.record(before, note, " ".join(remarks), action=action)


def delete_tag(workspace: Workspace, tag: str) -> Change | None:
    vocabulary, history = workspace.vocabulary, History(workspace.database)
    with workspace.database.transaction():
        before, (name, *below) = history.tag_rows(), (x.name for x in vocabulary.family(tag))
        vocabulary.delete(tag, grouping.grouped_tags(workspace))
        remarks = f"With it, {counted(len(below), 'tag')} below: {listed(below)}." if below else ""
        return history.record(before, f"Deleted {name}", remarks)


def set_threshold(workspace: Workspace, tag: str, threshold: float | None) -> Change | None:
    vocabulary, history = workspace.vocabulary, History(workspace.database)
    with workspace.database.transaction():
        before = history.tag_rows()
        vocabulary.set_threshold(tag, threshold)
        value = "automatic" if threshold is None else f"{100 * threshold:.3g}%"
        return history.record(before, f"Set the threshold of {vocabulary.spelling(tag)} to {value}")


def set_group(workspace: Workspace, parent: str | None, on: bool) -> Change | None:
    """Make a parent's children, or with None all tags, exclude each other, or no longer."""
    history = History(workspace.database)
    with workspace.database.transaction():
        settings, answers = grouping.choices(workspace), _Answers(workspace)
        if parent is None:
            grouping.set_single_label(workspace, on)
        else:
            grouping.set_one_of(workspace, parent, on)
        members = (
            f"the tags below {workspace.vocabulary.spelling(parent)}" if parent else "all tags"
        )
        note = f"Made {members} {'one group' if on else 'independent'}"
        remarks = " ".join(_side_effects(answers, _Answers(workspace)))
        return history.record(history.tag_rows(), note, remarks, settings=settings)


def choose_groups(
    workspace: Workspace, single_label: bool | None, one_of: Sequence[str], any_of: Sequence[str]
) -> None:
    """Apply a command's flags. What they do not mention stays as it was."""
    if single_label is not None:
        set_group(workspace, None, single_label)
    independent = set(map(workspace.vocabulary.spelling, any_of))
    for parent in one_of:
        if workspace.vocabulary.spelling(parent) in independent:
            raise InputError(f"give '{parent}' to either --one-of or --any-of")
        set_group(workspace, parent, True)
    for parent in any_of:
        set_group(workspace, parent, False)


def undo(workspace: Workspace, action: int | None) -> Reversed:
    history = History(workspace.database)
    with workspace.database.transaction():
        change = history.next_to_undo() if action is None else history.find(action)
        if change is None or change.undone:
            return Reversed(None, "That is undone already." if change else "Nothing to undo.")
        return _reverse(workspace, change, "Undone")


def redo(workspace: Workspace, action: int | None) -> Reversed:
    history = History(workspace.database)
    with workspace.database.transaction():
        change = history.next_to_redo() if action is None else history.find(action)
        if change is None and action is not None:
            raise InputError(f"there is no change {action} to redo")
        if change is None or not change.undone:
            return Reversed(None, "That is in force already." if change else "Nothing to redo.")
        return _reverse(workspace, change, "Redone")


def _reverse(workspace: Workspace, change: Change, verb: str) -> Reversed:
    before = _Answers(workspace)
    staying = History(workspace.database).reverse(change)
    after = _Answers(workspace)
    effects = _side_effects(before, after)
    if staying:
        effects.append(f"Still in use, and so kept: {listed(staying)}.")
    if not effects and before.tags == after.tags:
        effects.append("No answer changes.")
    return Reversed(change.id, " ".join([f"{verb}: {change.note or 'a save'}.", *effects]))


def _side_effects(before: _Answers, after: _Answers) -> list[str]:
    """A sentence on the yeses and noes that tags have gained and lost, if any have."""
    tags, alike = [tag for tag in after.tags if tag in before.tags], dict[str, list[str]]()
    rows = {item: row for row, item in enumerate({*before.table.items, *after.table.items})}
    then, now = before.at(rows, tags), after.at(rows, tags)
    for column in np.flatnonzero((then != now).any(axis=0)):
        differs, shifts = then[:, column] != now[:, column], []
        for verb, values in (("gains", now), ("loses", then)):
            yeses, noes = (int((values[differs, column] == value).sum()) for value in (1, 0))
            counts = [counted(yeses, "yes", "yeses")] * (yeses > 0)
            counts += [counted(noes, "no", "noes")] * (noes > 0)
            shifts += [f"{verb} {' and '.join(counts)}"] if counts else []
        alike.setdefault(", and ".join(shifts), []).append(f"“{after.tags[tags[column]].name}”")
    # One answer in a group changes every class, and a list of them all would cover the pictures.
    parts = [
        f"{subject} {shift}"
        for shift, names in sorted(alike.items(), key=lambda pair: len(pair[1]) > _MOST_NAMED)
        for subject in (names if len(names) <= _MOST_NAMED else [f"each of {len(names):,} tags"])
    ]
    sentence = listed(parts, "; ")
    return [f"{sentence[0].upper()}{sentence[1:]}."] if parts else []
