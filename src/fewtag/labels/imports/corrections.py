"""A tags.csv of fewtag's own, passed back as labels: only what a person changed is an answer."""

import csv
import io
from dataclasses import replace
from pathlib import Path

from fewtag.core.records import Box, LabelRow, LabelSet
from fewtag.core.tags import tag_key
from fewtag.formats.read.labels import labels_from_rows
from fewtag.formats.read.tabular.cells import TagSplitter, unguard
from fewtag.labels.imports.sources import place_of, source_name
from fewtag.project.workspace import Workspace
from fewtag.store.outputs import OutputLog, Written

Guesses = dict[tuple[str, Box | None], list[str]]

_LEAST_SHARE_LISTED = 0.9
_MANY_ROWS = 100


def as_corrections(
    workspace: Workspace, path: Path, labels: LabelSet
) -> tuple[LabelSet, int | None]:
    """The changed rows, and the id of the output that they correct; else the labels and None.

    The file is an output if it lies where one was written. Anywhere else it must look like a copy:
    the same columns, nearly all the rows, in the same order, and most of them unchanged.
    """
    outputs, rows = OutputLog(workspace.database), [*labels.rows, *labels.blanks]
    details = workspace.log.details(source_name(workspace, path))
    in_place = outputs.has_content(place_of(workspace, path))
    if details and not (in_place or details.get("corrects")):
        return labels, None
    found = []
    for output in outputs.contents():
        is_own = in_place or output.id == details.get("corrects")
        if (details and not is_own) or not _has_its_shape(labels, output, whole=not is_own):
            continue
        guesses = _guesses(output)
        changed = [row for row in rows if _differs(row, guesses)]
        # Someone's own labels for a small collection can agree with every guess.
        is_telling = changed or len(guesses) >= _MANY_ROWS or path.read_bytes() == output.content
        if is_own or (is_telling and _is_copy(labels, changed, guesses)):
            found.append((len(changed), -output.id, changed, guesses))
    if not found:
        return labels, None
    _, newest, changed, guesses = min(found, key=lambda entry: entry[:2])
    return _changes(labels, changed, guesses, -newest == details.get("corrects")), -newest


def _changes(labels: LabelSet, changed: list[LabelRow], guesses: Guesses, again: bool) -> LabelSet:
    """A changed row is all the truth about its image, and what was taken out is a plain no."""
    answered = []
    for row in changed:
        kept = set(map(tag_key, row.answers))
        removed = (tag for tag in guesses.get((row.path, row.box), ()) if tag_key(tag) not in kept)
        answers = {**dict.fromkeys(removed, False), **row.answers}
        answered.append(replace(row, answers=answers, none_apply=True))
    items = {(row.path, row.box) for row in changed}
    others = [row for row in (*labels.rows, *labels.blanks) if (row.path, row.box) not in items]
    remark = (
        f"only the rows that differ from what fewtag wrote are answers ({len(changed):,}), and the "
        f"guesses in the other {len(others):,} stay guesses. If you have checked every row, "
        "add --columns path=path,tags=tags"
    )
    return replace(
        labels,
        rows=answered,
        tags=list(dict.fromkeys(tag for row in changed for tag in row.answers)),
        # In a file that is edited again, a row that is back as it was withdraws its correction.
        blanks=[replace(row, answers={}) for row in others] if again else [],
        remarks=[*labels.remarks, remark],
    )


def _has_its_shape(labels: LabelSet, output: Written, *, whole: bool) -> bool:
    header = output.content.partition(b"\n")[0].decode("utf-8-sig").split(",")
    listed, lines = len(labels.rows) + len(labels.blanks), output.content.count(b"\n") - 1
    reading = labels_from_rows(header, []).reading
    if whole:
        return labels.reading == reading and listed >= _LEAST_SHARE_LISTED * lines
    return labels.reading.startswith(reading)


def _guesses(output: Written) -> Guesses:
    split = TagSplitter().split
    _, *rows = csv.reader(io.StringIO(output.content.decode("utf-8-sig"), newline=""))
    return {
        (unguard(path), Box(*map(int, box)) if any(box) else None): split(tags)[0]
        for path, *box, tags in rows
    }


def _differs(row: LabelRow, guesses: Guesses) -> bool:
    guessed = guesses.get((row.path, row.box), [])
    if list(row.answers) == guessed:
        return row.none_apply
    return set(map(tag_key, row.answers)) != set(map(tag_key, guessed))


def _is_copy(labels: LabelSet, changed: list[LabelRow], guesses: Guesses) -> bool:
    order = {item: number for number, item in enumerate(guesses)}
    places = [order[x.path, x.box] for x in labels.rows if (x.path, x.box) in order]
    return 2 * len(changed) < len(guesses) and places == sorted(places)
