"""The rows of the log that still count, each with the age of its answers."""

from collections.abc import Mapping
from typing import NamedTuple

from fewtag.core.records import Item
from fewtag.learn.records import UNKNOWN
from fewtag.project.workspace import Workspace
from fewtag.store.log import REVIEW, Action, Listing


class StandingRow(NamedTuple):
    """What one save, or the last import of a source that lists it, says of an item."""

    item: Item
    action: Action
    listings: list[Listing]
    """Several if the source lists copies of one picture."""
    answers: Mapping[int, int]
    age: int
    """The place, among the actions, of the one that first gave the row as it is."""
    older: Mapping[int, int]
    """By tag, the ages of answers that the source gave before the rest of the row changed."""

    @property
    def implied(self) -> list[frozenset[int]]:
        """The sets of tags that it implies a no to."""
        return [] if self.action.partial else [x.implied_no for x in self.listings if x.implied_no]

    @property
    def denied(self) -> list[frozenset[int]]:
        """If it is a whole answer, the sets of tags that it says no to.

        In a partial source, only `(none)` and corrections are whole answers.
        """
        if self.action.partial and not self.action.corrects and 1 in self.answers.values():
            return []
        return [x.denied for x in self.listings if x.denied is not None]


def standing_rows(workspace: Workspace) -> tuple[list[Action], list[StandingRow]]:
    """The actions in force, oldest first, and their rows that no later import has replaced."""
    with workspace.database.transaction(write=False):
        log, merged = workspace.log.current_actions(), workspace.vocabulary.merged()
        records = workspace.vocabulary.records()
    aliases = {tag: record.merged_into or 0 for tag, record in records.items() if record.is_alias}
    rows: dict[tuple[str | int, Item], StandingRow] = {}
    for age, (action, listings) in enumerate(log):
        by_item: dict[Item, list[Listing]] = {}
        for listing in listings:
            by_item.setdefault(clipped_item(workspace, listing.item), []).append(listing)
        for item, copies in by_item.items():
            row = StandingRow(item, action, copies, _combined(copies, aliases), age, {})
            key = (age if action.source == REVIEW else action.source, item)
            earlier = rows.pop(key, None)
            rows[key] = _dated(row, earlier, merged) if earlier and not action.renews else row
    return [action for action, _ in log], list(rows.values())


def clipped_item(workspace: Workspace, item: Item) -> Item:
    """Boxes that differ only in what hangs over the edge are one item."""
    if item.box and (size := workspace.catalogue.size_of(item.photo)):
        return Item(item.photo, item.box.clipped(*size) or item.box)
    return item


def _combined(copies: list[Listing], aliases: Mapping[int, int]) -> Mapping[int, int]:
    """Where copies of a picture, or names of one tag, disagree, the yes wins."""
    if len(copies) == 1 and aliases.keys().isdisjoint(copies[0].answers):
        return copies[0].answers
    answers: dict[int, int] = {}
    for named, value in (pair for listing in copies for pair in listing.answers.items()):
        tag = aliases.get(named, named)
        answers[tag] = max(value, answers.get(tag, UNKNOWN))
    return answers


def _dated(row: StandingRow, earlier: StandingRow, merged: Mapping[int, int]) -> StandingRow:
    """The row, with the ages that its unchanged answers had in the source's `earlier` row."""
    was_blank = not any(x.answers or x.implied_no or x.denied is not None for x in earlier.listings)
    if row.answers == earlier.answers and not was_blank:
        return row._replace(age=earlier.age, older={} if row.denied else earlier.older)
    if row.denied:
        return row
    # A new no to one of two merged tags must not beat the row's own older yes to the other.
    denied = {merged.get(t, t) for t, x in row.answers.items() if x == 0 != earlier.answers.get(t)}
    older = {
        tag: earlier.older.get(tag, earlier.age)
        for tag, value in row.answers.items()
        if earlier.answers.get(tag) == value and merged.get(tag, tag) not in denied
    }
    return row._replace(older=older)
