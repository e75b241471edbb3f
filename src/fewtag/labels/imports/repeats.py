"""Reading back one of fewtag's exports, in which most of people's tags are answers already.

Stored a second time, such a tag would outlive a correction to the source that it came from, and
an old export would bring back what has been corrected since.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cache

from fewtag.core.records import Item, LabelRow
from fewtag.core.tags import leaf, tag_key
from fewtag.labels.imports.imported import Imported
from fewtag.labels.imports.tag_names import with_parents
from fewtag.project.workspace import Workspace


def without_repeats(workspace: Workspace, imported: Imported) -> Imported:
    """Leave out the exported answers that another source of this collection has ever given."""
    if not any(row.exported for _, row in imported.matched):
        return imported
    yeses: dict[Item, set[int]] = defaultdict(set)
    for action, listings in workspace.log.current_actions():
        for listing in listings if action.source != imported.source else ():
            yeses[listing.item].update(tag for tag, x in listing.answers.items() if x == 1)
    records, find = workspace.vocabulary.records(), cache(workspace.vocabulary.find)
    lineage = cache(lambda tags: with_parents(workspace, set(tags)))

    def news_in(path: str, row: LabelRow) -> LabelRow:
        photo = workspace.catalogue.photo_at(path)
        known = [yeses[item] for item in (Item(photo, row.box), Item(photo)) if item in yeses]
        if not (row.exported and known):
            return row
        given = lineage(frozenset[int]().union(*known))
        leaves = {tag_key(leaf(records[tag].name)) for tag in given}  # as Camtrap DP names tags
        answers = {
            tag: value
            for tag, value in row.answers.items()
            if not (value and (find(tag) in given or tag_key(tag) in leaves))
        }
        return replace(row, answers=answers, none_apply=False, partial=True)

    labels = imported.labels
    matched = [(path, news_in(path, row)) for path, row in imported.matched]
    if matched == imported.matched:
        return imported
    repeated = {tag for _, row in imported.matched for tag in row.answers}
    repeated.difference_update(*(row.answers for _, row in matched))
    remark = "it is an export of fewtag's, so only the answers that are new to the collection count"
    tags = [tag for tag in labels.tags if tag not in repeated]
    labels = replace(labels, tags=tags, remarks=[*labels.remarks, remark])
    return replace(imported, labels=labels, matched=matched)
