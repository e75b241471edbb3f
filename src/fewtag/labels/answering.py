"""Answers that are given directly, by a program or on the review page."""

import time
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.records import Box, Draw, Item, Pointer, Problem, Tag
from fewtag.core.wording import counted, listed
from fewtag.formats.read.boxes import box_from_corners
from fewtag.formats.read.matching import PathMatcher
from fewtag.formats.read.refusals import RowError
from fewtag.labels.answers import as_given
from fewtag.labels.columns import TagColumns
from fewtag.learn.records import UNKNOWN
from fewtag.project.workspace import Workspace
from fewtag.store.history import History
from fewtag.store.log import Listing

Answers = Mapping[Item, Mapping[str, bool | None]]
_ById = dict[Item, dict[int, int]]
_WORDS = {1: "yes", 0: "no", UNKNOWN: "cleared"}


class Saved(NamedTuple):
    action: int | None
    """Its id in the history. None if every answer was left out."""
    note: str
    remarks: str
    """What was left out, and what else changed."""


def save_answers(
    workspace: Workspace,
    answers: Answers,
    *,
    draw: Draw = Draw.UNKNOWN,
    partial: bool = False,
    prefix: str = "",
    token: str | None = None,
    new_tags: Sequence[str] | None = None,
    given_at: float | None = None,
    pointers: Mapping[Item, Mapping[str, Pointer]] | None = None,
) -> Saved:
    """Store the answers as one entry of the history, on disk when this returns.

    Saving a `token` again changes nothing. `new_tags` join the vocabulary until the save is undone,
    and answers to other tags that are not in use are left out. Without them, any tag that is new
    joins for good. Answers `given_at` an earlier time give way to those that were given since.
    `pointers` show where a yes is, in shares of the whole photo. If they are `partial`, the answers
    are yeses alone, and a tag that they leave out is more often a no.
    """
    vocabulary, history = workspace.vocabulary, History(workspace.database)
    names = list(dict.fromkeys(name for tags in answers.values() for name in tags))
    given_at = given_at and min(given_at, time.time())
    with workspace.database.transaction():
        if token and (earlier := history.saved_as(token)):
            return Saved(earlier.id, earlier.note, earlier.remarks)
        before = history.tag_rows()
        joining = names if new_tags is None else new_tags
        vocabulary.add(map(Tag, joining), declared=True, afresh=new_tags is not None)
        if new_tags is None:
            before = history.tag_rows() | before
        ids = {name: vocabulary.answer_id(name) for name in names}
        stored = {
            item: {tag: _stored(name, value) for name, value in its.items() if (tag := ids[name])}
            for item, its in answers.items()
        }
        spelled = {tag.id: tag.name for tag in vocabulary.active()}
        spelled = {tag: name for name, tag in ids.items() if tag} | spelled
        remarks = []
        if gone := [name for name in names if not ids[name]]:
            remarks.append(f"Left out, as no longer in use: {listed(gone)}.")
        if given_at and (outdated := _drop_outdated(workspace, stored, given_at)):
            remarks.append(f"Left out, as answered again since: {counted(outdated, 'answer')}.")
        stored = {item: its for item, its in stored.items() if its}
        if names and not stored:
            return Saved(None, "", " ".join(remarks))
        pointed = {
            item: {tag: (area,) for name, area in areas.items() if (tag := ids[name])}
            for item, areas in (pointers or {}).items()
        }
        note = prefix + _describe(workspace, stored, spelled) + (", pointed at" if pointed else "")
        if implying := _clear_what_implies(workspace, stored):
            remarks.append(f"Cleared too, as it implied the answer: {listed(implying)}.")
        listings = [
            Listing(item, its, draw=draw, partial=partial, pointers=pointed.get(item, {}))
            for item, its in stored.items()
        ]
        action = workspace.log.record_review(listings, token=token, note=note)
        change = history.record(before, note, " ".join(remarks), action=action, given_at=given_at)
    assert change is not None
    return Saved(change.id, note, change.remarks)


def _drop_outdated(workspace: Workspace, stored: _ById, given_at: float) -> int:
    """Remove the answers that were given or implied again after `given_at`, and count them."""
    later = [x for x in History(workspace.database).answers_since(given_at) if x[0] in stored]
    if not later:
        return 0
    columns, merged = TagColumns(workspace), workspace.vocabulary.merged()
    rows = {item: row for row, item in enumerate(stored)}
    column_of = {tag: columns.of.get(merged.get(tag, tag)) for tag in columns.of}
    values = np.full((len(rows), len(columns)), UNKNOWN, np.int8)
    strength = np.zeros(values.shape, np.int32)
    for place, (item, tag, value) in enumerate(later, 1):
        if (column := column_of.get(tag)) is not None:
            values[rows[item], column], strength[rows[item], column] = value, place
    columns.propagate(values, strength)
    outdated = [(x, tag) for x in stored for tag in stored[x] if strength[rows[x], column_of[tag]]]
    for item, tag in outdated:
        del stored[item][tag]
    return len(outdated)


def _clear_what_implies(workspace: Workspace, stored: _ById) -> list[str]:
    """A cleared answer would be inherited again, so clear each answer that implies it.

    Other tags keep the noes that they had from above. Gives the tags in use that are cleared too.
    """
    if not any(UNKNOWN in its.values() for its in stored.values()):
        return []
    table, columns = as_given(workspace)
    current, cleared = columns.propagate(table.values.copy(), table.strength.copy()), set[int]()
    for row, item in enumerate(table.items):
        its, given = stored.get(item, {}), table.values[row]
        if not (own := [columns.of[tag] for tag in its if its[tag] == UNKNOWN]):
            continue
        answered, saved = np.flatnonzero(given != UNKNOWN), {columns.of[tag] for tag in its}
        alone = np.full((len(answered), len(columns)), UNKNOWN, np.int8)
        alone[np.arange(len(answered)), answered] = given[answered]
        implies = columns.propagate(alone, (alone != UNKNOWN).astype(np.int32))[:, own] != UNKNOWN
        also = [column for column in answered[implies.any(axis=1)] if column not in saved]
        its.update((columns.ids[column], UNKNOWN) for column in also)
        cleared.update(column for column in also if current[row, column] == given[column])
        noes = {column for column in also if given[column] == 0}
        above_own = {column for start in own for column in columns.line(start)}
        for column in set(np.flatnonzero(current[row] == 0).tolist()) - above_own - saved:
            if (line := set(columns.line(column)[1:])) & noes and line.isdisjoint(own):
                its.setdefault(columns.ids[column], 0)
    return [x.name for x in workspace.vocabulary.active() if columns.of[x.id] in cleared]


def _describe(workspace: Workspace, stored: _ById, names: Mapping[int, str]) -> str:
    tags = list(dict.fromkeys(names[tag] for its in stored.values() for tag in its))
    values = [value for its in stored.values() for value in its.values()]
    if len(stored) != 1:
        counts = [f"{values.count(v):,} {word}" for v, word in _WORDS.items() if v in values]
        return f"{listed(tags)}: {', '.join(counts)}"
    ((item, its),) = stored.items()
    file = workspace.catalogue.path_of(item.photo).rpartition("/")[2]
    if len(its) == 1:
        return f"{file}: {tags[0]}, {_WORDS[values[0]]}"
    if yeses := [names[tag] for tag, value in its.items() if value == 1]:
        return f"{file}: {listed(yeses)}"
    said = {value: [names[tag] for tag in its if its[tag] == value] for value in (0, UNKNOWN)}
    return f"{file}: " + "; ".join(f"{listed(x)}, {_WORDS[v]}" for v, x in said.items() if x)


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
