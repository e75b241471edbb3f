"""Files that are one photo, to which a source gives different labels."""

from collections.abc import Iterator
from itertools import product

from fewtag.core.records import Item, Problem
from fewtag.labels.answers import AnswerTable, Conflict, without_superseded
from fewtag.labels.imports.sources import short_name
from fewtag.project.workspace import Workspace
from fewtag.store.log import REVIEW, Listing


class CopyConflict(Conflict):
    """`yes_from` and `no_from` name the source and, after a colon, the copy as it is listed."""

    @property
    def problem(self) -> Problem:
        said = f"yes in {self.yes_from} and no in {self.no_from}, which are one picture"
        return Problem(self.path, f"'{self.tag}' is {said}; {'yes' if self.kept else 'no'} stands")


def conflicts_of_copies(workspace: Workspace, table: AnswerTable) -> Iterator[Conflict]:
    columns = {workspace.vocabulary.find(name): column for column, name in enumerate(table.tags)}
    rows = {item: row for row, item in enumerate(table.items)}
    for action, listings in without_superseded(workspace, workspace.log.current_actions()):
        by_item: dict[Item, list[Listing]] = {}
        for listing in listings if action.source != REVIEW else ():
            by_item.setdefault(listing.item, []).append(listing)
        for item, copies in by_item.items():
            disputed: dict[int, tuple[Listing, Listing]] = {}
            for yes, no in product(copies, copies) if len(copies) > 1 else ():
                for tag in (tag for tag, value in yes.answers.items() if value == 1):
                    implied = 0 if tag in no.implied_no and not action.partial else None
                    if no.answers.get(tag, implied) == 0 and tag in columns and item in rows:
                        disputed.setdefault(columns[tag], (yes, no))
            for column, pair in disputed.items():
                yes_from, no_from = (
                    f"{short_name(workspace, action.source)}: {x.named}" for x in pair
                )
                path, kept = (
                    workspace.catalogue.path_of(item.photo),
                    table.values[rows[item], column],
                )
                yield CopyConflict(path, table.tags[column], yes_from, no_from, bool(kept == 1))
