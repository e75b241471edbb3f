"""Finding the guesses that came with a turned, cropped or retouched copy of an exported photo."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np
from PIL import Image

from fewtag.core.errors import UnreadableImageError
from fewtag.core.records import LabelRow
from fewtag.core.tags import leaf
from fewtag.formats.xmp.fields import key, level_keys
from fewtag.images import crops, kinds
from fewtag.images.decode import decode, read_file
from fewtag.index.copies import copy_check
from fewtag.index.items import find_scope, load_items
from fewtag.labels.guess_ledger import GuessLedger
from fewtag.learn.space import chunks, unit_rows
from fewtag.project.workspace import Workspace
from fewtag.store.times import TimeStore

_CANDIDATES = 8
"""How many of the most similar pictures a possible copy is compared with, pixel by pixel."""
_MOST_IN_A_SECOND = 3
"""More pictures with one capture time are a burst, or scans that were given a date."""
_SUFFIX = re.compile(r"[\W_]")
_EDITED = re.compile(r"[\W_][^\W\d_]+[\W_]*\d*$")
"""A name that ends in a word, as in `a-Edit-2` and `a_v1`. A number alone may be the next photo."""


def guesses_in_copies(
    workspace: Workspace, ledger: GuessLedger, rows: Sequence[LabelRow]
) -> dict[str, list[str]]:
    """For each of these newly keyworded files that is such a copy, its original's guesses."""
    guesses = ledger.by_picture()
    guessed_levels = level_keys({text for texts in guesses.values() for text in texts})
    levels = {row.path: level_keys(t for t, yes in row.answers.items() if yes) for row in rows}
    paths = [path for path in levels if levels[path] & guessed_levels and path in ledger.pixels]
    if not paths or workspace.options.regions:
        return {}
    table = load_items(workspace, find_scope(workspace))
    row_of = {item.photo: row for row, item in enumerate(table.items)}
    own = {p: row_of[photo] for p in paths if (photo := workspace.catalogue.photo_at(p)) in row_of}
    exported = np.array([row for row, f in enumerate(table.files) if f.pixels in guesses], int)
    if not len(exported):
        return {}
    by_time, by_stem, by_level = defaultdict(list), defaultdict(list), defaultdict(list)
    # A copy may lack its original's zone or correction, so the camera's own time counts too.
    clocks = {x.path: x.time[:19] for x in TimeStore(workspace.database).headers() if x.time}
    for place, row in enumerate(exported.tolist()):
        file = table.files[row]
        for time in {clocks.get(file.path), file.taken_at} - {None}:
            by_time[time].append(row)
        by_stem[PurePosixPath(file.path).stem].append(row)
        for level in level_keys(guesses[file.pixels or b""]):
            by_level[level].append(place)
    places = {level: np.array(its) for level, its in by_level.items()}
    are_resaved = copy_check(workspace.folder, table)

    @lru_cache(maxsize=1_000)
    def picture(row: int) -> Image.Image | None:
        if kinds.is_clip(path := table.files[row].path):
            return None
        try:
            return decode(read_file(workspace.folder / path), path, crops.SIDE, []).image
        except UnreadableImageError:
            return None

    def originals(path: str, row: int, similarity: np.ndarray) -> list[int]:
        # Photo managers keep the capture time through any edit, and add to the name.
        file, stem = table.files[row], PurePosixPath(path).stem
        twins = by_time[clocks.get(file.path)] or by_time[file.taken_at]
        stems = [stem[: mark.start()] for mark in _SUFFIX.finditer(stem)] + [stem]
        namesakes = [other for start in stems for other in by_stem.get(start, ())]
        if file.pixels not in guesses and 0 < len(twins) <= _MOST_IN_A_SECOND:
            return twins
        if _EDITED.search(stem) and file.pixels not in guesses and len(namesakes) == 1:
            return namesakes
        shared = np.zeros(len(exported))
        for level in levels[path] & places.keys():
            shared[places[level]] = 1
        order = np.argsort(-(similarity + 2 * shared))[:_CANDIDATES]
        others = dict.fromkeys([*namesakes[:_CANDIDATES], *exported[order[shared[order] > 0]]])
        return [
            other
            for other in others
            if other != row
            and (part := picture(row))
            and (whole := picture(other))
            and (crops.is_crop_of(part, whole) or are_resaved(row, other))
        ]

    copies, suspects = {}, list(own.items())
    for start in range(0, len(suspects), 64):
        batch = suspects[start : start + 64]
        queries = unit_rows(table.vectors[[row for _, row in batch]])
        parts = (unit_rows(table.vectors[exported[part]]) for part in chunks(len(exported)))
        similarities = np.hstack([queries @ part.T for part in parts])
        for (path, row), similarity in zip(batch, similarities, strict=True):
            if found := originals(path, row, similarity):
                copies[path] = [t for x in found for t in guesses[table.files[x].pixels or b""]]
    return copies


def guesses_in_replacements(
    ledger: GuessLedger, added: Mapping[str, set[str]]
) -> dict[str, list[str]]:
    """The same for an edit that is saved over its original or outlives it, known by its name.

    `added` has, for each file that no export has written to, the levels of its new keywords.
    """
    by_name = defaultdict[str, list[str]](list)
    for entry in ledger.orphans():
        by_name[kinds.without_extension(entry.path)] += entry.held
    found = {}
    for path, levels in added.items() if by_name else ():
        name = kinds.without_extension(path)
        marks = _SUFFIX.finditer(name, name.rfind("/") + 1) if _EDITED.search(name) else ()
        names = [name, *(name[: mark.start()] for mark in marks)]
        texts = (text for each in names for text in by_name.get(each, ()))
        if guesses := [text for text in texts if key(leaf(text)) in levels]:
            found[path] = guesses
    return found
