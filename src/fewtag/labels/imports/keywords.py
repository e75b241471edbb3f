"""The photos' keywords as a source of labels, less the guesses that came from earlier exports."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewtag.core.progress import Progress
from fewtag.core.records import LabelRow, LabelSet
from fewtag.formats.xmp.fields import key, keys, level_keys
from fewtag.formats.xmp.keywords import read_keywords
from fewtag.index.copies import copy_check
from fewtag.index.items import find_scope, load_items
from fewtag.labels.guess_ledger import GuessLedger
from fewtag.learn.space import chunks, unit_rows
from fewtag.project.workspace import Workspace
from fewtag.store.guesses import has_guesses

KEYWORDS = "keywords"
_CANDIDATES = 3
"""How many of the most similar pictures a possible copy is compared with, pixel by pixel."""


def needs_pixels(workspace: Workspace, sources: Sequence[object]) -> bool:
    """Whether new files must be read before these sources, to find copies of exported pictures."""
    return KEYWORDS in sources and workspace.exists and has_guesses(workspace.database)


def read_keyword_labels(workspace: Workspace, paths: Sequence[str]) -> LabelSet:
    """People's keywords as yeses, and the guesses that they removed as noes."""
    ledger = GuessLedger(workspace)
    labels = read_keywords(workspace.folder, paths, workspace.progress, ledger.guessed)
    rows = {row.path: row for row in labels.rows}
    if copies := _resized_copies(workspace, ledger, labels.rows):
        ledger.record(copies, {})
        again = read_keywords(workspace.folder, sorted(copies), Progress(), ledger.guessed)
        rows = {path: row for path, row in rows.items() if path not in copies}
        rows |= {row.path: row for row in again.rows}
    for path, tags in _earlier_noes(workspace).items():
        answers = rows[path].answers if path in rows else {}
        said = keys(answers) | level_keys(tag for tag, is_yes in answers.items() if is_yes)
        if noes := {tag: False for tag in tags if key(tag) not in said}:
            rows[path] = LabelRow(path, {**answers, **noes})
    if removed := sum(not is_yes for row in rows.values() for is_yes in row.answers.values()):
        workspace.progress.note(f"Guesses removed in the photo manager count as noes: {removed:,}.")
    tags = list(dict.fromkeys(tag for row in rows.values() for tag in row.answers))
    return replace(labels, rows=[rows[path] for path in sorted(rows)], tags=tags)


def _earlier_noes(workspace: Workspace) -> dict[str, list[str]]:
    """By path. An undo clears the record of a removal, and the correction should outlast it."""
    if not has_guesses(workspace.database):
        return {}
    names = {tag.id: tag.name for tag in workspace.vocabulary.active()}
    latest: dict[int, list[str]] = {}
    for action, listings in workspace.log.current_actions():
        if action.source == KEYWORDS:
            noes: dict[int, list[str]] = {}
            for listing in listings:
                its = [names[t] for t, value in listing.answers.items() if not value and t in names]
                noes.setdefault(listing.item.photo, []).extend(its)
            latest |= noes
    return {f.path: latest[f.photo] for f in workspace.catalogue.files() if latest.get(f.photo)}


def _resized_copies(
    workspace: Workspace, ledger: GuessLedger, rows: Sequence[LabelRow]
) -> dict[str, list[str]]:
    """Newly keyworded files that are re-saved copies of an exported picture, with its guesses."""
    guesses = ledger.by_picture()
    guessed_levels = level_keys({text for texts in guesses.values() for text in texts})
    if not guessed_levels or workspace.options.regions:
        return {}
    listed = workspace.log.photos_of(KEYWORDS)
    suspects = {
        row.path: photo
        for row in rows
        if level_keys(tag for tag, is_yes in row.answers.items() if is_yes) & guessed_levels
        and row.path in ledger.pixels
        and (photo := workspace.catalogue.photo_at(row.path)) not in listed
    }
    if not suspects:
        return {}
    table = load_items(workspace, find_scope(workspace))
    row_of = {item.photo: row for row, item in enumerate(table.items)}
    exported = np.array([row for row, f in enumerate(table.files) if f.pixels in guesses], int)
    paths = [path for path, photo in suspects.items() if photo in row_of]
    are_copies, copies = copy_check(workspace.folder, table), {}
    for start in range(0, len(paths) if len(exported) else 0, 64):
        own = [row_of[suspects[path]] for path in paths[start : start + 64]]
        queries = unit_rows(table.vectors[own])
        parts = (unit_rows(table.vectors[exported[part]]) for part in chunks(len(exported)))
        similarity = np.hstack([queries @ part.T for part in parts])
        nearest = exported[np.argsort(-similarity)[:, :_CANDIDATES]]
        for path, row, others in zip(paths[start:], own, nearest.tolist(), strict=False):
            originals = [other for other in others if other != row and are_copies(row, other)]
            if originals:
                copies[path] = [t for x in originals for t in guesses[table.files[x].pixels or b""]]
    return copies
