"""Images that have no tag at all, `(none)`. They can be known before there is any tag."""

from collections.abc import Sequence

import numpy as np

from fewtag.core.records import Answer, Draw, Item
from fewtag.core.wording import counted
from fewtag.formats.read.tabular.cells import NONE_OF_THE_TAGS
from fewtag.labels.answering import Saved
from fewtag.labels.current import CurrentLabels
from fewtag.labels.standing_rows import StandingRow, standing_rows
from fewtag.project.workspace import Workspace
from fewtag.store.history import History
from fewtag.store.log import Listing


def ordinary_items(workspace: Workspace) -> set[Item]:
    return {row.item for row in _ordinary_rows(workspace)}


def _ordinary_rows(workspace: Workspace) -> list[StandingRow]:
    rows = standing_rows(workspace)[1] if workspace.exists else []
    return [row for row in rows if row.denied and 1 not in row.answers.values()]


def ordinary_answers(workspace: Workspace) -> list[tuple[Item, Answer]]:
    """Rows for a backup, while there is no tag that their noes could be written for."""
    if workspace.vocabulary.active():
        return []
    found = []
    for item, action, *_ in _ordinary_rows(workspace):
        path = workspace.catalogue.path_of(item.photo)
        found.append((item, Answer(path, item.box, NONE_OF_THE_TAGS, True, action.source, False)))
    return found


def known_rows(workspace: Workspace, labels: CurrentLabels) -> tuple[np.ndarray, np.ndarray]:
    """The labelled rows and their answers. Without tags, those are the rows of `(none)`."""
    if labels.answers.tags:
        return labels.rows, labels.values
    ordinary = ordinary_items(workspace)
    photos = {item.photo for item in ordinary if item.box is None}
    items = labels.table.items if ordinary else []
    found = [row for row, item in enumerate(items) if item.photo in photos or item in ordinary]
    return np.array(found, int), np.empty((len(found), 0), np.int8)


def save_ordinary(workspace: Workspace, items: Sequence[Item], token: str | None = None) -> Saved:
    """Answer `(none)` for these items while there is no tag, as one entry of the history."""
    history, note = History(workspace.database), f"Normal: {counted(len(items), 'image')}"
    with workspace.database.transaction():
        if token and (earlier := history.saved_as(token)):
            return Saved(earlier.id, earlier.note, earlier.remarks)
        listings = [Listing(item, {}, draw=Draw.CHOSEN, denied=frozenset()) for item in items]
        action = workspace.log.record_review(listings, token=token, note=note)
        change = history.record(history.tag_rows(), note, "", action=action)
    assert change is not None
    return Saved(change.id, note, change.remarks)
