"""Scoring the model against a truth file, from which it does not learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.hierarchy import nearest_ancestor
from fewtag.core.records import Item, Problem
from fewtag.labels.answers import column_finder
from fewtag.labels.imports.imported import Imported
from fewtag.labels.standing_rows import clipped_item
from fewtag.learn.evaluation.confusion import Confusion, confusions
from fewtag.learn.evaluation.metrics import Measures, measure
from fewtag.learn.evaluation.tallies import Comparison, Rates, Tally
from fewtag.learn.records import UNKNOWN, Interval
from fewtag.pipeline.estimating import folders_at, groups_at
from fewtag.pipeline.predicting import Predictions
from fewtag.project.workspace import Workspace


@dataclass(frozen=True)
class Evaluation:
    items: int
    labelled: int
    """Items of the truth that are left out, since the model has learned from them."""
    partly_labelled: int
    """Those of `items` that are scored only on the tags that they had no answer for."""
    tags: list[str]
    measures: Measures
    unknown_tags: list[str]
    """Tags of the truth that are not in the vocabulary."""
    unmatched: list[Problem]
    unmentioned: list[str]
    """Tags that the truth gives to nothing and never names. Each guess at one is a mistake."""
    unanswered: list[str]
    """Tags on which the truth is silent, as a COCO file is on other categories."""
    overall: Tally
    intervals: dict[str, Interval]
    """For `map`, `macro_f1` and `micro_f1`."""
    tag_rates: list[Rates]
    folders: dict[str, Tally]
    """Empty unless asked for. The top folder is "."."""
    confusions: list[Confusion]
    not_unsure: Tally | None = None
    """The items that no person is asked to look at, if some are unsure and some are not."""


def evaluate(
    workspace: Workspace,
    predictions: Predictions,
    truth: Imported,
    *,
    tags: Sequence[str] = (),
    by_folder: bool = False,
) -> Evaluation:
    """Score every tag of the model, or only `tags`."""
    model, table = predictions.model, predictions.table
    column_of = column_finder(workspace, model.names)
    if unknown := [name for name in tags if column_of(name) is None]:
        raise InputError(f"there is no tag '{unknown[0]}'")
    wanted = sorted({c for c in map(column_of, tags or model.names) if c is not None})
    columns = {name: column_of(name) for name in truth.labels.tags}
    parents = {name: nearest_ancestor(name, column_of) for name in columns}
    if not (named := {*columns.values(), *parents.values()} - {None}):
        raise InputError(f"{truth.source} has none of the model's tags")

    rows, values, unmatched = _truth_table(workspace, predictions, truth, columns, parents)
    answers = predictions.labels.at(rows)
    values[answers != UNKNOWN] = UNKNOWN
    is_labelled = (answers != UNKNOWN).any(axis=1)
    scored = (values[:, wanted] != UNKNOWN).any(axis=1)
    if not scored.any():
        raise InputError(
            f"every image in {truth.source} is labelled already, or has no answer there: "
            "a fair score needs images that the model has not learned from"
        )
    rows, values = rows[scored], values[scored]
    probabilities = predictions.probabilities(rows)
    given = predictions.decide(probabilities, answers[scored])
    if not tags:
        # A column's heading, such as `scene` above `scene|desert`, is right on every image.
        headings = {column_of(group.parent) for group in model.groups if group.parent}
        free = (values != 0).all(axis=0) & given.all(axis=0)
        wanted = [column for column in wanted if not (column in headings and free[column])]
    parts = values[:, wanted], probabilities[:, wanted], given[:, wanted]
    measures = measure(*parts, every_tag=True)
    comparison = Comparison(*parts, groups_at(table, rows))
    folders = folders_at(table, rows) if by_folder else np.array([], str)
    is_sure = model.unsure(probabilities, answers[scored])[:, wanted].sum(axis=1) == 0
    has_answer, has_yes = (values != UNKNOWN).any(axis=0), (values == 1).any(axis=0)
    return Evaluation(
        items=len(rows),
        labelled=int((is_labelled & ~scored).sum()),
        partly_labelled=int((is_labelled & scored).sum()),
        tags=[model.names[column] for column in wanted],
        measures=measures,
        unknown_tags=[name for name, column in columns.items() if column is None],
        unmatched=unmatched,
        unmentioned=[
            model.names[c] for c in wanted if has_answer[c] and not (c in named or has_yes[c])
        ],
        unanswered=[model.names[column] for column in wanted if not has_answer[column]],
        overall=comparison.tally(),
        intervals=comparison.intervals(measures),
        tag_rates=[comparison.rates([column]) for column in range(len(wanted))],
        folders={x or ".": comparison[folders == x].tally() for x in np.unique(folders).tolist()},
        confusions=[
            matrix
            for matrix in confusions(model.groups, model.names, values, given)
            if any(model.names[column] in matrix.classes for column in wanted)
        ],
        not_unsure=comparison[is_sure].tally() if 0 < is_sure.sum() < len(rows) else None,
    )


def _truth_table(
    workspace: Workspace,
    predictions: Predictions,
    truth: Imported,
    columns: dict[str, int | None],
    parents: dict[str, int | None],
) -> tuple[np.ndarray, np.ndarray, list[Problem]]:
    """The table's rows that the truth lists, its answers for them, and its rows that fit none."""
    model, table = predictions.model, predictions.table
    column_of = {name: column for column, name in enumerate(model.names)} | columns
    unmatched, answers = list(truth.unmatched), dict[int, np.ndarray]()
    for path, row in truth.matched:
        item = clipped_item(workspace, Item(workspace.catalogue.photo_at(path), row.box))
        if item not in table.row_of:
            unmatched.append(Problem(path, f"{row.place}: it is not among the tagged items"))
            continue
        values = np.full(len(model.tags), 0 if truth.labels.implies_no else UNKNOWN, np.int8)
        for name, value in row.answers.items():
            if (column := column_of.get(name)) is not None:
                values[column] = UNKNOWN if value is None else value
        above = (parents.get(name) for name, value in row.answers.items() if value)
        values[[column for column in above if column is not None]] = 1
        place = table.row_of[item]
        answers[place] = np.maximum(values, answers.get(place, values))
    if not answers:
        raise InputError(f"none of the images in {truth.source} has been tagged")

    rows, values = np.array(list(answers)), np.array(list(answers.values()))
    model.hierarchy.raise_parents(values)
    model.groups.propagate_answers(values, np.zeros(values.shape, int))
    return rows, values, unmatched
