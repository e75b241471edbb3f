"""Which images to label next, and which answers to look at again."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.features import Block
from fewtag.core.records import Answer, Box, Draw, Item
from fewtag.formats.write.outputs import write_suggestions
from fewtag.index.copies import copy_check
from fewtag.index.items import ItemTable
from fewtag.labels.answers import answer_at
from fewtag.labels.current import current_labels
from fewtag.labels.imports.reading import read_source, source_name
from fewtag.labels.imports.storing import note_relisted
from fewtag.labels.ordinary import known_rows
from fewtag.labels.standing_rows import clipped_item
from fewtag.learn.active import selection
from fewtag.learn.active.suspects import rank_suspects
from fewtag.pipeline.destinations import check_destinations, writing
from fewtag.pipeline.estimating import note_draw
from fewtag.pipeline.fitting import Trained
from fewtag.pipeline.kept_model import advice_to_keep_model
from fewtag.pipeline.model import Model
from fewtag.pipeline.predicting import Predictions
from fewtag.pipeline.summary import load_summary
from fewtag.pipeline.unusual import kind_without_label
from fewtag.project.workspace import Workspace

_NEW_KIND_SHARE, _MOST_OF_NEW_KIND = 0.15, 5


class Suggestion(NamedTuple):
    path: str
    box: Box | None
    random: bool
    """Drawn at random, so that its label also measures quality."""


class Suspect(NamedTuple):
    answer: Answer
    chance_wrong: float


def suggest(
    workspace: Workspace, table: ItemTable, model: Model | None, n: int, *, all_random: bool
) -> list[Suggestion]:
    """Up to n unlabelled items. How each was picked is kept, for when its label comes back."""
    labels = current_labels(workspace, table, model.names if model else None)
    known, seed = known_rows(workspace, labels)[0], workspace.options.seed + len(labels.rows)
    points: Block = table.vectors
    first = known[:0]
    if not all_random:
        summary = load_summary(workspace, table)
        # A model is often sure of a kind that it has never seen, so doubt would not lead there.
        kind = kind_without_label(workspace, labels, summary)
        points = summary.points(table.features)
        count = min(math.ceil(n * _NEW_KIND_SHARE), len(kind) // 3, _MOST_OF_NEW_KIND)
        first = selection.pick_varied(points, kind, count, seed=seed)
    known = np.append(known, first)
    rows, random = selection.suggest(
        points,
        np.setdiff1d(table.line_rows, known),
        n - len(first),
        score=Predictions(model, labels).probabilities if model else None,
        evidence=labels.evidence,
        labelled_rows=known,
        are_copies=copy_check(workspace.folder, table),
        seed=seed,
        random_share=1 if all_random else selection.RANDOM_SHARE,
    )
    picks = [(row, False) for row in first.tolist()]
    picks += zip(rows.tolist(), random.tolist(), strict=True)
    workspace.log.record_suggestions(
        (table.items[row], Draw.RANDOM if drawn else Draw.CHOSEN) for row, drawn in picks
    )
    note_draw(workspace, table, rows[random])
    return [Suggestion(table.files[row].path, table.items[row].box, drawn) for row, drawn in picks]


def write_unsure(
    workspace: Workspace, path: Path, table: ItemTable, lines: list[tuple[str, Box | None]]
) -> None:
    """The model picked these, so their labels will not be taken for a sample of the collection."""
    photos = {
        name: table.items[row].photo
        for name, row in zip(table.line_paths, table.line_rows, strict=True)
    }
    items = {Item(photos[name], box) for name, box in lines} - workspace.log.suggested()
    workspace.log.record_suggestions((item, Draw.CHOSEN) for item in items)
    with writing(workspace, path, bom=workspace.options.bom):
        note_relisted(workspace, path, (name for name, _ in lines))
        write_suggestions(path, lines, regions=workspace.options.regions)


def check_suggestion_file(
    workspace: Workspace, path: Path, inputs: list[Path], flag: str = "-o", *, is_read: bool = False
) -> None:
    """Last round's file may be written over, but only once what was typed into it is imported.

    With `is_read`, this very command imports it.
    """
    check_destinations(workspace, [path], inputs, reusable=path)
    try:
        filled_in = read_source(workspace, path).matched if path.is_file() else []
    except InputError:
        filled_in = None
    if filled_in == [] or (filled_in is None and not path.stat().st_size):
        return
    suggested = workspace.log.suggested()
    if filled_in is None or not all(
        clipped_item(workspace, Item(workspace.catalogue.photo_at(file), row.box)) in suggested
        for file, row in filled_in
    ):
        raise InputError(f"{path} is not a list of suggestions: choose another name with {flag}")
    imported = workspace.log.last_import(source_name(workspace, path))
    if not is_read and path.stat().st_mtime > imported:
        raise InputError(
            f"{path} holds labels that are not imported yet: choose another name with {flag}, or "
            f"run fewtag tag with --labels {path}{advice_to_keep_model(workspace)}"
        )


def find_suspects(table: ItemTable, trained: Trained, n: int | None) -> list[Suspect]:
    """Answers that a model fitted without them disagrees with, most suspect first."""
    labels, held_out = trained.labels, trained.fit.held_out
    if held_out is None:
        raise InputError("there are too few labels to check them against each other")
    rows, columns, chances = (x[:n].tolist() for x in rank_suspects(labels.evidence, held_out))
    paths = [table.files[row].path for row in labels.rows]
    return [
        Suspect(answer_at(labels.answers, labels.places[row], column, paths[row]), chance)
        for row, column, chance in zip(rows, columns, chances, strict=True)
    ]
