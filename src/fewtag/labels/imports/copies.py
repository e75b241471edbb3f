"""Files that are one photo, to which a source gives different labels."""

from collections.abc import Iterator
from itertools import product

from fewtag.core.records import Problem
from fewtag.labels.answers import AnswerTable, Conflict
from fewtag.labels.imports.sources import short_name
from fewtag.labels.standing_rows import standing_rows
from fewtag.project.workspace import Workspace
from fewtag.store.log import Listing


class CopyConflict(Conflict):
    """`yes_from` and `no_from` name the source and, after a colon, the copy as it is listed."""

    @property
    def problem(self) -> Problem:
        said = f"yes in {self.yes_from} and no in {self.no_from}, which are one picture"
        return Problem(self.path, f"'{self.tag}' is {said}; {'yes' if self.kept else 'no'} stands")


def conflicts_of_copies(workspace: Workspace, table: AnswerTable) -> Iterator[Conflict]:
    columns = {workspace.vocabulary.find(name): column for column, name in enumerate(table.tags)}
    rows = {item: row for row, item in enumerate(table.items)}
    merged = workspace.vocabulary.merged()
    for row in standing_rows(workspace)[1]:
        if len(row.listings) == 1 or row.item not in rows:
            continue
        disputed: dict[int, tuple[Listing, Listing]] = {}
        for yes, no in product(row.listings, repeat=2):
            for tag in (tag for tag, value in yes.answers.items() if value == 1):
                implied = 0 if tag in no.implied_no and not row.action.partial else None
                if no.answers.get(tag, implied) == 0 and merged.get(tag, tag) in columns:
                    disputed.setdefault(columns[merged.get(tag, tag)], (yes, no))
        for column, pair in disputed.items():
            yes_from, no_from = (
                f"{short_name(workspace, row.action.source)}: {x.named}" for x in pair
            )
            path, kept = workspace.catalogue.path_of(row.item.photo), table.values[rows[row.item]]
            yield CopyConflict(path, table.tags[column], yes_from, no_from, bool(kept[column] == 1))
